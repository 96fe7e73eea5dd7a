from pathlib import Path

import pandas as pd
import pytest
import yaml

from eruptcast.data.io.output import write_table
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


@pytest.mark.parametrize(
    ("seeds", "override", "words"),
    [([0, 1, 1], "seed=0", "list the same eruptions"), ([0, 1, 2], "features.regimes=true", "takes no regimes")],
)
def test_a_pool_that_cannot_work_is_refused(cli, seeds, override, words):
    assert words in cli("transfer", *own_pool(seeds), override, exit_code=2)
    assert not Path("mlruns").exists()
