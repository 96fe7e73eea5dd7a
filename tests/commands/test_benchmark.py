from pathlib import Path

import pandas as pd
import pytest

from eruptcast.data.io.output import write_table
from eruptcast.evaluation.suite import SiteResult, suite_metrics, suite_verdict
from tests.support.forecasts import reposes
from tests.support.pages import assert_reads_well
from tests.support.team import dask_cluster

SUITE = """site.name,site.eruptions,scales.horizon
first,first.csv,6h
lost,nowhere.csv,6h
second,second.csv,12h
"""


@pytest.fixture
def suite(tmp_path):
    """Two made-up catalogues, and a site whose file is missing."""
    for seed, name in enumerate(["first", "second"]):
        write_table(pd.DataFrame({"onset": reposes(16, seed).onsets}), tmp_path / "sites" / f"{name}.csv")
    (file := tmp_path / "sites" / "suite.csv").write_text(SUITE)
    return file


def test_a_suite_gives_what_train_gives_and_goes_on_past_a_failure(cli, suite, page):
    found = cli("benchmark", f"suite={suite}", "model=renewal", "n_jobs=1")
    first, lost, second = found["sites"]
    assert (lost["name"], lost["metrics"]) == ("lost", {}) and "nowhere.csv" in lost["error"]
    trained = cli("train", "site.eruptions=sites/second.csv", "scales.horizon=12h", "model=renewal", "n_jobs=1")
    assert second["metrics"] == pytest.approx(trained["metrics"])
    mean = (first["metrics"]["brier_skill"] + second["metrics"]["brier_skill"]) / 2
    assert found["metrics"]["mean/brier_skill"] == pytest.approx(mean) and "brier_skill" not in found["metrics"]
    assert "1 site could not be tested: lost." in found["verdict"] and list(found["figures"]) == ["sites"]
    assert list(pd.read_csv(found["table"])["site"]) == ["first", "lost", "second"]
    assert_reads_well(page, Path(found["report"]))


def test_sites_give_the_same_results_in_turn_side_by_side_and_on_a_cluster(cli, suite, tmp_path):
    def sites(*more):
        return cli("benchmark", f"suite={suite}", "model=renewal", *more)["sites"]

    with dask_cluster(tmp_path, 1) as (client, *_):
        assert sites("n_jobs=1") == sites("n_jobs=2") == sites(f"cluster.scheduler={client.scheduler.address}")
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) >= 3


def test_a_suite_in_which_nothing_works_is_refused(cli, suite):
    suite.write_text(SUITE.replace("scales.horizon", "scales.horizen"))
    assert "Did you mean scales.horizon?" in cli("benchmark", f"suite={suite}", exit_code=2)
    assert "suite=FILE" in cli("benchmark", exit_code=2)


def test_a_leaking_site_is_named_first_and_lifts_no_mean():
    def site(name, skill, coverage, reposes, **more):
        metrics = {"brier_skill": skill, "baseline/renewal/brier_skill": 0.2, "n_timed_onsets": reposes}
        return SiteResult(name, metrics | {"onset_coverage_90_first": coverage}, **more)

    results = [site("a", 0.3, 1, 10), site("b", -0.1, 0.8, 30), site("c", 0.99, 1, 99, warnings={"leak": "Early."})]
    metrics, verdict = suite_metrics(results), suite_verdict(results)
    assert (metrics["mean/brier_skill"], metrics["pooled/onset_coverage_90_first"]) == pytest.approx((0.1, 0.85))
    assert verdict.startswith("The data leaks the future at c") and "at 1, and worse than climatology at b." in verdict


def test_warnings_and_a_rerun_name_the_site_whose_data_has_changed(cli, suite, caplog):
    run_id = cli("benchmark", f"suite={suite}", "model=climatology", "n_jobs=1")["run_id"]
    (suite.parent / "second.csv").write_text((suite.parent / "first.csv").read_text())
    found = cli("reproduce", f"run_id={run_id}", "n_jobs=1")
    assert found["data_changed"] and "the digest differs for second/eruptions." in found["verdict"]
    assert {line.partition(": ")[0] for line in caplog.messages if "second.csv" in line} == {"second"}
