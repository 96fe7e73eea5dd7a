import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from eruptcast.config.cache import CacheSettings
from eruptcast.feature_extraction import cache, matrix
from tests.support.streams import matrix_of, random_streams


@pytest.fixture
def computed(tmp_path, monkeypatch):
    """Check that the cache gives the right matrix, and return how many windows it had to compute."""
    compute, counts = matrix.compute_features, []
    monkeypatch.setattr(matrix, "compute_features", lambda w, names: counts.append(len(w)) or compute(w, names))
    monkeypatch.setattr(cache, "_SPAN_ROWS", 256)

    def run(streams, *calculators, settings=None, **options):
        expected = matrix_of(streams, *calculators, **options)
        counts.clear()
        found = matrix_of(streams, *calculators, cache=settings or CacheSettings(folder=tmp_path), **options)
        assert_frame_equal(found, expected, check_exact=True)
        return sum(counts)

    return run


def files(folder):
    return sorted(folder.glob("features/*.parquet"))


def test_added_data_computes_only_the_new_windows(computed):
    streams = random_streams(1200)
    assert computed(streams[:600]) == 2 * 93
    assert computed(streams[:600]) == 0
    assert computed(streams[:606]) == 2
    assert computed(streams) == 2 * 99
    assert computed(streams[:900], step=timedelta(hours=3), dtype=np.float32) == 0


def test_single_precision_is_stored_as_such_and_never_served_as_double(computed):
    streams = random_streams(600)
    assert [computed(streams, dtype=dtype) for dtype in (np.float32, np.float32, float, float)] == [186, 0, 186, 0]


def test_a_changed_sample_recomputes_the_windows_that_hold_it(computed):
    streams = random_streams(600)
    computed(streams)
    streams.iloc[-100, 0] = np.nextafter(streams.iloc[-100, 0], 0)
    assert computed(streams) == 8


EDITS = {
    "swap": lambda x, i: x.put([i, i + 1], x[[i + 1, i]]),
    "negate a pair": lambda x, i: x.put([i, i + 1], -x[[i, i + 1]]),
    "gap": lambda x, i: x.put(i, np.nan),
    "zero": lambda x, i: x.put(i, 0),
    "shift": lambda x, i: np.copyto(x[i:], np.roll(x[i:], 6)),
    "rescale": lambda x, i: np.multiply(x[i:], 2, out=x[i:]),
}


@given(edits=st.lists(st.tuples(st.sampled_from(sorted(EDITS)), st.integers(0, 398), st.integers(0, 300)), max_size=4))
def test_changed_data_is_never_served_stale(computed, edits):
    streams, calculators = random_streams(400)[["rsam"]], {"mean": None, "linear_trend": [{"attr": "slope"}]}
    with tempfile.TemporaryDirectory() as folder:
        assert computed(streams, calculators, settings=CacheSettings(folder=folder)) == 59
        for edit, row, start in edits:
            values = streams["rsam"].to_numpy(copy=True)
            EDITS[edit](values, row)
            streams["rsam"] = values
            computed(streams[start:], calculators, settings=CacheSettings(folder=folder))


def test_other_settings_and_other_code_are_not_served(computed, monkeypatch):
    streams = random_streams(96)
    assert computed(streams, {"mean": None}) == computed(streams, {"median": None}) == 18
    assert computed(streams, {"mean": None}, window=timedelta(hours=7)) == 20
    monkeypatch.setattr(cache, "_code_digest", lambda: "upgraded")
    assert computed(streams, {"mean": None}) == 18


def test_records_and_streams_do_not_evict_each_other(computed):
    outage, other = random_streams(600), random_streams(600, seed=1)
    outage.iloc[:400] = np.nan
    assert computed(outage) and computed(other)
    assert computed(outage) == computed(other) == 0


def test_a_users_calculator_is_never_stored(computed):
    streams, calculators = random_streams(96), {"mean": None, "numpy.ptp": None}
    assert [computed(streams, calculators), computed(streams, calculators)] == [36, 18]


def flip(stored):
    middle = len(stored) // 3
    return stored[:middle] + bytes([stored[middle] ^ 1]) + stored[middle + 1 :]


@pytest.mark.parametrize("damage", [lambda stored: b"", lambda stored: stored[: len(stored) // 2], flip])
def test_a_damaged_file_is_computed_again(computed, tmp_path, damage):
    streams = random_streams(600)
    computed(streams)
    largest = max(files(tmp_path), key=lambda path: path.stat().st_size)
    largest.write_bytes(damage(largest.read_bytes()))
    assert 0 < computed(streams) <= 43
    assert computed(streams) == 0


def test_the_limit_drops_the_least_recently_used_and_nothing_foreign(computed, tmp_path):
    first, second, third = (random_streams(600, seed) for seed in range(3))
    computed(first), computed(second)
    size = sum(path.stat().st_size for path in files(tmp_path))
    foreign = tmp_path / "features" / "mine.parquet"
    foreign.write_text("a user's own")
    for path in files(tmp_path):
        os.utime(path, (1, 1 + (path != foreign)))
    computed(first)
    computed(third, settings=CacheSettings(folder=tmp_path, limit_gb=1.01 * size / 1e9))
    assert foreign.exists()
    assert [computed(first), computed(third), computed(second)] == [0, 0, 186]


def test_a_cache_that_is_off_or_cannot_be_written_only_costs_time(computed, tmp_path, caplog):
    streams = random_streams(96)
    assert computed(streams, settings=CacheSettings(folder=tmp_path, enabled=False)) == 18
    assert not files(tmp_path)
    (tmp_path / "features").write_text("in the way")
    assert computed(streams) == computed(streams) == 18
    assert caplog.text.count("cannot be cached") == 1


def test_writers_share_it_without_locks(tmp_path):
    streams, settings = random_streams(900), CacheSettings(folder=tmp_path)
    expected = matrix_of(streams)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda rows: matrix_of(streams[:rows], cache=settings), [300, 900, 600, 450] * 4):
            assert_frame_equal(found, expected[: len(found)], check_exact=True)
