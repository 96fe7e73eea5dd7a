from functools import cache

import pandas as pd
import pytest
from mlflow import MlflowClient

from eruptcast.evaluation.job import plan_job
from eruptcast.schema import compose_config
from eruptcast.studies.stress.study import Bench, summarise
from tests.support.sites import QUICK, SMALL_SITE

SETTINGS = [*SMALL_SITE, *QUICK, "stress.draws=2", "stress.classifier_counts=[1,4]"]


@cache
def bench(model="hybrid"):
    job = plan_job(compose_config([*SETTINGS, "validation=holdout", f"model={model}"]))
    data, (fold,) = job.prepare()
    return Bench(job.streams, data, fold, job.config, job.plan.expert)


def test_skill_grows_with_the_training_set():
    summary = summarise(bench("consensus").training_size())
    assert list(summary["case"]) == list(range(1, len(summary) + 1)) and set(summary["draws"]) == {2}
    assert abs(summary["brier_skill"].iloc[0]) < 0.02 and summary["brier_skill"].iloc[-1] > 0.05


def test_coarse_rows_lose_a_precursor_of_texture():
    summary = summarise(bench().interval()).set_index("case")
    assert list(summary.index) == ["10min", "1h"]
    assert summary.at["10min", "auc_consensus"] > 0.15 + summary.at["1h", "auc_consensus"]


def test_faults_cost_skill_or_silence_the_forecast():
    summary = summarise(bench("consensus").faults()).set_index("case")
    sound = summarise(bench("consensus").interval().query("draw == 0")).iloc[0]
    assert summary.at["none", "auc"] == pytest.approx(sound["auc"])
    assert (summary.loc[["mf dead", "mf stuck", "gain times 1000"], "share_forecast"] < 0.05).all()
    assert summary.loc[["mf dead", "gain times 1000"], "brier_skill"].isna().all()
    assert summary.at["gaps in 20% of the time", "share_forecast"] < summary.at["none", "share_forecast"] - 0.1
    assert summary.at["noise of 2 times the row-to-row change", "brier_skill"] < summary.at["none", "brier_skill"]


def test_each_study_is_a_nested_run_with_a_table_and_a_figure(cli):
    result = cli("stress", *SETTINGS, "stress.studies=[classifier_count,faults]")
    client = MlflowClient(result["tracking_uri"])
    assert client.get_run(result["run_id"]).data.metrics == result["metrics"]
    assert list(pd.read_csv(result["tables"]["classifier_count"])["case"]) == [1, 4]
    children = client.search_runs([result["experiment_id"]], f"tags.mlflow.parentRunId = '{result['run_id']}'")
    figures = [client.list_artifacts(child.info.run_id, "figures")[0].path for child in children]
    assert sorted(figures) == ["figures/classifier_count.png", "figures/faults.png"]
