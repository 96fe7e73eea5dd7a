"""The `stress` command, on simulated data."""

import sys

import pandas as pd
import pytest
from mlflow import MlflowClient

from tests.support.pages import assert_reads_well
from tests.support.sites import QUICK, SMALL_SITE

SETTINGS = [*SMALL_SITE, "stress.draws=2", "validation.n_bootstrap=100"]
NO_FOREST = [key for key in QUICK if not key.startswith("model.")]
OWN = """
import numpy as np
from eruptcast import Expert

class Late(Expert):
    def fit(self, inputs, labels):
        self.usual_, self.rate_ = np.nanmedian(inputs.elapsed_hours), labels.mean()
        return self

    def forecast(self, inputs):
        return self.rate_ * np.where(inputs.elapsed_hours > self.usual_, 1.8, 0.2)
"""


def test_curves_are_series_and_the_report_states_a_finding(cli, page):
    result = cli(
        "stress", *SETTINGS, *QUICK, "stress.studies=[classifier_count,faults]", "stress.classifier_counts=[1,4]"
    )
    client, table = MlflowClient(result["tracking_uri"]), pd.read_csv(result["tables"]["classifier_count"])
    run = client.get_run(result["run_id"])
    assert run.info.run_name.startswith("stress, window=12h")
    assert len(run.data.metrics) <= 5 and not {"brier_skill", "auc"} & set(run.data.metrics)
    curve = client.get_metric_history(result["run_id"], "classifier_count/brier_skill")
    assert {x.step: x.value for x in curve} == pytest.approx(dict(zip([1, 4], table["brier_skill"], strict=True)))
    assert result["metrics"]["classifier_count/4/auc"] == pytest.approx(table["auc"][1])
    children = client.search_runs([result["experiment_id"]], f"tags.mlflow.parentRunId = '{result['run_id']}'")
    assert [child.data.metrics for child in children] == [{}, {}]
    figures = [client.list_artifacts(child.info.run_id, "figures")[0].path for child in children]
    assert sorted(figures) == ["figures/classifier_count.png", "figures/faults.png"]

    assert_reads_well(page, result["report"])
    worst = pd.read_csv(result["tables"]["faults"])[1:].nsmallest(1, "brier_skill").iloc[0]
    assert f"faults ({worst['case']}) leaves {worst['brier_skill']:z.2f}." in page.locator(".lead").inner_text()
    headers = page.locator("th").all_inner_texts()
    assert {"Ok", "Degraded", "Silent"} <= set(headers) and not any("_" in header for header in headers)
    assert "within 18 hours" in page.content()


@pytest.mark.parametrize("model", ["model._target_=late_expert.Late", "model=boosting"])
def test_any_model_can_be_stressed(cli, tmp_path, monkeypatch, request, model):
    (tmp_path / "late_expert.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: sys.modules.pop("late_expert", None))
    short = "site.simulation.length=40d"
    result = cli("stress", *SETTINGS, *NO_FOREST, short, model)
    assert set(result["tables"]) == {"training_size", "interval", "faults"}
    faults = pd.read_csv(result["tables"]["faults"]).set_index("case")
    assert faults.at["none", "brier_skill"] == pytest.approx(result["metrics"]["stress/brier_skill"])
    assert faults.at["onsets wrong by 18 hours", "change"] != 0
