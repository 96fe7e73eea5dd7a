from datetime import timedelta

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import eruptcast
from eruptcast.forecasting.alerting import AlertRule
from tests.support.sites import backtest, small_site

HOUR = pd.Timedelta("1h")


def alerts(*probabilities, hold=3):
    rule = AlertRule.at(0.4, 0.1, timedelta(hours=hold))
    return rule.alerts(np.arange(len(probabilities)) * HOUR.value, np.array(probabilities)).astype(int).tolist()


def test_a_probability_that_hovers_at_the_threshold_gives_one_alert():
    assert alerts(0.39, 0.41, 0.39, 0.41, 0.3, 0.41, 0.1, 0.39) == [0, 1, 1, 1, 1, 1, 0, 0]


def test_an_alert_outlasts_a_gap_and_lapses_after_its_hold():
    assert alerts(0.5, np.nan, 0.3, 0.3, 0.3) == [1, 0, 1, 1, 0]


@given(st.integers(0, 1000), st.floats(0.01, 0.6), st.floats(0.05, 0.6))
def test_an_alert_means_a_raised_probability_for_no_more_than_the_share_asked(seed, base_rate, share):
    probability = np.convolve(np.random.default_rng(seed).beta(0.3, 0.3 / base_rate, 500), np.ones(5) / 5, "same")
    times, weights = np.arange(500) * HOUR.value, np.ones(500)
    rule = AlertRule.fit(times, probability, weights, base_rate=base_rate, time_share=share, hold=timedelta(hours=4))
    alert = rule.alerts(times, probability)
    assert (probability[alert] > base_rate).all() and alert.mean() <= share


def test_the_default_model_is_never_in_alert_below_its_base_rate():
    table = backtest(*small_site(length="150d")).forecast.query("alert")
    assert len(table) > 20 and (table["probability"] > table["baseline/climatology"]).all()


def test_the_threshold_follows_drift():
    """Reposes shorten, so probabilities rise. A threshold from the whole past would be in alert most of the time."""
    hours = np.random.default_rng(0).lognormal(np.log(np.geomspace(200, 40, 120)), 0.25).cumsum()
    onsets = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(hours.round(2), "h")
    result = eruptcast.backtest(eruptcast.Forecaster(horizon="6h", step="2h"), None, onsets, test_start=onsets[60])
    assert 0.13 < result.metrics["alerts/time_in_alert"] < 0.27
