from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eruptcast.config.compose import with_values
from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.backtest import run_fold
from eruptcast.feature_extraction import matrix
from eruptcast.forecasting.consensus import forest as consensus
from eruptcast.schema import compose_config
from eruptcast.tuning.datasets import forget_datasets
from eruptcast.tuning.objective import cut, inner_scores
from eruptcast.tuning.plan import plan_sweep
from eruptcast.tuning.settings import SweepSettings
from tests.support.sweeps import SMALL


@pytest.fixture(scope="module")
def plan():
    return plan_sweep(compose_config([*SMALL, "sweep=time_scales", "n_jobs=1"]))


def scores(plan, **changes):
    return list(plan.trial(with_values(plan.config, {key.replace("__", "."): x for key, x in changes.items()}))())


def rewritten(plan, since, seed):
    """The plan of a record with other values, gaps and onsets from ``since`` on."""
    record, rng = plan.default.record, np.random.default_rng(seed)
    streams = record.streams.copy()
    later = streams.index[streams.index + pd.Timedelta("10min") > since]
    streams.loc[later] = np.where(rng.random((len(later), 1)) < 0.1, np.nan, rng.lognormal(9, 2, (len(later), 1)))
    onsets = record.catalogue.between(end=since).onsets.append(later[np.r_[1, 500, rng.integers(1, len(later), 20)]])
    unplanned = with_values(plan.config, {"validation.test_start": None})
    return plan_sweep(unplanned, replace(record, streams=streams, catalogue=Catalogue.of(onsets)))


@settings(max_examples=5)
@given(
    seed=st.integers(0, 99),
    changes=st.fixed_dictionaries(
        {
            "model__name": st.sampled_from(["hybrid", "consensus", "renewal"]),
            "scales__interval": st.sampled_from(["10min", "30min"]),
            "scales__horizon": st.sampled_from(["48h", "6h"]),
            "sweep__objective": st.sampled_from(["pinball_skill", "brier_skill"]),
            "features__baseline": st.sampled_from(["300d", "10d"]),
        }
    ),
)
def test_the_test_period_changes_no_value_of_any_trial(plan, seed, changes):
    other = rewritten(plan, plan.test_start, seed)
    assert (other.folds, other.test_start) == (plan.folds, plan.test_start)
    before = scores(plan, **changes)
    forget_datasets()
    np.testing.assert_equal(scores(other, cache__enabled=False, **changes), before)


def test_earlier_data_does_change_a_trial(plan):
    assert scores(rewritten(plan, plan.test_start - pd.Timedelta("6D"), 0))[-1] != scores(plan)[-1]


def test_trials_of_any_scales_forecast_the_same_times(plan):
    def times(changes):
        trial = plan.trial(with_values(plan.config, changes))
        data, fit = trial.dataset(), trial.plan
        return pd.concat(run_fold(data, fit.expert, fit.settings, fold).table["time"] for fold in plan.folds)

    short = times({"scales.window": "3h", "scales.horizon": "3h"})
    assert short.equals(times({"scales.window": "48h", "scales.horizon": "48h", "scales.interval": "30min"}))
    assert short.max() + pd.Timedelta("48h") <= plan.test_start


def test_features_and_members_are_computed_once(plan, monkeypatch, tmp_path):
    windows, members, compute, grow = [], [], matrix._run, consensus._grow
    monkeypatch.setattr(matrix, "_run", lambda task: windows.append(task) or compute(task))
    monkeypatch.setattr(
        consensus, "_grow", lambda *given: members.extend(*(x for x in given if isinstance(x, range))) or grow(*given)
    )
    cache = {"cache__folder": str(tmp_path), "model__name": "consensus"}
    forget_datasets()
    scores(plan, model__n_classifiers=6, **cache)
    assert windows
    windows.clear()
    prefix = scores(plan, model__n_classifiers=4, model__smoothing="6h", **cache)
    scores(plan, model__n_classifiers=8, **cache)
    assert sorted(members) == sorted([*range(8)] * len(plan.folds))
    forget_datasets()  # as another worker would start
    assert scores(plan, model__n_classifiers=4, model__smoothing="6h", **cache) == prefix
    scores(plan, scales__horizon="6h", scales__step="4h", **cache)
    assert not windows


