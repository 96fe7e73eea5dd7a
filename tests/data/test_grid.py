import tracemalloc
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from eruptcast.data.grid import infer_interval, regularise, time_index
from eruptcast.errors import UserError

MINUTE = timedelta(minutes=1)
START = 1_514_764_800  # 2018-01-01


def frame(seconds, values=None):
    seconds = np.asarray(seconds)
    times = time_index((START + seconds).astype(np.int64) * 10**9)
    return pd.DataFrame({"a": np.asarray(seconds if values is None else values, float)}, times)


@pytest.mark.parametrize(("step", "jitter"), [(10, 0), (420, 0), (600, 5), (86_400, 50)])
@pytest.mark.parametrize("kept", [1, 0.3])
def test_the_interval_is_found_through_gaps_and_jitter(step, jitter, kept):
    random = np.random.default_rng(0)
    slots = np.flatnonzero(random.random(1000) < kept)
    streams = frame(slots * step + random.integers(-jitter, jitter + 1, len(slots)))
    assert infer_interval(streams.index) == timedelta(seconds=step)
    regular = regularise(streams)
    assert np.flatnonzero(regular["a"].notna()).tolist() == (slots - slots[0]).tolist()


def test_irregular_samples_get_bins_that_are_mostly_full():
    seconds = np.unique(np.random.default_rng(0).exponential(3000, 2000).cumsum().astype(int))
    assert 0.85 < regularise(frame(seconds))["a"].notna().mean() < 1


def test_a_daily_row_stamped_at_ten_counts_from_the_next_midnight():
    regular = regularise(frame(36_000 + 86_400 * np.arange(3)))
    assert regular.index.strftime("%F %R").tolist() == [f"2018-01-0{day} 00:00" for day in (2, 3, 4)]


def test_coarsening_needs_half_of_the_rows_and_drops_an_unfinished_bin():
    minutes = np.array([0, 1, 2, 3, 4, 6, 9, 16, 17, 18, 19, 20, 21, 22])
    coarse = regularise(frame(60 * minutes, minutes), 4 * MINUTE)
    np.testing.assert_array_equal(coarse["a"], [1.5, 5, np.nan, np.nan, 17.5])


@given(st.sets(st.integers(0, 3000), min_size=2, max_size=60), st.sampled_from([60, 90, 300]))
def test_no_value_is_known_before_its_own_interval_ends(seconds, width):
    regular = regularise(frame(sorted(seconds)), timedelta(seconds=width), MINUTE).dropna()
    assert (regular["a"] + 60 <= regular.index.asi8 // 10**9 - START + width + 3).all()
    assert not (regular.index.asi8 % (width * 10**9)).any()


@given(st.sets(st.integers(0, 80), min_size=2), st.integers(0, 59), st.sampled_from([60, 90, 300]), st.data())
def test_more_rows_change_no_earlier_bin(minutes, offset, width, data):
    streams = frame(60 * np.array(sorted(minutes)) + offset)
    cut = data.draw(st.integers(1, len(streams)))
    part, whole = (regularise(rows, timedelta(seconds=width), MINUTE) for rows in (streams[:cut], streams))
    assert_frame_equal(part, whole[: len(part)])


def test_a_finer_interval_is_refused():
    with pytest.raises(UserError, match=r"1min is finer.*every 10min"):
        regularise(frame([0, 600, 1200]), MINUTE)


@pytest.mark.parametrize(
    ("seconds", "message"),
    [
        (np.r_[-START, 60 * np.arange(500)], "stamped 1970-01-01"),
        (np.r_[60 * np.arange(500), 4_070_908_800 - START], "stamped 2099-01-01"),
        (np.r_[-START, 60 * np.arange(500), 4_070_908_800 - START], "stamped 1970-01-01"),
        (np.r_[np.arange(500), 10**8 + np.arange(500)], "the limit is 50,000,000"),
        (np.r_[np.arange(500), 10**7 + np.arange(500)], "only 1,000 hold data"),
    ],
)
def test_a_stray_time_is_refused_before_the_grid_is_made(seconds, message):
    tracemalloc.start()
    with pytest.raises(UserError, match=message):
        regularise(frame(seconds))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22
