import json
import sys
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import yaml
from mlflow import MlflowClient
from sklearn.metrics import roc_auc_score

import eruptcast
from eruptcast.data.io.output import write_table
from eruptcast.evaluation.rows import scored_rows
from tests.support.processes import running
from tests.support.sites import QUICK, SMALL_SITE, small_site

FILES = ["site.streams=streams.csv", "site.eruptions=eruptions.csv"]


def write_site(streams, onsets):
    write_table(streams, "streams.csv")
    write_table(pd.DataFrame({"onset": onsets}), "eruptions.csv")


def test_the_run_holds_the_evidence(geyser_trained):
    result = geyser_trained[1]
    client, folder = MlflowClient(result["tracking_uri"]), Path(result["forecast"]).parent
    run, scored = client.get_run(result["run_id"]), scored_rows(pd.read_parquet(result["forecast"]))
    metrics, columns = result["metrics"], {k: x for k, x in run.data.metrics.items() if not k.startswith("by_fold/")}
    assert run.info.status == "FINISHED" and json.loads((folder / "metrics.json").read_text()) == metrics
    assert columns.items() <= metrics.items() and {"brier_skill", "auc", "p_value"} <= columns.keys()
    assert len(columns) <= 30 and len(client.get_metric_history(run.info.run_id, "brier_skill")) == 1
    assert metrics["auc"] == pytest.approx(roc_auc_score(scored["label"], scored["probability"]))
    assert metrics["brier_skill"] > metrics["baseline/amplitude/brier_skill"] + 0.1
    assert {"auc_latched", "auc_latched_null", "auc_gain", "baseline/renewal/model_lead_low"} <= metrics.keys()
    model = client.get_logged_model(run.outputs.model_outputs[0].model_id)
    assert model.name.startswith("hybrid") and {x.key: x.value for x in model.metrics}["auc"] == metrics["auc"]
    assert yaml.safe_load((folder / "config.yaml").read_text())["scales"]["interval"] == "10min"
    assert {item.dataset.name for item in run.inputs.dataset_inputs} == {"streams", "eruptions"}
    assert len(run.data.tags["eruptcast.code_digest"]) == 16
    assert {"timeline", "eruptions", "roc", "calibration"} <= {path.stem for path in folder.glob("figures/*.png")}
    assert pd.read_parquet(folder / "features.parquet").shape[1] == 1 + 4 * 6
    page = (folder / "report.html").read_text()
    assert (
        page.index(result["verdict"][:40]) < page.index("<h2>") and "http" not in page.replace("http-equiv", "")[:3000]
    )


def test_each_fold_is_a_nested_run_with_a_loadable_model(geyser, geyser_files, cli):
    assert cli("models")["models"][0]["versions"][0]["aliases"] == ["challenger"]
    client, forecast = MlflowClient(f"sqlite:///{Path.cwd()}/mlruns/mlflow.db"), pd.read_parquet(geyser["forecast"])
    folds = client.search_runs([geyser["experiment_id"]], f"tags.mlflow.parentRunId = '{geyser['run_id']}'")
    assert len(folds) == forecast["fold"].nunique() > 10
    assert all(key.startswith("fold/") for run in folds for key in run.data.metrics)
    series = {x.step: x.value for x in client.get_metric_history(geyser["run_id"], "by_fold/brier_skill")}
    assert series == {int(run.data.params["fold"]): run.data.metrics["fold/brier_skill"] for run in folds}

    fold = next(run for run in folds if run.data.params["fold"] == "3")
    assert "fold/brier" in fold.data.metrics
    assert client.list_artifacts(fold.info.run_id)[0].path == "selected_features.csv"
    logged = client.get_logged_model(client.get_run(fold.info.run_id).outputs.model_outputs[0].model_id)
    assert logged.name == "fold 03" and {x.key: x.value for x in logged.metrics} == fold.data.metrics
    record = (
        eruptcast.read_streams(geyser_files / "streams.csv"),
        eruptcast.read_eruptions(geyser_files / "eruptions.csv"),
    )
    for model in (
        eruptcast.load_forecaster(f"runs:/{fold.info.run_id}/model"),
        mlflow.pyfunc.load_model(logged.artifact_location).get_raw_model(),
    ):
        both = forecast.query("fold == 3 and status == 'ok'").merge(model.predict(*record), on="time")
        assert len(both) > 10 and (both["probability_x"] == both["probability_y"]).all()


def test_the_hybrid_is_far_ahead_of_amplitude_at_kilauea(cli, data):
    site = [f"site.{name}={data}/kilauea_2018/{name}.csv" for name in ("streams", "eruptions")]
    scales = ["scales.window=12h", "scales.horizon=6h", "validation.test_start=2018-07-06"]
    result = cli("train", *site, *scales, "model.n_classifiers=20")
    assert result["metrics"]["brier_skill"] > 1.5 * result["metrics"]["baseline/amplitude/brier_skill"]
    assert pd.read_parquet(Path(result["forecast"]).with_name("features.parquet")).shape[1] == 1 + 2 * 735
    assert cli("promote")["promoted"]


