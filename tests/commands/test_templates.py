from pathlib import Path

import pandas as pd
from mlflow import MlflowClient

from eruptcast.config.simulation import SimulationSettings
from eruptcast.data.io.output import write_table
from eruptcast.data.sources.simulation import simulate_site
from tests.support.pages import assert_reads_well

QUICK = ("features.calculators=minimal", "templates.n_shifts=3", "n_jobs=1")


def test_kilauea_2018_is_searched_and_logged(cli, data):
    site = data / "kilauea_2018"
    files = (f"site.streams={site}/streams.csv", f"site.eruptions={site}/eruptions.csv")
    result = cli("templates", *files, "scales.window=12h", "validation.test_start=2018-07-06", *QUICK)
    table, folder = pd.read_parquet(result["table"]), Path(result["table"]).parent
    assert (len(table), table["significant"].sum()) == (result["n_tested"], result["n_significant"])
    assert result["n_significant"] > 0
    assert len(result["n_significant_shifted"]) == 3
    assert sorted(set(table["length_hours"])) == [1.5, 3, 6, 12, 18, 24, 48]
    assert table["eruption"].max() < pd.Timestamp("2018-07-06", tz="UTC")
    assert pd.read_csv(folder / "tables/by_length.csv")["best"].sum() == table["best"].sum()
    assert {"counts", "families", "shifted_catalogues", "template_1"} <= {path.stem for path in folder.glob("*/*.png")}
    run = MlflowClient(result["tracking_uri"]).get_run(result["run_id"])
    assert (run.info.status, run.data.metrics) == ("FINISHED", result["metrics"])
    assert run.data.params["templates.n_shifts"] == "3"


def test_the_report_names_the_precursor_and_reads_well(cli, page):
    site = ("length=100d", "interval=10min", "mean_repose=3d", "precursor_strength=2", "precursor_share=1")
    features = "features.calculators={median:null,autocorrelation:[{lag:1},{lag:3},{lag:4}]}"
    result = cli("templates", *(f"site.simulation.{x}" for x in site), *QUICK, features, "scales.window=6h")
    assert_reads_well(page, result["report"])
    assert page.locator(".lead").inner_text().startswith("A precursor is confirmed: the course of MF autocorrelation")
    assert {"Template", "Confirmed", "Onset"} <= set(page.locator("dt").all_inner_texts())
    name = MlflowClient(result["tracking_uri"]).get_run(result["run_id"]).info.run_name
    assert name.startswith("templates, window=6h, ") and "step" not in name


def test_a_simulated_site_with_no_precursor_says_so(cli):
    site = ("length=80d", "interval=10min", "mean_repose=4d", "precursor_strength=0")
    result = cli("templates", *(f"site.simulation.{setting}" for setting in site), *QUICK)
    assert (result["n_confirmed"], result["recommended_horizon"], result["simulated"]) == (0, None, True)
    assert pd.read_parquet(result["table"])["simulated"].all()
    assert "No template is confirmed." in Path(result["report"]).read_text()


def test_streams_that_never_change_give_an_empty_table(cli, tmp_path):
    streams, catalogue = simulate_site(SimulationSettings(length="60d", interval="30min", mean_repose="4d"), 0)
    write_table(streams[["rsam"]], tmp_path / "streams.csv")
    write_table(pd.DataFrame({"onset": catalogue.onsets}), tmp_path / "eruptions.csv")
    result = cli(
        "templates", "site.streams=streams.csv", "site.eruptions=eruptions.csv", "features.calculators={length:null}"
    )
    assert (result["n_tested"], result["n_significant"], result["best_stream"]) == (0, 0, None)
    assert pd.read_parquet(result["table"]).empty


def test_a_catalogue_alone_is_refused_before_a_run_is_opened(cli, tmp_path):
    (tmp_path / "eruptions.csv").write_text("onset\n2020-01-01T00:00Z\n2020-02-01T00:00Z\n")
    assert "site.streams" in cli("templates", "site.eruptions=eruptions.csv", exit_code=2)
    assert not (tmp_path / "mlruns").exists()
