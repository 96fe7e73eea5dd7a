import doctest

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from eruptcast.errors import UserError
from eruptcast.forecasting.kinds import load_folder
from eruptcast.studies.regimes import model as module
from eruptcast.studies.regimes.model import RegimeModel
from tests.support.tremor import ROWS_PER_DAY, day, steps

STREAMS = steps((25, 50), (20, 150), (25, 50), (2, np.nan), (8, 50), (15, 150), (12, 3000))


@pytest.fixture(scope="module")
def model():
    return RegimeModel.fit(STREAMS[: day(60)], n_jobs=1)


@pytest.fixture(scope="module")
def table(model):
    return model.predict(STREAMS)


def test_it_follows_known_regimes_and_flags_a_new_one(table):
    rows = table.set_index("time")
    regimes = rows["regime"][[day(n) for n in (65, 79, 83, 90, 98, 105)]]
    assert regimes.tolist() == ["background", "background", "unsettled", "cluster 1", "unsettled", "unfamiliar"]
    assert rows["alert"][day(95.5) :].all()
    assert rows["alert"][: day(95)].mean() < 0.02
    assert (rows["in_sample"] == (rows.index <= day(60))).all()


def test_a_gap_or_a_short_history_has_a_status_and_no_regime(model, table):
    rows = table.set_index("time")
    assert set(rows["status"][day(70.5) : day(72)]) == {"low_coverage"}
    assert set(rows["status"][: day(20)]) == {"short_history"}
    assert rows["regime"].isna().equals(rows["status"] != "ok")
    assert model.predict(STREAMS.iloc[:5])["status"].tolist() == ["short_history"]


@settings(max_examples=12)
@given(st.integers(30 * ROWS_PER_DAY, len(STREAMS) - 1))
def test_no_row_depends_on_later_data(model, table, cut):
    changed = STREAMS.copy()
    changed.iloc[cut:] *= 40
    known = table["time"] <= STREAMS.index[cut]
    assert_frame_equal(model.predict(changed)[known], table[known], check_exact=True)
    assert_frame_equal(model.predict(STREAMS.iloc[:cut]).iloc[: known.sum()], table[known], check_exact=True)


@settings(max_examples=12)
@given(st.integers(30 * ROWS_PER_DAY, len(STREAMS)))
def test_live_equals_replay_on_the_needed_data_alone(model, cut):
    past = STREAMS.iloc[:cut]
    end = past.index[-1] + pd.Timedelta("20min")
    live = model.predict(past[end - model.needed_data :], since="latest")
    assert live["time"].tolist() == [end]
    assert_frame_equal(live, model.predict(past).tail(1).reset_index(drop=True), check_exact=True)


def test_late_rows_are_read_only_once_they_are_known(model, tmp_path):
    delay = pd.Timedelta("12h")
    RegimeModel.fit(STREAMS[: day(60)], site={"delay": "12h"}, n_jobs=1).save(tmp_path)
    late = load_folder(tmp_path)
    table = late.predict(STREAMS)
    assert_frame_equal(table.assign(time=table["time"] - delay), model.predict(STREAMS), check_exact=True)
    enough = STREAMS[late.history_start(None, day(90)) : day(90) - delay - pd.Timedelta("1s")]
    expected = table[table["time"] == day(90)].reset_index(drop=True)
    assert_frame_equal(late.predict(enough, since="latest"), expected, check_exact=True)


def test_the_example_in_its_help_runs():
    result = doctest.testmod(module)
    assert (result.failed, result.attempted) == (0, 6)


def test_since_changes_no_value(model, table):
    later = table[table["time"] >= day(81.2)].reset_index(drop=True)
    assert_frame_equal(model.predict(STREAMS, since=day(81.2)), later, check_exact=True)


def test_it_is_stored_whole_without_a_pickle(model, table, tmp_path):
    model.save(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["model.json"]
    assert_frame_equal(load_folder(tmp_path).predict(STREAMS), table, check_exact=True)


def test_an_unfamiliar_window_is_explained(model):
    drivers = model.explain(STREAMS)
    assert drivers["driver"].str.fullmatch(r"RSAM (median|m..imum|.* quantile)|.* of log RSAM").all()
    assert drivers["effect"].abs().iloc[0] > 1


def test_lasting_loudness_is_not_background_because_training_had_brief_storms():
    training = steps(*[(14, 50), (1, 600)] * 5, (10, 50), (12, 600))
    model = RegimeModel.fit(training[: day(80)], n_jobs=1)
    assert model.names == ["background", "unfamiliar"]
    assert model.predict(training, since="latest")["regime"].item() == "unfamiliar"


@pytest.mark.parametrize(
    ("streams", "keys", "message"),
    [
        (steps((6, 50)), {}, "too short for these settings: it has 12 windows of 12h with data, and needs 25"),
        (steps((5, 50), (20, np.nan), (5, 50)), {}, "it has 20 windows"),
        (STREAMS, {"streams": "tilt"}, "names tilt, but the usable streams are rsam"),
        (STREAMS, {"window": "50min"}, "whole number of rows of 20min"),
        (STREAMS, {"map_size": 2, "k": 4}, "more than 4 neurons"),
        (STREAMS * 0 + 7, {}, "constant"),
    ],
)
def test_what_cannot_work_is_refused(streams, keys, message):
    with pytest.raises(UserError, match=message):
        RegimeModel.fit(streams, n_jobs=1, **keys)
