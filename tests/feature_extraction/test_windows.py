from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.errors import UserError
from eruptcast.feature_extraction.windows import cut_windows, issue_times, window_coverage, window_ends, window_samples

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)
GAP = np.nan


def grid(start, rows):
    return pd.date_range(start, periods=rows, freq="10min", tz="UTC", unit="ns")


def test_issue_times_run_from_the_first_whole_window_to_the_end_of_the_data():
    times = issue_times(grid("2020-01-01 00:20", 28), 10 * MINUTE, 2 * HOUR, HOUR)
    assert list(times.strftime("%H:%M")) == ["03:00", "04:00", "05:00"]
    assert issue_times(grid("2020", 5), 10 * MINUTE, HOUR, HOUR).empty
    assert issue_times(grid("2020", 0), 10 * MINUTE, HOUR, HOUR).empty


@given(st.integers(0, 99), st.integers(0, 99), st.integers(1, 20), st.sampled_from(["1965-03-01", "2020-01-01"]))
def test_more_data_moves_no_issue_time(earlier, later, step, start):
    index, scales = grid(start, 300), (10 * MINUTE, 2 * HOUR, step * 10 * MINUTE)
    assert issue_times(index[earlier : 300 - later], *scales).isin(issue_times(index, *scales)).all()


def test_a_window_holds_only_rows_that_have_ended():
    times = pd.DatetimeIndex(["2020-01-01 01:00", "2020-01-01 01:09:59", "2020-01-01 01:10"], tz="UTC")
    ends = window_ends(grid("2020", 20), times, 10 * MINUTE)
    assert cut_windows(np.arange(20.0), ends, 3).tolist() == [[3, 4, 5], [3, 4, 5], [4, 5, 6]]


def test_coverage_counts_gaps_and_rows_outside_the_record():
    streams = pd.DataFrame({"a": [1, 1, GAP, 1, 1, 1], "b": [np.inf, 1, 1, 1, 1, 1]}, grid("2020", 6))
    coverage = window_coverage(streams, grid("2020", 13)[::2], 10 * MINUTE, 40 * MINUTE)
    assert coverage["a"].tolist() == [0, 0.5, 0.75, 0.75, 0.5, 0, 0]
    assert coverage["b"].tolist() == [0, 0.25, 0.75, 1, 0.5, 0, 0]


@pytest.mark.parametrize(
    ("window", "filled"),
    [
        ([1, 2, 3, 4, GAP, GAP], [1, 2, 3, 4, 3, 2]),
        ([GAP, GAP, 3, 4, 5, 6], [5, 4, 3, 4, 5, 6]),
        ([1, 2, GAP, GAP, 8, 9], [1, 2, 1, 9, 8, 9]),
        ([GAP, 7, np.inf, GAP], [7, 7, 7, 7]),
        ([GAP, GAP], [GAP, GAP]),
    ],
)
def test_a_gap_mirrors_the_samples_beside_it(window, filled):
    np.testing.assert_array_equal(cut_windows(np.array(window), np.array([len(window)]), len(window)), [filled])


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(1, 25))
def test_gaps_are_filled_from_inside_the_window_alone(missing, samples):
    values = np.where(missing, GAP, np.arange(len(missing), dtype=float))
    given, ends = values.copy(), np.arange(len(values) + 3)
    for end, window in zip(ends, cut_windows(values, ends, samples), strict=True):
        present = [row for row in range(max(0, end - samples), min(end, len(values))) if not missing[row]]
        assert [window[row - end] for row in present] == present
        assert set(window) == set(present) if present else np.isnan(window).all()
    np.testing.assert_array_equal(values, given)


@pytest.mark.parametrize("minutes", [5, 25])
def test_a_window_is_a_whole_number_of_rows(minutes):
    with pytest.raises(UserError, match="whole number"):
        window_samples(10 * MINUTE, minutes * MINUTE)
