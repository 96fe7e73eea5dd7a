from eruptcast.config.cache import CacheSettings
from tests.support.streams import matrix_of, random_streams
from tests.support.waveforms import noise, trace, write


def test_an_absent_cache_is_empty_and_is_not_created(cli, tmp_path):
    result = cli("cache", "cache.folder=none", "cache.clear=true")
    assert result["features"] == result["streams"] == {"files": 0, "bytes": 0}
    assert not (tmp_path / "none").exists()


def test_it_counts_and_deletes_only_what_eruptcast_wrote(cli, tmp_path):
    root = tmp_path / "work"
    write(tmp_path / "day.mseed", trace(noise(1800)))
    cli("ingest", "site.waveforms=day.mseed", "output=streams.csv", "cache.folder=work")
    matrix_of(random_streams(96), cache=CacheSettings(folder=root))
    stored = next(root.glob("features/*"))
    stored.with_name(f".{'0' * 32}.{stored.name}").write_text("left by a killed process")
    sizes = {part: [p.stat().st_size for p in (root / part).rglob("*.*")] for part in ("features", "streams")}

    foreign = {"notes.txt", "features/mine.parquet", f"features/old/{stored.name}", "streams/raw/2020-01-01.mseed"}
    for name in foreign:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("a user's own")
    shown = cli("cache", "cache.folder=work")
    for part, listed in sizes.items():
        assert shown[part] == {"files": len(listed), "bytes": sum(listed)} and listed

    cleared = cli("cache", "cache.folder=work", "cache.clear=true")
    assert cleared["freed_bytes"] == sum(map(sum, sizes.values()))
    assert cleared["features"] == cleared["streams"] == {"files": 0, "bytes": 0}
    assert {path.relative_to(root).as_posix() for path in root.rglob("*.*")} == foreign
    assert [path.name for path in (root / "streams").iterdir()] == ["raw"]
