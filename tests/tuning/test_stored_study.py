"""A study that release 0.1.0 wrote is found by the same command, and carries on."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from eruptcast.schema import compose_config
from eruptcast.tuning.identity import sweep_settings
from tests.support.sweeps import SMALL

STORED = Path(__file__).parents[1] / "stored" / "format_1" / "sweep" / "optuna.sql"
KEYS = [
    *SMALL,
    *("sweep.space.scales.window=[6h,12h,15min,24h]", "sweep.space.model.n_features=[1,2,3]"),
    *("sweep.space.model.grid.max_depth=[[2],[3,5]]", "sweep.prune_after=2", "n_jobs=1"),
]


def test_a_killed_study_of_the_first_release_keeps_its_trials_and_runs_the_lost_one(cli):
    with closing(sqlite3.connect("old.db")) as database:
        database.executescript(STORED.read_text(encoding="utf-8"))
    result = cli("sweep", *KEYS, "sweep.trials=8", "sweep.storage=sqlite:///old.db")
    assert result["study"] == "simulated-geyser-644616.sweep.default.d2ff12"
    trials = pd.read_csv(result["trials"])
    assert list(trials["outcome"][:9]) == [*["complete"] * 2, "pruned", *["skipped"] * 2, *["pruned"] * 3, "lost"]
    assert list(trials["brier_skill"][:2]) == pytest.approx([0.127, 0.156], abs=1e-3)
    points = trials.filter(regex=r"^(scales|model)\.")
    assert list(trials.index[points.duplicated()]) == [9] and points.loc[9].equals(points.loc[8])
    assert result["trials_complete"] + result["trials_pruned"] == 8


@pytest.mark.parametrize("key", ["site.delay=1h", "scales.horizons=[6h]", "model.n_features=3", "model=consensus"])
def test_a_setting_that_a_user_changes_makes_another_study_whichever_release_added_it(key):
    assert sweep_settings(compose_config([*KEYS, key])) != sweep_settings(compose_config(KEYS))