def test_trials_grow_a_small_forest_unless_its_size_is_searched_and_the_winner_grows_it_all(plan):
    config = with_values(plan.config, {"model.n_classifiers": 100})
    searched = with_values(config, {"sweep.space": {"model.n_classifiers": [50, 100]}})
    plans = plan.trial(config).plan, plan.trial(searched).plan, plan.job(config).plan
    assert [one.expert.forest.n_classifiers for one in plans] == [20, 100, 100]


def test_a_trial_may_change_how_the_record_is_read(plan):
    trial = plan.trial(with_values(plan.config, {"site.columns": ["hf", "rsam"]}))
    assert set(trial.plan.streams) == {"hf", "rsam"}
    assert trial.plan.streams.index[-1] < plan.test_start


def test_silence_earns_nothing_and_time_in_alert_is_what_the_catches_need():
    times = pd.date_range("2020-01-01", periods=10, freq="1h", tz="UTC", unit="ns")
    labels = np.array([0, 0, 0, 0, 1] * 2)
    table = pd.DataFrame({"time": times, "label": labels, "probability": labels * 1.0, "status": "ok", "alert": False})
    table = table.assign(**{"baseline/climatology": 0.2})
    table.loc[5:, ["status", "probability"]] = "low_coverage", np.nan
    half, both = (
        inner_scores(table, times[[4, 9]], pd.Timedelta("1h"), SweepSettings(catch_share=share)) for share in (0.5, 1)
    )
    assert (half["brier_skill"], half["log_skill"], half["share_forecast"]) == pytest.approx((0.5, 0.5, 0.5))
    assert (half["time_in_alert"], both["time_in_alert"]) == (0.1, 0.6)
    table["baseline/renewal"] = np.where(labels, 0.6, 0.1)  # errs by 0.4 in all; climatology by 0.8 in the silence
    against_renewal = inner_scores(table, times[[4, 9]], pd.Timedelta("1h"), SweepSettings(baseline="renewal"))
    assert against_renewal["brier_skill"] == pytest.approx(1 - 0.8 / 0.4)


def test_a_trial_keeps_the_catalogues_columns_and_holes_up_to_the_test_start(plan):
    whole, start, day = plan.default.plan, plan.test_start.value, pd.Timedelta("1D").value
    holes = start + day * np.array([[-9, -8], [-1, 1], [2, 3]])
    catalogue = replace(whole.catalogue, columns={"volume": np.arange(len(whole.catalogue.onsets))}, unobserved=holes)
    known = cut(replace(whole, catalogue=catalogue), plan.test_start).catalogue
    assert list(known.columns["volume"]) == list(range(catalogue.onsets.searchsorted(plan.test_start)))
    assert ((known.unobserved - start) / day).tolist() == [[-9, -8], [-1, 0]]


def test_trials_take_the_time_scales_that_train_chooses_for_a_geyser_of_minutes():
    onsets = pd.Timestamp("2020-01-01") + pd.to_timedelta([90 * n + n * n % 17 for n in range(40)], unit="min")
    keys = [f"site.eruptions={[f'{onset:%Y-%m-%dT%H:%MZ}' for onset in onsets]}", "sweep.objective=pinball_skill"]
    plan = plan_sweep(compose_config([*keys, "sweep.space.model.name=[hybrid,renewal]", "sweep.folds=2"]))
    assert plan.trial(plan.config).plan.settings.scales.horizon == pd.Timedelta("10min")
    assert scores(plan, model__name="renewal")[-1]["pinball_skill"] == pytest.approx(0, abs=0.02)


def test_a_longer_precursor_leads_to_longer_time_scales():
    def chosen(length):
        site = ["site.simulation.length=240d", "site.simulation.mean_repose=6d", "sweep=time_scales", "n_jobs=1"]
        site += ["site.simulation.interval=2min"]  # so that six hours hold enough rows to show a texture
        plan = plan_sweep(compose_config([*SMALL, *site, f"site.simulation.precursor_length={length}"]))
        grid = [(window, horizon) for window in (6, 24) for horizon in (6, 18, 36)]
        skill = [scores(plan, scales__window=f"{w}h", scales__horizon=f"{h}h")[-1]["brier_skill"] for w, h in grid]
        return grid[np.argmax(skill)]

    (short_window, short_horizon), (long_window, long_horizon) = chosen("6h"), chosen("36h")
    assert short_horizon < long_horizon and short_window <= long_window
