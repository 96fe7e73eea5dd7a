"""A store as release 0.1.0 left it carries on. The run's config is one that it logged, of a simulated site."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from eruptcast.tracking.features import training_features
from eruptcast.tracking.runs import open_run
from eruptcast.tracking.store import open_store
from tests.support.trained import another_version

CONFIG = Path(__file__).parents[1] / "stored/format_1/run/config.yaml"
MOVE = (
    '{"time": "2026-01-04T17:29:02Z", "action": "promote", "version": 1, "previous": null, "user": "me", '
    '"reason": null, "failed_gates": [], "changed_limits": {}, "done": true}'
)


@pytest.fixture
def earlier(geyser, cli):
    """Two versions with none of the tags, files and metrics that later releases add. The first is the champion."""
    another_version()
    with open_store() as store:
        run = open_run(store, geyser["run_id"])
        run.metrics({key: value for key, value in geyser["metrics"].items() if "onset" not in key})
        (run.folder / "metrics.json").unlink()
        shutil.copyfile(CONFIG, run.folder / "config.yaml")
        store.client.set_registered_model_tag("geyser", "history.000001-f5b2", MOVE)
        store.client.set_registered_model_alias("geyser", "champion", "1")
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database, database:
        database.executescript("""
            DELETE FROM model_version_tags WHERE key LIKE 'gate%' OR key LIKE 'warning.%';
            DELETE FROM tags WHERE key LIKE '%features%';
            DELETE FROM latest_metrics WHERE key LIKE '%onset%';
            DELETE FROM experiment_tags WHERE key LIKE '%ViewState%';
            UPDATE tags SET value = 'f24d2fd40b677fcc' WHERE key = 'eruptcast.code_digest';
        """)
    return run


def test_its_versions_are_listed_and_promoted_and_its_features_found(earlier, cli):
    (model,) = cli("models")["models"]
    assert (model["champion"], len(model["history"]), model["versions"][1]["gates"]) == (1, 1, [])
    outcome = cli("promote")
    names = " ".join(gate["name"] for gate in outcome["gates"])
    assert outcome["champion"] == 2 and "calibration" in names and "span" not in names and "leak" not in names
    assert [move["previous"] for move in cli("models")["models"][0]["history"]] == [None, 1]
    stored = pd.read_parquet(earlier.path("features.parquet")).set_index("time")
    pd.testing.assert_frame_equal(training_features(earlier), stored)


def test_its_config_is_rerun(earlier, geyser, cli):
    again = cli("reproduce", f"run_id={earlier.run_id}")
    assert again["code_changed"] and again["simulated"]
    assert again["metrics"]["n_test_eruptions"] == geyser["metrics"]["n_test_eruptions"]
