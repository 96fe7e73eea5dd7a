"""The mixture's weights and curves, and the hybrid on simulated catalogues."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.skill import rangers
from eruptcast import Expert, Forecaster, Hybrid, Needs, UserError, backtest
from eruptcast.forecasting.experts.climatology import Climatology
from eruptcast.forecasting.experts.reposes import UsualReposes
from eruptcast.forecasting.mixture import Mixture
from tests.support.catalogues import START, two_kinds, with_reposes

HOUR = pd.Timedelta("1h")
SCALES = {"horizon": "3h", "step": "1h", "n_jobs": 1}
REAL = Path(__file__).parents[3] / "shared" / "data"


class Due(Expert):
    """Sure of an onset some hours after the last, and silent from some time on."""

    needs, online = Needs(levels=False, onsets=1), True

    def __init__(self, hours=10, until=None):
        self.hours, self.until = hours, until

    def forecast(self, inputs):
        chance = np.where(inputs.elapsed_hours > self.hours - 3, 0.9, 0.02)
        return chance if self.until is None else np.where(inputs.times < self.until, chance, np.nan)


class Memoriser(Expert):
    """Perfect on its training times, and wrong on most others."""

    needs = Needs(levels=False, onsets=0)

    def fit(self, inputs, labels):
        self.quiet_ = inputs.times[labels == 0].asi8
        return self

    def forecast(self, inputs):
        return np.where(np.isin(inputs.times.asi8, self.quiet_), 0.001, 0.999)


def holdout(model, catalogue, test_start):
    return backtest(Forecaster(model, **SCALES), None, catalogue, validation="holdout", test_start=test_start)


def until(time):
    return pd.DataFrame(index=pd.date_range(START, time, freq="h", inclusive="left"))


def test_weights_follow_a_change_of_regime_with_no_refit():
    catalogue = with_reposes([10] * 20 + [20] * 15)
    table = holdout(Mixture({"short": Due(10), "long": Due(20)}), catalogue, catalogue.onsets[15]).forecast
    weight = table.set_index("time")["weight/short"]
    assert weight.iloc[0] > 0.99 and weight.iloc[-1] < 0.01
    mean = table["weight/short"] * table["expert/short"] + table["weight/long"] * table["expert/long"]
    np.testing.assert_allclose(table["probability"], mean)


def test_weights_move_inside_an_overdue_cycle_but_only_once_a_label_is_known():
    catalogue = with_reposes([10] * 8 + [16, 10])
    table = holdout(Mixture({"due": Due(10), "rate": Climatology()}), catalogue, catalogue.onsets[6]).forecast
    weight = table.set_index("time")["weight/rate"][catalogue.onsets[8] + HOUR : catalogue.onsets[9]].to_numpy()
    # The first false alarm is issued 8 hours into the cycle, and is known to be false 3 hours later.
    assert (np.diff(weight[:10]) <= 0).all() and (np.diff(weight[9:]) > 0).all()


def test_the_track_record_is_out_of_sample():
    catalogue = with_reposes(20 * np.random.default_rng(0).lognormal(0, 0.3, 20))
    table = holdout(Mixture({"cheat": Memoriser(), "rate": Climatology()}), catalogue, catalogue.onsets[12]).forecast
    assert table["weight/cheat"].max() < 1e-6


def test_the_others_share_the_weight_of_an_expert_that_sits_out():
    catalogue = with_reposes([10] * 30)
    experts = {"due": Due(10, catalogue.onsets[25]), "rate": Climatology()}
    table = holdout(Mixture(experts), catalogue, catalogue.onsets[20]).forecast
    silent = table["time"] >= catalogue.onsets[25]
    assert (table["weight/due"][~silent] > 0.99).all() and (table["weight/rate"][silent] == 1).all()
    assert table["probability"][silent].equals(table["expert/rate"][silent].rename("probability"))


def test_a_mixture_of_one_gives_that_experts_quantiles():
    catalogue = two_kinds(40)
    alone, mixed = (holdout(one, catalogue, None).forecast for one in (UsualReposes(), Mixture({"a": UsualReposes()})))
    pd.testing.assert_frame_equal(alone.filter(like="onset_p"), mixed.filter(like="onset_p"))


def test_the_hybrid_times_the_next_onset_from_the_last_duration():
    result = backtest(Forecaster(**SCALES), None, two_kinds(160), validation="holdout", tolerance="2h")
    metrics = result.metrics
    assert result.forecast["weight/after/duration"][result.forecast["status"] == "ok"].mean() > 0.95
    assert metrics["onset_hit_rate"] > 0.85 > 0.6 > metrics["baseline/renewal/onset_hit_rate"]
    assert 0.85 < metrics["onset_coverage_90"] < 0.99 and 0.4 < metrics["onset_coverage_50"] < 0.7


def test_the_hybrid_finds_no_skill_in_random_onsets():
    catalogues = (with_reposes(np.random.default_rng(seed).exponential(40, 60) + 0.01) for seed in range(6))
    assert -0.015 < np.mean([holdout(None, one, one.onsets[20]).metrics["brier_skill"] for one in catalogues]) < 0.005


@cache
def fitted():
    catalogue = two_kinds()
    model = Forecaster(**SCALES).fit(None, catalogue.between(end=catalogue.onsets[40]))
    return catalogue, model, model.predict(until(catalogue.onsets[-1]), catalogue).set_index("time")


@settings(max_examples=15)
@given(st.integers(95, 118), st.integers(0, 9))
def test_the_stated_onsets_give_the_replay_long_after_the_fit(eruption, hours):
    catalogue, model, replay = fitted()
    now = catalogue.onsets[eruption].ceil("h") + hours * HOUR
    known = catalogue.between(end=now)
    stated = known.between(known.between(end=now - 3 * HOUR).onsets[-model.expert.needs.onsets])  # alerts look back
    live = model.predict(until(now)[-3:], stated, since="latest").set_index("time")
    pd.testing.assert_frame_equal(live, replay.loc[[now]], check_exact=True)


@pytest.mark.parametrize("eruption", [60, 63])
def test_nothing_of_an_eruption_or_of_later_ones_is_known_before_it_ends(eruption):
    catalogue = two_kinds(66)
    later = np.arange(len(catalogue)) >= eruption
    columns = {
        "height": np.where(later, 9, catalogue.columns["height"]),
        "new": np.where(later, later.cumsum(), np.nan),
    }
    changed = replace(catalogue, ends=catalogue.ends + later * 2 * HOUR, columns=columns)
    first, second = (
        backtest(Forecaster(**SCALES), None, one, test_start=catalogue.onsets[58]).forecast.set_index("time")
        for one in (catalogue, changed)
    )
    end = catalogue.ends[eruption]
    pd.testing.assert_frame_equal(first[:end], second[first.columns][:end], check_exact=True)
    assert not first["onset_p50"][end:].equals(second["onset_p50"][end:])


def test_forecast_onsets_are_whole_minutes_only_where_the_catalogues_are():
    minutes = np.random.default_rng(0).normal(900, 60, 30)
    for reposes, whole in ((minutes.round(), True), (minutes, False)):
        medians = holdout(None, with_reposes(reposes / 60), None).forecast["onset_p50"]
        assert (medians.dt.second == 0).all() == whole


def test_an_expert_may_not_take_a_built_in_name():
    with pytest.raises(UserError, match="named 'renewal'"):
        Forecaster(Hybrid({"renewal": Due()}), **SCALES).fit(None, two_kinds(20))


@pytest.mark.skipif(not REAL.is_dir(), reason="the real records are not in ../shared/data")
def test_old_faithful_is_timed_as_well_as_the_rangers_do():
    hit_rate, coverage, minutes = rangers(REAL).loc["hybrid"]
    assert hit_rate >= 0.86 and 0.87 <= coverage <= 0.93 and minutes < 24
