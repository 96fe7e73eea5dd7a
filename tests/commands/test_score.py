"""`score`, and `compare` on what it and `train` log."""

from pathlib import Path

import pandas as pd
import pytest

from tests.support.pages import assert_reads_well


def test_another_tools_forecast_is_scored_and_compared_with_a_run(cli, geyser, geyser_site, page):
    ours = pd.read_parquet(geyser["forecast"])
    blurred = {"time": ours["time"].dt.tz_localize(None), "consensus": 0.1 + ours["probability"] / 10}
    pd.DataFrame(blurred).to_csv("puia.csv", index=False)
    site = ["forecast=puia.csv", *geyser_site, "site.name=geyser", "scales.window=12h"]
    theirs = cli("score", *site, "scales.horizon=18h")
    for key in ("n_test_eruptions", "baseline/renewal/brier_skill", "baseline/amplitude/auc"):
        assert theirs["metrics"][key] == pytest.approx(geyser["metrics"][key])

    found = cli("compare", f"runs=[models:/geyser/1,{theirs['run_id']}]")
    assert found["lead"] == pytest.approx(geyser["metrics"]["brier_skill"] - theirs["metrics"]["brier_skill"])
    assert found["lead_low"] < found["lead"] < found["lead_high"] and found["simulated"]
    assert "B is score puia.csv" in found["verdict"] and Path(found["figures"]["lead"]).exists()
    for result in (geyser, theirs, found):
        assert_reads_well(page, Path(result["report"]))
        assert page.locator(".lead").inner_text() == result["verdict"] and page.locator("dt").count() > 3

    shorter = cli("score", *site, "scales.horizon=16h")
    assert "horizons differ" in cli("compare", f"runs=[{geyser['run_id']},{shorter['run_id']}]", exit_code=2)
    assert "no tested forecast" in cli("compare", f"runs=[{geyser['run_id']},{found['run_id']}]", exit_code=2)
    assert "has no run abc" in cli("compare", f"runs=[{geyser['run_id']},abc]", exit_code=2)


@pytest.mark.parametrize(
    ("forecast_zone", "streams_zone", "words"),
    [("", "-10:00", "theirs.csv has times with no zone"), ("-10:00", "", "times of the streams have no zone")],
)
def test_a_zone_is_never_guessed_where_anything_is_local(cli, forecast_zone, streams_zone, words):
    for name, column, zone in (("theirs", "probability", forecast_zone), ("streams", "rsam", streams_zone)):
        Path(f"{name}.csv").write_text(f"time,{column}\n" + "".join(f"2020-02-0{n} 10:00{zone},0.1\n" for n in "123"))
    site = ["site.streams=streams.csv", "site.eruptions=2020-02-02T00:00Z", "scales.horizon=6h"]
    assert words in cli("score", "forecast=theirs.csv", *site, exit_code=2)


def test_the_commands_say_what_they_need(cli):
    assert "forecast=FILE" in cli("score", exit_code=2) and "runs=[RUN_A,RUN_B]" in cli("compare", exit_code=2)
