import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eruptcast import Forecaster, UserError, load_forecaster
from tests.support.sites import backtest, quick_settings, small_site

MODELS = ["hybrid", "consensus", "renewal"]
TRAINED_ROWS = 6000


@cache
def fitted(name):
    """A forecaster of the record's first part, and its forecast of the whole."""
    streams, catalogue = small_site()
    forecaster = Forecaster(settings=quick_settings(name), n_jobs=1).fit(streams[:TRAINED_ROWS], catalogue)
    return forecaster, forecaster.predict(streams, catalogue).set_index("time")


@settings(max_examples=25)
@given(st.sampled_from(MODELS), st.integers(30, 830))
def test_a_live_forecast_equals_its_replay(name, steps):
    (streams, catalogue), (forecaster, replay) = small_site(), fitted(name)
    now = streams.index[12 * steps]
    live = forecaster.predict(streams[: 12 * steps], catalogue.between(end=now), since="latest")
    pd.testing.assert_frame_equal(live.set_index("time"), replay.loc[[now]], check_exact=True)


@pytest.mark.parametrize("name", MODELS)
def test_later_onsets_change_nothing(name):
    (streams, catalogue), (forecaster, _) = small_site(), fitted(name)
    part = streams[:8000]
    known = catalogue.between(end=streams.index[8000])
    pd.testing.assert_frame_equal(forecaster.predict(part, catalogue), forecaster.predict(part, known))


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_is_plain_data_and_forecasts_the_same(name, tmp_path):
    (streams, catalogue), (forecaster, replay) = small_site(), fitted(name)
    forecaster.save(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} <= {".json", ".npz"}
    table = load_forecaster(tmp_path).predict(streams, catalogue)
    pd.testing.assert_frame_equal(table.set_index("time"), replay, check_exact=True)
    manifest = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(UserError, match="format 99"):
        load_forecaster(tmp_path)


def test_the_backtest_forecasts_as_a_deployed_model_does():
    streams, catalogue = small_site()
    result = backtest(streams, catalogue, name="holdout")
    deployed = result.forecaster_of(result.folds[0])
    both = result.forecast.merge(deployed.predict(streams, catalogue), on="time")
    assert len(both) == len(result.forecast) > 100
    np.testing.assert_array_equal(both["probability_x"], both["probability_y"])


def test_the_eruption_column_stands_for_the_catalogue():
    (streams, catalogue), (forecaster, replay) = small_site(), fitted("hybrid")
    frame = streams.assign(eruption=streams.index.isin(catalogue.onsets.floor("10min")).astype(int)).reset_index()
    pd.testing.assert_frame_equal(forecaster.predict(frame).set_index("time"), replay, check_exact=True)
    with pytest.raises(UserError, match="uses eruption history"):
        forecaster.predict(streams)


def test_the_last_row_is_issued_at_the_end_of_the_data():
    streams, catalogue = small_site()
    assert fitted("hybrid")[0].predict(streams[:7001], catalogue)["time"].iloc[-1] == streams.index[7001]


@pytest.mark.parametrize(
    ("spoil", "status"),
    [
        (lambda streams: streams[-30:], "short_history"),
        (lambda streams: streams * 1e4, "out_of_range"),
        (lambda streams: streams / 1e4, "out_of_range"),
        (lambda streams: streams.assign(mf=35.0), "stuck"),
        (lambda streams: streams.assign(hf=streams["hf"][:-40]), "low_coverage"),
    ],
)
def test_unfit_data_gets_a_status_and_no_number(spoil, status):
    (streams, catalogue), (forecaster, replay) = small_site(), fitted("consensus")
    assert replay["status"].iloc[-1] == "ok"
    last = forecaster.predict(spoil(streams), catalogue).iloc[-1]
    assert (last["status"], np.isnan(last["probability"]), last["alert"]) == (status, True, False)
    degraded = fitted("hybrid")[0].predict(spoil(streams), catalogue).iloc[-1]
    assert degraded["status"] == "degraded" and 0 < degraded["probability"] < 1 and degraded["reason"]


def test_the_wrong_streams_or_interval_are_refused():
    (streams, catalogue), (forecaster, _) = small_site(), fitted("hybrid")
    with pytest.raises(UserError, match="needs the streams mf"):
        forecaster.predict(streams.drop(columns="mf"), catalogue)
    with pytest.raises(UserError, match="a row every 30min"):
        forecaster.predict(streams[::3], catalogue)


def test_a_forecast_is_explained_by_the_planted_precursor():
    (streams, catalogue), (forecaster, replay) = small_site(), fitted("hybrid")
    drivers = forecaster.explain(streams[streams.index < replay["probability"].idxmax()], catalogue)
    assert drivers.loc[drivers["driver"].str.startswith("signal texture"), "effect"].sum() > 0.1
    assert drivers["driver"].str.startswith("MF autocorrelation at").any()
