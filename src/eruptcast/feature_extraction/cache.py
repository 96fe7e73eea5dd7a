"""Keep computed features as Parquet, each row under a digest of the window that it came from.

A file holds one stream's windows for one span of time. It is only ever replaced whole, so processes share
the cache without locks: at worst two of them compute the same window.
"""

import hashlib
import logging
import os
import re
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from eruptcast.config.cache import CacheSettings
from eruptcast.feature_extraction.windows import window_sums
from eruptcast.files import replacing

log = logging.getLogger(__name__)

FEATURE_FILE = r"[0-9a-f]{24}--?\d+-[0-9a-f]{16}\.parquet"
_UNFINISHED = re.compile(r"^\.[0-9a-f]{32}\.(?=.)")
_HASHED_ROWS = 1_000_000
_SPAN_ROWS = 16_384
"""Rows of the record whose windows share a file. It does not depend on the step, so that steps share files."""


class StreamCache:
    """The stored features of one stream's windows, which are addressed by their place in ``ends``."""

    def __init__(
        self,
        settings: CacheSettings,
        stream: str,
        values: np.ndarray,
        first_row: int,
        ends: np.ndarray,
        samples: int,
        names: list[str],
        dtype: np.dtype,
    ) -> None:
        """``first_row`` counts intervals from the epoch to the record's start. Features are stored as ``dtype``."""
        self._width, self._dtype = len(names), dtype
        mixed = np.empty(len(values), np.uint64)
        for start in range(0, len(values), _HASHED_ROWS):
            part = values[start : start + _HASHED_ROWS].view(np.uint64)
            rows = pd.util.hash_array(first_row + start + np.arange(len(part)))
            mixed[start : start + len(part)] = pd.util.hash_array(rows ^ part)
        mixed[~np.isfinite(values)] = 0
        self._rows = first_row + ends
        # The window that opens a span tells records apart, and stays the same as data is added.
        self._spans = self._rows // _SPAN_ROWS
        spans = np.unique(self._spans)
        openings = np.maximum(spans * _SPAN_ROWS - first_row, samples)
        digests = window_sums(mixed, np.concatenate([ends, openings]), samples)
        self._digests = digests[: len(ends)] + pd.util.hash_array(~self._rows)
        recipe = hashlib.sha256(repr((_code_digest(), stream, samples, names)).encode()).hexdigest()[:24]
        self._paths = {
            span: settings.root / "features" / f"{recipe}-{span}-{opening:016x}.parquet"
            for span, opening in zip(spans, digests[len(ends) :], strict=True)
        }

    def by_file(self) -> list[np.ndarray]:
        """The places of the windows that each file holds."""
        return np.split(np.arange(len(self._spans)), np.flatnonzero(np.diff(self._spans)) + 1)

    def load(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of one file's windows are stored, and their features."""
        path = self._paths[self._spans[places[0]]]
        _, digests, features = self._read(path)
        found = pd.Index(digests).get_indexer(self._digests[places])
        with suppress(OSError):
            os.utime(path)
        return found >= 0, features[found[found >= 0]]

    def save(self, places: np.ndarray, features: np.ndarray) -> None:
        """Add windows to their file, in place of any stored for the same times."""
        path = self._paths[self._spans[places[0]]]
        stored = self._read(path)
        kept = ~np.isin(stored[0], self._rows[places])
        new, first = np.unique(self._rows[places], return_index=True)
        added = (new, self._digests[places[first]], features if len(first) == len(features) else features[first])
        rows, digests, merged = (
            np.concatenate([a[kept], b]) if kept.any() else b for a, b in zip(stored, added, strict=True)
        )
        # A window's features are one value of a fixed size, which Parquet copies without encoding it.
        data, kind = pa.py_buffer(np.ascontiguousarray(merged)), pa.binary(merged[0].nbytes)
        packed = pa.Array.from_buffers(kind, len(rows), [None, data])
        try:
            with replacing(path) as temporary:
                pq.write_table(
                    pa.table({"row": rows, "digest": digests, "features": packed}),
                    temporary,
                    compression="none",
                    use_dictionary=False,
                    write_statistics=False,
                    write_page_checksum=True,
                )
        except OSError as error:
            _warn_once(path.parent, os.strerror(error.errno) if error.errno else type(error).__name__)

    def _read(self, path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A file's rows, digests and features; none if it is absent, damaged or less precise than is wanted."""
        with suppress(OSError, ValueError, TypeError, KeyError, pa.ArrowException):
            with pq.ParquetFile(path, page_checksum_verification=True) as file:
                table = file.read(use_threads=False)
            packed = table["features"].combine_chunks()
            precision = np.dtype(f"f{packed.type.byte_width // self._width}")
            if precision.itemsize >= self._dtype.itemsize:
                features = np.frombuffer(packed.buffers()[1], precision, len(table) * self._width)
                with np.errstate(over="ignore"):
                    features = features.astype(self._dtype, copy=False).reshape(len(table), self._width)
                return table["row"].to_numpy(), table["digest"].to_numpy(), features
        return np.empty(0, np.int64), np.empty(0, np.uint64), np.empty((0, self._width), self._dtype)


def stored_files(folder: Path, pattern: str) -> list[tuple[float, int, Path]]:
    """The last use, size and path of each file whose path under the folder matches, least recently used first.

    The cache may be set to a folder that holds other things, so only such files are ever deleted. What a killed
    process left half written counts too.
    """
    files = []
    for parent, _, names in os.walk(folder):
        for name in names:
            path = Path(parent, name)
            if re.fullmatch(pattern, Path(parent, _UNFINISHED.sub("", name)).relative_to(folder).as_posix()):
                with suppress(OSError):  # another process has just removed it
                    status = path.lstat()
                    files.append((status.st_mtime, status.st_size, path))
    return sorted(files)


def trim(settings: CacheSettings) -> None:
    """Drop the least recently used files until the features fit the limit."""
    files = stored_files(settings.root / "features", FEATURE_FILE)
    excess = sum(size for _, size, _ in files) - settings.limit_gb * 1e9
    for _, size, path in files:
        if excess <= 0:
            break
        with suppress(OSError):
            path.unlink()
        excess -= size


@cache
def _code_digest() -> str:
    """Changes with the code that computes features, so that an upgrade is not served older values."""
    here = Path(__file__).parent
    sources = [*sorted(here.glob("calculators/*.py")), here / "engine.py", here / "windows.py", here.parent / "simd.py"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    digest.update(repr([version(name) for name in ("numpy", "scipy", "tsfresh")]).encode())
    return digest.hexdigest()


@cache
def _warn_once(folder: Path, cause: str) -> None:
    log.warning("features cannot be cached in %s (%s); set cache.folder to another place", folder, cause)
