"""Quantiles, further horizons, delays, holes in observation, and time scales that follow from the record."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eruptcast
from eruptcast import Catalogue, Forecaster, load_forecaster
from eruptcast.forecasting.served import with_catalogue
from eruptcast.forecasting.table import QUANTILES
from tests.support.sites import quick_settings, small_site

START, MINUTE, HOUR = pd.Timestamp("2020-01-01", tz="UTC"), pd.Timedelta("1min"), pd.Timedelta("1h")
DELAYS = {"delay": "3h", "catalogue_delay": "5h"}


def geyser(count=150, seed=0):
    """A simulated catalogue, with a repose of 90 minutes give or take 6."""
    minutes = np.random.default_rng(seed).normal(90, 6, count).cumsum()
    return Catalogue.of(START + pd.to_timedelta((60 * minutes).round(), "s"))


@pytest.mark.parametrize("name", ["hybrid", "consensus", "renewal", "amplitude", "boosting"])
def test_horizons_and_quantiles_agree(name):
    model = Forecaster(settings=quick_settings(name), horizons=["6h", "18h", "3d"]).fit(*small_site())
    table = model.predict(*small_site())
    assert table.loc[table["probability"].isna(), [*QUANTILES, "probability_6h"]].isna().all(axis=None)
    table = table.dropna()
    assert (table["probability_6h"] <= table["probability"]).all() and (
        table["probability"] <= table["probability_3d"]
    ).all()
    assert table["probability"].equals(table["probability_18h"].rename("probability"))
    assert (np.diff(table[["time", *QUANTILES]].map(lambda time: time.value), axis=1) >= 0).all()
    for column, level in QUANTILES.items():
        for horizon in ("6h", "18h", "3d"):
            chance, by_then = (
                table[f"probability_{horizon}"],
                table[column] <= table["time"] + pd.Timedelta(horizon.replace("d", "D")),
            )
            assert (by_then == (chance >= level))[(chance - level).abs() > 1e-3].all()


@cache
def delayed():
    streams, catalogue = small_site()
    model = Forecaster(settings=quick_settings(), site=DELAYS).fit(streams[:6000], catalogue)
    return model, model.predict(streams, catalogue).set_index("time")


@settings(max_examples=12)
@given(st.integers(0, 3), st.integers(-2, 8))
def test_a_delayed_model_forecasts_from_what_a_deployment_would_have(back, steps):
    (streams, catalogue), (model, replay) = small_site(), delayed()
    now = catalogue.onsets[-1 - back].ceil("2h") + 2 * steps * HOUR
    live = model.predict(streams[streams.index < now - 3 * HOUR], catalogue.between(end=now - 5 * HOUR), since="latest")
    if now > model.fitted.predictor.parameters.trained_until:
        pd.testing.assert_frame_equal(live.set_index("time"), replay.loc[[now]], check_exact=True)
    assert live["time"].item() == now


def test_a_stored_model_keeps_its_delays(tmp_path):
    (model, replay) = delayed()
    model.save(tmp_path)
    pd.testing.assert_frame_equal(load_forecaster(tmp_path).predict(*small_site()).set_index("time"), replay)


@pytest.mark.parametrize("back", [2, 4])
def test_a_backtest_knows_nothing_sooner_than_the_delays_allow(back):
    (streams, catalogue), (others, _) = small_site(), small_site(seed=5)
    cut = catalogue.onsets[-back].ceil("2h") + 2 * HOUR
    altered = streams.mask(pd.Series(streams.index >= cut - 3 * HOUR, streams.index), others, axis=0)
    moved = Catalogue.of(catalogue.onsets.where(catalogue.onsets < cut - 5 * HOUR, catalogue.onsets + 9 * HOUR))

    def earlier(site, *record):
        table = eruptcast.backtest(Forecaster(settings=quick_settings(), site=site), *record).forecast
        return table[table["time"] <= cut].drop(columns="label")

    pd.testing.assert_frame_equal(
        earlier(DELAYS, streams, catalogue), earlier(DELAYS, altered, moved), check_exact=True
    )
    assert not earlier({}, streams, catalogue).equals(earlier({}, altered, moved))


def watched_by_day(declared):
    whole = geyser(400)
    seen = whole.take(np.asarray((whole.onsets.hour >= 8) & (whole.onsets.hour < 22)))
    evenings = pd.date_range(START + 22 * HOUR, whole.onsets[-1], freq="D").as_unit("ns").asi8
    return replace(seen, unobserved=np.column_stack([evenings, evenings + (10 * HOUR).value])) if declared else seen


@pytest.mark.parametrize("name", ["hybrid", "renewal"])
@pytest.mark.parametrize("site", [{}, {"longest_repose": "130min"}])
def test_unwatched_nights_are_neither_learnt_nor_scored(name, site):
    catalogue = watched_by_day(declared=not site)
    model = Forecaster(name, horizon="30min", step="5min", site=site)
    result = eruptcast.backtest(model, None, catalogue, test_start=START + 240 * HOUR)
    table = result.forecast.set_index("time")
    assert set(table.between_time("01:00", "07:55")["status"]) == {"unobserved"}
    elapsed = (table.index - catalogue.onsets[catalogue.onsets.searchsorted(table.index) - 1]) / MINUTE
    assert table.loc[(elapsed > 78) & (elapsed < 84), "probability"].mean() > 0.9
    assert "holes" not in result.evidence.warnings
    live = model.fit(None, catalogue).predict(None, catalogue).set_index("time")
    assert set(live[START + 24 * HOUR : catalogue.onsets[-1]].between_time("01:00", "07:55")["status"]) == {
        "unobserved"
    }


def test_time_scales_follow_a_fast_site_from_its_training_eruptions_alone(caplog):
    catalogue = geyser(60)
    later_slow = Catalogue.of([*catalogue.onsets[:20], *(catalogue.onsets[20] + 100 * HOUR * n for n in (1, 2, 3))])
    streams = pd.DataFrame(
        {"heat": np.random.default_rng(0).normal(size=2700)}, pd.date_range(START, periods=2700, freq="2min")
    )
    with caplog.at_level("INFO"):
        chosen = [
            eruptcast.backtest(Forecaster("renewal"), *site).scales
            for site in ((streams, catalogue), (None, later_slow))
        ]
    assert [(one.step, one.horizon) for one in chosen] == [(2 * MINUTE, 10 * MINUTE)] * 2
    assert "scales.horizon=10min" in caplog.text and chosen[0].window <= 60 * MINUTE
    assert Forecaster("renewal").fit(*small_site()).scales.horizon == 24 * HOUR


@pytest.mark.parametrize("name", ["hybrid", "renewal"])
def test_a_catalogue_that_stopped_long_ago_is_not_forecast_up_to_today(name):
    catalogue = geyser()
    table = Forecaster(name).fit(None, catalogue).predict(None, catalogue)
    assert table["time"].iloc[-1] < catalogue.onsets[-1] + 24 * HOUR
    assert table["status"].iloc[-1] != "ok" and table["reason"].iloc[-1]


@pytest.mark.parametrize("name", ["hybrid", "consensus", "renewal"])
def test_a_listed_eruption_is_erupting_from_a_catalogue_and_from_served_columns(name):
    streams, catalogue = small_site()
    catalogue = Catalogue.of(catalogue.onsets, catalogue.onsets + 7 * HOUR)
    model = Forecaster(settings=quick_settings(name)).fit(streams[:6000], catalogue)
    table = model.predict(streams, catalogue)
    assert list(table["status"] == "erupting") == list(catalogue.erupting(pd.DatetimeIndex(table["time"])))
    assert table.query("status == 'erupting'")["probability"].isna().all()
    served = with_catalogue(streams, catalogue, 10 * MINUTE, model.catalogue_columns).reset_index()
    pd.testing.assert_frame_equal(model.predict(served), table)


def test_a_requests_ends_stay_with_their_onsets_in_any_order_of_rows():
    onsets = geyser(30).onsets.floor("5min")
    catalogue = Catalogue.of(onsets, onsets + pd.to_timedelta(6 + np.arange(30) % 9, "min"))
    model = Forecaster("renewal", horizon="10min", step="5min").fit(None, catalogue)
    rows = pd.DataFrame(index=pd.date_range(onsets[0], onsets[-1] + HOUR, freq="5min"))
    request = with_catalogue(rows, catalogue, 5 * MINUTE, ("eruption_end",))
    pd.testing.assert_frame_equal(model.predict(request.sample(frac=1, random_state=0)), model.predict(rows, catalogue))
    with pytest.raises(eruptcast.UserError, match="eruption_end is before the onset"):
        model.predict(request.assign(eruption_end=request["eruption_end"].str.replace("2020", "2019")))


def test_a_duration_with_no_unit_is_served_and_never_taken_for_that_of_the_ends():
    minutes = np.random.default_rng(0).choice([2.0, 4.0], 40)
    onsets = START + pd.to_timedelta(np.r_[0, 30 + 15 * minutes[:-1]].cumsum(), "min")
    listed = Catalogue.of(onsets, columns={"duration": minutes})
    model = Forecaster(horizon="10min", step="5min", n_jobs=1).fit(None, listed)
    rows = pd.DataFrame(index=pd.date_range(START, onsets[-1] + 30 * MINUTE, freq="5min"))
    whole = model.predict(rows, listed, since="latest")
    served = model.predict(with_catalogue(rows, listed, 5 * MINUTE, model.catalogue_columns), since="latest")
    assert whole["status"][0] == "ok" and served.equals(whole)
    ended = Catalogue.of(onsets, onsets + pd.to_timedelta(minutes, "min"))
    assert model.predict(rows, ended, since="latest")["status"][0] == "degraded"
