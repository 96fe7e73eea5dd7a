"""Each of the hybrid's own experts finds what it is for, on simulated records."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import t as student

from eruptcast import Catalogue, Forecaster, backtest
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.forecasting.experts.analogues import Analogues
from eruptcast.forecasting.experts.clusters import SelfExciting
from eruptcast.forecasting.experts.levels import Recharge, Unrest, UnrestAndTime
from eruptcast.forecasting.experts.recovery import AccumulationClock, LevelAndTimeClock, LevelClock
from eruptcast.forecasting.experts.repose_curves import ReposeCurves
from eruptcast.forecasting.experts.reposes import DriftingReposes, LatestReposes, UsualReposes
from eruptcast.forecasting.experts.student import fit_student, tail
from tests.support.catalogues import START, after, two_kinds, with_reposes

HOUR = pd.Timedelta("1h")


def skill(model, catalogue, streams=None, horizon="3h"):
    forecaster = Forecaster(model, window="6h", horizon=horizon, step="1h", n_jobs=1)
    return quick_metrics(backtest(forecaster, streams, catalogue, validation="holdout").forecast)["brier_skill"]


def hourly(values):
    return pd.DataFrame({"signal": values}, after(np.arange(len(values))))


def test_the_tail_is_scipys():
    z = np.r_[-50, np.linspace(-6, 6, 25), 1e3, 1e6]
    np.testing.assert_allclose(tail(z), student(4).sf(z), rtol=1e-9)


def test_one_odd_value_hardly_moves_a_fit_and_one_value_gives_no_spread():
    values = np.array([[*np.linspace(-1, 1, 19), 50], [*[np.nan] * 19, 3]])
    centre, spread = fit_student(values, np.ones(20), 0.0)
    assert abs(centre[0]) < 0.1 and spread[0] < 1.5
    assert centre[1] == 3 and np.isnan(spread[1])


def test_a_table_of_one_kernel_gives_students_survival():
    centre, leads = np.log([20.0]), np.array([1.0, 5, 10, 40])
    curves = ReposeCurves.smooth(centre[:, None], np.ones((1, 1)), centre, np.array([0.2]), 0.0)
    exact = student(4, centre[0], 0.2).sf
    found = curves.survival(np.array([0]), np.array([15.0]), leads)[0]
    np.testing.assert_allclose(found, exact(np.log(15 + leads)) / exact(np.log(15)), rtol=2e-3)


@settings(max_examples=40)
@given(st.lists(st.floats(-8, 12), min_size=1, max_size=8), st.floats(1e-3, 3), st.floats(1e-6, 1e7))
def test_any_curve_falls_from_one_and_stays_above_zero(log_reposes, bandwidth, elapsed):
    logs = np.array([log_reposes])
    curves = ReposeCurves.smooth(logs, np.ones_like(logs), np.median(logs, axis=1), np.array([bandwidth]), 0.05)
    curve = curves.survival(np.array([0]), np.array([elapsed]), np.r_[0, np.geomspace(1e-3, 1e6, 40)])[0]
    assert curve[0] == 1 and curve[-1] > 0 and (np.diff(curve) <= 1e-12).all()


@pytest.mark.parametrize("clock", [LatestReposes(), DriftingReposes()])
def test_short_memories_follow_a_drift_that_renewal_misses(clock):
    catalogue = with_reposes(np.geomspace(15, 60, 60) * np.random.default_rng(0).lognormal(0, 0.04, 60))
    assert skill(clock, catalogue) > max(0.15, skill("renewal", catalogue) + 0.15)


def test_the_usual_reposes_can_have_two_modes():
    rng = np.random.default_rng(0)
    catalogue = with_reposes(np.r_[np.where(rng.random(60) < 0.2, 10, 30) * rng.lognormal(0, 0.03, 60), 1])
    streams = pd.DataFrame(index=pd.date_range(START, catalogue.onsets[-1] + 40 * HOUR, freq="h"))
    table = Forecaster(UsualReposes(), horizon="2h", step="1h").fit(None, catalogue).predict(streams, catalogue)
    chance = table.set_index("time")["probability"].asof(catalogue.onsets[-1] + HOUR * np.array([10, 17, 30]))
    assert chance.iloc[0] > 2 * chance.iloc[1] < chance.iloc[2]


def test_analogues_learn_from_the_duration_and_not_from_noise():
    blind = skill(Analogues("height"), two_kinds())
    assert skill(Analogues("duration"), two_kinds()) > blind + 0.25


def test_analogues_learn_that_long_and_short_reposes_alternate():
    catalogue = with_reposes(np.tile([10, 20], 40) * np.random.default_rng(0).lognormal(0, 0.05, 80))
    assert skill(Analogues(), catalogue) > skill(UsualReposes(), catalogue) + 0.25


@pytest.mark.parametrize(("noise", "used"), [(0.0, False), (0.1, True)])
def test_a_column_that_restates_the_next_repose_is_left_out(noise, used):
    rng = np.random.default_rng(0)
    hours = 100 * rng.lognormal(0, 0.5, 40)
    catalogue = with_reposes(hours, size=hours / 24 * rng.lognormal(0, noise, 40))
    facts = Forecaster(horizon="12h", step="1h").fit(None, catalogue).expert.facts
    assert facts == (("size",) if used else ())


def test_censored_reposes_are_not_learnt():
    hours = np.tile([10, 10, 10, 50], 20) * np.random.default_rng(0).lognormal(0, 0.05, 80)
    catalogue = with_reposes(hours)
    streams = pd.DataFrame(index=pd.date_range(START, catalogue.onsets[-1] + HOUR, freq="h"))
    for clock in (UsualReposes(), LatestReposes(), DriftingReposes(), Analogues()):
        latest = {}
        for name, site in (("told", {"longest_repose": "20h"}), ("not told", None)):
            model = Forecaster(clock, horizon="3h", step="1h", site=site).fit(None, catalogue)
            latest[name] = (model.predict(streams, catalogue)["onset_p95"].iloc[-1] - catalogue.onsets[-1]) / HOUR
        assert latest["told"] < 16 < latest["not told"], clock


def test_the_self_exciting_expert_finds_clusters_and_invents_none():
    rng = np.random.default_rng(0)
    clustered = np.where(rng.random(150) < 0.7, rng.exponential(5, 150), rng.exponential(200, 150))
    assert skill(SelfExciting(), with_reposes(clustered + 0.01), horizon="12h") > 0.05
    assert abs(skill(SelfExciting(), with_reposes(rng.exponential(50, 150) + 0.01))) < 0.02


def recharging(sign):
    """A stream that each eruption sets back by a random amount. The next comes when it has regained that."""
    rng = np.random.default_rng(0)
    hours = rng.integers(15, 90, 45)
    values = np.concatenate([np.arange(-length, 0) for length in hours]) + rng.normal(0, 0.3, hours.sum())
    return with_reposes(hours), hourly(sign * values)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", [LevelClock, LevelAndTimeClock, Recharge])
def test_recovery_is_read_from_a_stream_that_rises_or_falls(kind, sign):
    assert skill(kind("signal"), *recharging(sign)) > skill(UsualReposes(), recharging(sign)[0]) + 0.15


def test_accumulation_finds_a_cycle_that_ends_at_a_fixed_total():
    rng = np.random.default_rng(0)
    hours = rng.integers(20, 80, 45)
    values = np.concatenate([np.r_[np.zeros(5), np.full(length - 5, 100 / (length - 5))] for length in hours])
    catalogue, streams = with_reposes(hours), hourly(values + rng.normal(0, 0.02, len(values)))
    assert skill(AccumulationClock("signal"), catalogue, streams) > skill(UsualReposes(), catalogue) + 0.2


@pytest.mark.parametrize("expert", [Unrest("signal"), UnrestAndTime()])
def test_unrest_finds_a_swarm_before_random_onsets(expert):
    rng = np.random.default_rng(0)
    onsets = (30 + rng.exponential(150, 40)).cumsum().astype(int)
    rate = np.ones(onsets[-1] + 20)
    rate[(onsets[:, None] - np.arange(1, 13)).ravel()] = 10
    assert skill(expert, Catalogue.of(after(onsets)), hourly(rng.poisson(rate) * 1.0), horizon="12h") > 0.3
