"""Sweeps of a user's own expert, of scikit-learn's classifiers, and of the time of the onset."""

import sys
from pathlib import Path

import pandas as pd
import pytest

from eruptcast.config.compose import with_values
from eruptcast.schema import compose_config
from eruptcast.tuning.identity import sweep_settings
from eruptcast.tuning.plan import plan_sweep
from tests.support.sweeps import SMALL

SITE = [key for key in SMALL if not key.startswith("model.")]
ONSETS = pd.Timestamp("2020-01-01") + pd.to_timedelta([50 * n + n * n % 11 for n in range(30)], unit="h")
CATALOGUE = [f"site.eruptions={[f'{onset:%Y-%m-%dT%H:%MZ}' for onset in ONSETS]}", "scales.horizon=6h", "n_jobs=1"]
OWN = """
import numpy as np
from eruptcast import Expert, Needs

class Timer(Expert):
    needs = Needs(levels=False, onsets=1)

    def __init__(self, hours=20):
        self.hours = hours

    def forecast(self, inputs):
        return np.where(inputs.elapsed_hours > self.hours - 6, 0.8, 0.01)

    def survival(self, inputs, leads):
        left = np.maximum(self.hours - inputs.elapsed_hours, 1)[:, None]
        return np.exp(-((leads / left) ** 3))
"""


@pytest.fixture
def timer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("swept_timer.py").write_text(OWN)
    yield "model._target_=swept_timer.Timer"
    sys.modules.pop("swept_timer", None)


def test_an_own_experts_parameter_is_tuned_for_the_time_of_the_onset(cli, timer):
    keys = ["sweep=quick", "sweep.space.model.hours=[10,50,90]", "sweep.objective=pinball_skill", "validation=holdout"]
    result = cli("sweep", *CATALOGUE, timer, *keys, "validation.n_bootstrap=100", "output=best")
    assert (result["best_params"], result["trials_complete"]) == ({"model.hours": 50}, 3)
    metrics = result["metrics"]
    assert metrics["inner/winner/pinball_skill"] == pytest.approx(pd.read_csv(result["trials"])["pinball_skill"].max())
    assert metrics["shared/winner/pinball_skill"] == pytest.approx(metrics["onset_pinball_skill"])
    losses = [1 - metrics[f"shared/{side}/pinball_skill"] for side in ("winner", "default")]
    assert metrics["shared/pinball_skill"] == pytest.approx(1 - losses[0] / losses[1])
    assert result["verdict"].startswith("Tuning helped: on the same test times, pinball skill is")
    assert compose_config([], "best").model.class_spec == {"_target_": "swept_timer.Timer", "hours": 50}


def test_editing_an_own_expert_makes_another_study(timer):
    before = sweep_settings(compose_config([timer]))
    assert sweep_settings(compose_config([timer])) == before
    Path("swept_timer.py").write_text(OWN.replace("0.8", "0.7"))
    assert sweep_settings(compose_config([timer])) != before


def test_a_model_that_uses_none_of_the_space_is_tried_once(cli):
    result = cli("sweep", *CATALOGUE, "model=renewal", "validation=holdout", "validation.n_bootstrap=100")
    assert (result["best_params"], result["trials_complete"], result["metrics"]["shared/lead"]) == ({}, 1, 0)


@pytest.mark.parametrize(
    ("keys", "kept"),
    [
        (SITE, {"scales.window", "model.n_classifiers", "model.n_features", "model.undersampling"}),
        (
            [*SITE, "model=boosting", "sweep=quick", "sweep.space.model.max_depth=[1,2]"],
            {"scales.window", "model.max_depth"},
        ),
        ([*SITE, "model=renewal", "sweep=time_scales"], {"scales.step", "scales.horizon"}),
        (
            [*SITE, "model=renewal", "sweep.space.scales.window=[6h]", "sweep.space.model.name=[renewal,amplitude]"],
            {"scales.window", "model.name"},
        ),
        ([*CATALOGUE, "sweep=time_scales"], {"scales.step", "scales.horizon"}),
    ],
)
def test_keys_that_the_model_does_not_use_leave_the_space(keys, kept):
    assert set(plan_sweep(compose_config(keys)).config.sweep.space) == kept


def test_a_classifiers_own_parameter_changes_its_trial():
    plan = plan_sweep(compose_config([*SITE, "model=boosting", "sweep.space.model.max_iter=[1,10]", "n_jobs=1"]))
    few, many = (next(plan.trial(with_values(plan.config, {"model.max_iter": count}))()) for count in (1, 10))
    assert few["brier_skill"] != many["brier_skill"]
