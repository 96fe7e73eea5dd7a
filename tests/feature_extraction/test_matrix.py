import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import eruptcast
from eruptcast.config.cache import CacheSettings
from eruptcast.errors import UserError
from eruptcast.feature_extraction import limits, matrix
from eruptcast.feature_extraction.vocabulary import feature_names
from tests.support.streams import INTERVAL, WINDOW, matrix_of, random_streams


def assert_same(first, second):
    assert_frame_equal(first, second, check_exact=True, check_freq=False)


@pytest.fixture(scope="module")
def replay():
    streams = random_streams(400)
    streams = streams.mask(np.random.default_rng(1).random(streams.shape) < 0.03)
    streams.iloc[200:215, 0] = np.nan
    return streams, matrix_of(streams, "comprehensive")


@given(st.integers(0, 58), st.sampled_from([np.nan, 0.0, 1e9]))
@settings(max_examples=12)
def test_nothing_at_or_after_a_time_changes_its_features(replay, row, junk):
    streams, whole = replay
    altered = streams.copy()
    altered[altered.index >= whole.index[row]] = junk
    times = whole.index[max(0, row - 3) : row + 2]
    assert_same(
        matrix_of(altered, "comprehensive", times=times)[: whole.index[row]], whole[times[0] : whole.index[row]]
    )


@given(st.integers(0, 58), st.lists(st.integers(0, 1565), min_size=1, max_size=200, unique=True))
def test_a_live_forecast_equals_its_replay(replay, row, places):
    streams, whole = replay
    now, columns = whole.index[row], list(whole.columns[places])
    live = matrix_of(streams[now - WINDOW : now - INTERVAL], columns=columns)
    assert_same(live, whole.loc[[now], columns])


def test_threads_change_no_bit(replay, monkeypatch):
    monkeypatch.setattr(matrix, "_TASK_SAMPLES", 500)
    assert_same(matrix_of(replay[0], "comprehensive", n_jobs=2), replay[1])


def test_a_stream_is_nan_where_it_covers_too_little(replay):
    streams, whole = replay
    covered = streams.notna().rolling(48).mean().shift(freq=INTERVAL).loc[whole.index] >= 0.8
    assert 0 < covered["rsam"].sum() < covered["tilt"].sum()
    for name in streams:
        assert whole[f"{name}__mean"].notna().equals(covered[name])
        assert whole.filter(like=name)[~covered[name]].isna().all(axis=None)


def test_single_precision_is_the_rounded_value(replay):
    assert_same(matrix_of(replay[0], "comprehensive", dtype=np.float32), replay[1].astype(np.float32))


def test_bad_requests_are_refused(replay):
    with pytest.raises(UserError, match=r"need the stream 'mf'.*rsam, tilt"):
        matrix_of(replay[0], columns=["mf__mean"])
    with pytest.raises(ValueError, match="sorted"):
        matrix_of(replay[0], times=replay[1].index[::-1])
    with pytest.raises(UserError, match=r"scales\.step"):
        limits.check_size(10**6, 3132, 1440)
    with pytest.raises(UserError, match=r"scales\.window"):
        limits.check_size(1, 1, 10**7)


def test_a_matrix_that_this_machine_cannot_hold_is_refused(monkeypatch, tmp_path):
    limits.check_size(141_000, 735, 30, np.float32)
    (tmp_path / "memory.max").write_text("1000000000\n")
    monkeypatch.setattr(limits, "_CONTAINER", tmp_path)
    with pytest.raises(UserError, match=r"1\.3 GB of memory.*GB is free; lengthen scales\.step"):
        limits.check_size(141_000, 735, 30, np.float32, besides=400_000_000)


def test_a_matrix_is_held_once_with_a_feature_to_a_row(tmp_path):
    streams, options = random_streams(60_000), {"dtype": np.float32, "cache": CacheSettings(folder=tmp_path)}
    matrix_of(streams[:100], "paper", **options)
    tracemalloc.start()
    try:
        values = matrix_of(streams, "paper", **options).to_numpy().T
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert values.flags.c_contiguous and peak < 1.8 * values.nbytes


def test_extract_features_equals_tsfreshs():
    from tsfresh import extract_features

    streams = random_streams(60)
    ours = eruptcast.extract_features(streams, window="8h", step="1h", n_jobs=1)
    assert list(ours.index.strftime("%H:%M%z")) == ["08:00+0000", "09:00+0000", "10:00+0000"]
    windows = [streams[time - WINDOW : time - INTERVAL].assign(id=place) for place, time in enumerate(ours.index)]
    theirs = extract_features(pd.concat(windows, ignore_index=True), column_id="id", n_jobs=0, disable_progressbar=True)
    assert list(ours.columns) == list(theirs.columns)
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-14)


@pytest.mark.parametrize(
    "spell",
    [
        lambda frame: frame.reset_index(),
        lambda frame: frame.tz_localize(None),
        lambda frame: frame.tz_convert("Pacific/Honolulu"),
        lambda frame: frame.set_axis(frame.index.as_unit("s")),
        lambda frame: frame[::-1],
        lambda frame: frame.dropna(),
        lambda frame: frame.astype("Float64"),
    ],
)
def test_extract_features_takes_a_frame_as_it_comes(spell):
    streams = random_streams(100)
    streams.iloc[50] = np.nan
    assert_same(eruptcast.extract_features(spell(streams), "8h", calculators="minimal"), matrix_of(streams))


def test_extract_features_takes_a_series():
    streams = random_streams(100)[["tilt"]]
    assert_same(eruptcast.extract_features(streams["tilt"], "8h", calculators="minimal"), matrix_of(streams))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (random_streams(100), {"window": "2d"}, "longer than the record"),
        (random_streams(100), {"window": "25min"}, "whole number"),
        (random_streams(200), {"step": "0h"}, "0h"),
        (random_streams(200), {"window": "soon"}, "soon"),
        (random_streams(200), {"calculators": "all"}, "no set"),
        (random_streams(200).reset_index(drop=True), {}, "time"),
        (random_streams(0), {}, "input table"),
    ],
)
def test_extract_features_refuses(frame, options, message):
    with pytest.raises(UserError, match=message):
        eruptcast.extract_features(frame, **options)


def top_3(x):
    x.sort()  # must not reach the other calculators
    return x[-3]


def ends(x, param):
    return [(f"place_{given['place']}", x.iloc[given["place"]]) for given in param]


ends.fctype, ends.input = "combiner", "pd.Series"


def test_a_users_own_calculators():
    streams = random_streams(48)[["rsam"]].rename(columns={"rsam": "a__b"})
    calculators = {
        top_3: None,
        ends: [{"place": 0}, {"place": -1}],
        "numpy.percentile": [{"q": 50}],
        "mean_change": None,
    }
    x = streams["a__b"].to_numpy()
    assert eruptcast.extract_features(streams, "8h", calculators=calculators).iloc[0].to_dict() == {
        "a__b__top_3": np.sort(x)[-3],
        "a__b__ends__place_0": x[0],
        "a__b__ends__place_-1": x[-1],
        "a__b__numpy.percentile__q_50": np.median(x),
        "a__b__mean_change": (x[-1] - x[0]) / 47,
    }


@pytest.mark.parametrize(
    "calculators", [{"numpy.sort": None}, {"quantile": [{"share": 0.5}]}, {"quantile": [{"q": 2}]}]
)
def test_a_calculator_that_fails_is_named(calculators):
    with pytest.raises(UserError, match=f"{feature_names(calculators)[0]} cannot be computed"):
        matrix_of(random_streams(48), calculators)
