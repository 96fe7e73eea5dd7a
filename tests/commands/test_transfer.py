from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
import yaml
from mlflow import MlflowClient

from eruptcast import load_forecaster
from eruptcast.data.io.output import write_table
from tests.support.pages import assert_reads_well
from tests.support.sites import POOL, small_site


def test_a_pooled_model_is_registered_and_runs_at_st_helens(cli, data):
    result = cli("transfer", *POOL)
    assert result["simulated"] and "retrospective" in result["verdict"]
    assert pd.read_parquet(result["forecast"])["site"].nunique() == 6
    assert "SIMULATED DATA" in Path(result["report"]).read_text()
    assert any("retrospective" in x for x in cli("promote", f"model_uri={result['model_uri']}", exit_code=1)["reasons"])

    site = f"site.streams={data}/st_helens_2004/SHW_seismic_data.csv", "site.start=2004-05-26"
    bound = cli("transfer", f"model_uri={result['model_uri']}", *site, "site.name=st-helens")
    for name, uri in (("pooled", result["model_uri"]), ("bound", bound["model_uri"])):
        cli("predict", f"model_uri={uri}", *site, f"output={name}.parquet")
    table = pd.read_parquet("pooled.parquet")
    assert (table["status"] == "ok").sum() > 1000 and table["simulated"].all()
    assert set(table["calibration"]) == {"not calibrated for this site"}
    pd.testing.assert_frame_equal(pd.read_parquet("bound.parquet"), table)


def test_the_report_agrees_with_itself_and_only_the_whole_test_has_plain_metrics(cli, page):
    result = cli("transfer", *POOL, "transfer.studies=[pools,tailored]", "transfer.simulation.shared=1")
    assert_reads_well(page, result["report"])
    assert "ooling helps: the mean AUC at a withheld volcano is" in page.locator(".lead").inner_text()
    tables = pd.read_html(StringIO(page.content()))
    pools, volcanoes, records = tables[0], tables[1], tables[-1]
    assert not any("_" in name for table in tables for name in table.columns)
    assert volcanoes["Test eruptions"].tolist() == records["Test eruptions"].tolist()
    eruptions = next(table for table in tables if "Outcome" in table)
    assert volcanoes["Test eruptions"].sum() == pools["Test eruptions"][0] == len(eruptions)

    scores = pd.read_csv(result["table"])
    few = scores["n_test_eruptions"] < 5
    assert few.any() and scores.filter(regex="_(low|high)$")[few].isna().all(axis=None)
    assert result["metrics"]["auc_low"] < result["metrics"]["auc"] < result["metrics"]["auc_high"]
    best = scores[scores["forecast"].str.startswith("pool/")].groupby("site")["auc"].max()
    assert volcanoes["Best pool"].str[:5].tolist() == best.map("{:.3f}".format).tolist()

    runs = MlflowClient(result["tracking_uri"]).search_runs([result["experiment_id"]])
    assert [run.info.run_id for run in runs if "auc" in run.data.metrics] == [result["run_id"]]
    assert sum("fold/auc" in run.data.metrics for run in runs) == 6
    assert len({key for run in runs for key in run.data.metrics}) < 35


def own_pool(seeds):
    sites = {}
    for name, seed in zip("abc", seeds, strict=True):
        streams, catalogue = small_site(seed)
        write_table(streams, f"{name}.csv")
        write_table(pd.DataFrame({"onset": catalogue.onsets}), f"{name}_eruptions.csv")
        sites[name] = {"streams": f"{name}.csv", "eruptions": f"{name}_eruptions.csv", "tags": ["geysers"]}
    Path("pool").mkdir()
    Path("pool/config.yaml").write_text(yaml.safe_dump({"transfer": {"sites": sites, "pool": "geysers"}}))
    return *POOL, "--config-dir", "pool"


def test_a_pool_of_the_users_own_files(cli):
    result = cli("transfer", *own_pool([0, 1, 2]), "transfer.studies=[tailored]")
    assert result["metrics"]["auc"] > 0.7 and result["metrics"]["p_value"] < 0.05
    assert set(pd.read_csv(result["table"])["site"]) == set("abc")

    site = "site.streams=a.csv", "site.eruptions=a_eruptions.csv", "site.name=new", "site.delay=20min"
    bound = cli("transfer", f"model_uri={result['model_uri']}", *site)
    model = load_forecaster(bound["model_uri"])
    assert bound["model_uri"] == "models:/new/1" and bound["calibration"].startswith("partly calibrated")
    assert (model.about["site"], model.conditions.delay) == ("new", pd.Timedelta("20min"))


@pytest.mark.parametrize(
    ("seeds", "override", "words"),
    [([0, 1, 1], "seed=0", "list the same eruptions"), ([0, 1, 2], "features.regimes=true", "takes no regimes")],
)
def test_a_pool_that_cannot_work_is_refused(cli, seeds, override, words):
    assert words in cli("transfer", *own_pool(seeds), override, exit_code=2)
    assert not Path("mlruns").exists()
