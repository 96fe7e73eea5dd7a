"""`cache`: show the size of the cache, or empty it."""

from contextlib import suppress

from eruptcast.config.core import Config
from eruptcast.feature_extraction.cache import FEATURE_FILE, stored_files
from eruptcast.result import Result, Table

# Each part's folder, its title, and the paths that eruptcast writes there. Nothing else is counted or deleted.
_PARTS = {
    "features": ("Features", FEATURE_FILE),
    "streams": (
        "Ingested days",
        r"[0-9a-f]{20}/\d{4}-\d\d-\d\d\.(npz|mseed)|headers-[0-9a-f]{20}\.json|[0-9a-f]{20}\.xml",
    ),
    "waveforms": ("Raw waveforms", r"[0-9a-f]{20}/\d{4}-\d\d-\d\d\.(mseed|json)|[0-9a-f]{20}\.(xml|json)"),
    "geysertimes": ("GeyserTimes entries", r"[0-9a-f]{16}(\.json)?"),
}


def run(config: Config) -> Result:
    """List each part's files and size, after deleting them if ``cache.clear`` is set."""
    root, freed = config.cache.root, 0
    if config.cache.clear:
        for name, (_, pattern) in _PARTS.items():
            files = stored_files(root / name, pattern)
            for _, size, path in files:
                path.unlink(missing_ok=True)
                freed += size
            for folder in {path.parent for *_, path in files} - {root / name}:
                with suppress(OSError):  # it holds something else
                    folder.rmdir()

    parts, rows = {}, []
    for name, (title, pattern) in _PARTS.items():
        sizes = [size for _, size, _ in stored_files(root / name, pattern)]
        parts[name] = {"files": len(sizes), "bytes": sum(sizes)}
        rows.append([title, f"{len(sizes):,}", _megabytes(sum(sizes))])
    note = (
        f"Features are kept to {config.cache.limit_gb:g} GB (cache.limit_gb), and raw waveforms to "
        f"{config.cache.waveforms_gb:g} GB (cache.waveforms_gb). Add cache.clear=true to empty every part."
    )
    return Result(
        {"folder": str(root), **parts, "freed_bytes": freed},
        [
            f"The cache is in {root}",
            Table("", ["Part", "Files", "Size"], rows),
            f"Freed {_megabytes(freed)}." if config.cache.clear else note,
        ],
    )


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