def test_altering_the_future_changes_no_forecast_through_the_whole_command(cli):
    (streams, catalogue), (others, other_catalogue) = small_site(), small_site(seed=5)
    cut = catalogue.onsets[7].floor("2h") - pd.Timedelta("4h")
    write_site(streams, catalogue.onsets)
    first = pd.read_parquet(cli("train", *FILES, *QUICK)["forecast"])
    altered = pd.concat([streams[streams.index < cut], 50 * others[others.index >= cut][:-500]])
    write_site(altered, catalogue.between(end=cut).onsets.append(other_catalogue.between(cut).onsets))
    second = pd.read_parquet(cli("train", *FILES, *QUICK)["forecast"])
    earlier = [table[table["time"] <= cut].drop(columns="label") for table in (first, second)]
    assert len(earlier[0]) > 50 and earlier[0]["probability"].nunique() > 20
    pd.testing.assert_frame_equal(*earlier, check_exact=True)


def test_markup_in_names_stays_text_and_the_pyfunc_equals_predict(cli, tmp_path):
    streams, catalogue = small_site()
    name, column = "<script>alert(1)</script> O'Hare $x_$", '=1+1 <b>"(@%$^$'
    write_site(streams := streams.rename(columns={"mf": column}), catalogue.onsets)
    result = cli("train", *FILES, *QUICK, f"site.name={name}", "model=consensus", "validation=holdout")
    folder = Path(result["forecast"]).parent
    page = (folder / "report.html").read_text()
    assert "<script" not in page and "<b>" not in page and "&lt;script&gt;" in page
    card = (folder / "model_card.md").read_text()
    assert "&lt;script&gt;" in card and "<script" not in card
    assert "'" + column in set(pd.read_csv(folder / "tables/features.csv")["stream"])
    assert cli("models")["models"][0]["versions"][0]["model_uri"] == result["model_uri"]
    required = [path.read_text() for path in Path("mlruns").rglob("requirements.txt")]
    assert required and all("numba==" in text and "eruptcast" not in text for text in required)

    cli("predict", f"model_uri={result['model_uri']}", FILES[0], "output=forecast.parquet")
    streams.reset_index().to_parquet("input.parquet")
    code = (
        "import sys, mlflow, pandas as pd; model = mlflow.pyfunc.load_model(sys.argv[1]);"
        "model.predict(pd.read_parquet('input.parquet')).to_parquet('served.parquet');"
        "assert '/code/' in sys.modules['eruptcast'].__file__"
    )
    with running(
        [sys.executable, "-c", code, result["model_uri"]], tmp_path, MLFLOW_TRACKING_URI=result["tracking_uri"]
    ) as process:
        assert process.wait() == 0, (tmp_path / "process.log").read_text()
    pd.testing.assert_frame_equal(
        pd.read_parquet("served.parquet"), pd.read_parquet("forecast.parquet"), check_exact=True
    )


def test_a_catalogue_alone_trains_and_forecasts(cli, data):
    site = [f"site.eruptions={data}/catalogues/YNM_eruptive_periods.txt", "site.timezone=America/Denver"]
    result = cli("train", "model=renewal", *site, "scales.horizon=18h", "validation.test_start=2018-09-15")
    assert (
        result["metrics"]["auc"] == pytest.approx(result["metrics"]["baseline/renewal/auc"])
        and result["metrics"]["auc"] > 0.85
    )
    latest = cli("predict", f"model_uri={result['model_uri']}", *site, "site.end=2019-01-02", "output=p.csv")["latest"]
    assert (latest["time"], latest["status"]) == ("2019-01-02T00:00:00Z", "ok")


def test_the_feature_matrix_is_written(cli):
    result = cli("features", *SMALL_SITE, *QUICK, "output=features.parquet")
    matrix = pd.read_parquet(result["output"])
    assert (
        matrix.shape == (result["rows"], 1 + 4 * 6) and np.isfinite(matrix["mf__autocorrelation__lag_3"]).mean() > 0.9
    )


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["site.streams=absent.csv"], "absent.csv"),
        (["site.eruptions=null"], "no eruptions to learn from"),
        (["site.streams=null", "model=consensus"], "needs streams"),
        (["site.eruptions=['2000-03-20T00:00Z','2000-04-02T00:00Z']"], "Too few eruptions"),
        (["site.eruptions=['2010-03-20T00:00Z']"], "lie outside the record"),
        (["scales.window=100d"], "longer than the record"),
        (["scales.step=1s"], "whole number of rows"),
        (["validation.test_start=2030-01-01"], "No eruption follows"),
        (["model.classifier=nothing.Here"], "cannot be built"),
        *(([f"site.name={name}", *QUICK], "cannot name a model") for name in (" ", "..", "x" * 600, "a\0b")),
    ],
)
def test_bad_input_is_refused_before_a_store_is_made(cli, overrides, words):
    streams, catalogue = small_site()
    write_site(streams, catalogue.onsets)
    assert words in cli("train", *FILES, *overrides, exit_code=2)
    assert not Path("mlruns").exists()
