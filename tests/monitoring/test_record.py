"""The log and its CSV copy: stored samples of each format, which are of simulated data, and every way to lose one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast import UserError, load_forecaster
from eruptcast.monitoring.csv_copy import rows_only_in_csv, update_csv
from eruptcast.monitoring.forecast_log import open_log
from eruptcast.monitoring.log_format import FORMAT_VERSION
from tests.support.live import DAY, ISO, OUTPUT, START, STEP, recorded, status, titles

STORED = Path(__file__).parents[1] / "stored"
CSV, DATABASE = OUTPUT / "forecasts.csv", OUTPUT / "forecasts.db"
ROW = {"role": "champion", "time": "2020-01-01T00:00:00Z", "issued_at": "2020-01-01T00:01:00Z", "version": 1}
ROW |= {"status": "ok", "alert": False, "revision": 0}


@pytest.mark.parametrize("number", range(1, FORMAT_VERSION + 1))
def test_the_sample_of_each_format_opens_whole(number, tmp_path):
    sample = STORED / f"format_{number}" / "monitor"
    shutil.copy(sample / "forecasts.db", tmp_path)
    with open_log(tmp_path) as log:
        rows = pd.DataFrame(log.rows())
        assert log.state().name and log.query("PRAGMA user_version") == [(FORMAT_VERSION,)]
    expected = pd.read_csv(sample / "expected.csv").dropna(axis=1, how="all")
    assert len(expected) > 10
    pd.testing.assert_frame_equal(rows[expected.columns].dropna(axis=1), expected.dropna(axis=1), check_dtype=False)
    pd.testing.assert_series_equal(rows["probability"], expected["probability"])


def test_a_log_from_a_later_release_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "forecasts.db")) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(UserError, match="later eruptcast"), open_log(tmp_path):
        pass


@pytest.mark.parametrize("lost", [False, True])
def test_a_folder_of_format_1_carries_on_from_its_open_alert_without_its_store(live, webhook, lost):
    shutil.rmtree("mlruns")
    shutil.copytree(STORED / "format_1/monitor/in_alert", OUTPUT)
    old = pd.read_csv(CSV)
    last = pd.Timestamp(old["time"].iloc[-1])
    if lost:  # the first pass upgrades the folder
        assert live.at(last).n_added == 0
        DATABASE.unlink()
    assert live.at(last).n_added == 0
    assert (status()["state"], status()["forecast"]["horizon"]) == ("alert", "18h") and status()["drivers"]
    assert webhook.messages[0]["title"] == "geyser (simulated): ALERT"  # the one that was still owed
    live.at(last + 4 * STEP)
    assert webhook.titles == ["ALERT", *["the record was repaired"] * lost, "alert closed"]
    new, batch = pd.read_csv(CSV), live.batch(load_forecaster(next(OUTPUT.glob("models/*/model.json")).parent))
    pd.testing.assert_frame_equal(new[old.columns].head(len(old)), old, check_dtype=False)
    assert list(new["probability"][len(old) :]) == pytest.approx(list(batch["probability"][last + STEP :][:4]))


@pytest.mark.parametrize("damage", ["deleted", "emptied", "garbled", "garbled inside", "an old backup"])
def test_a_lost_log_is_rebuilt_from_the_csv_with_its_open_alert(live, webhook, damage):
    opened, _, _ = live.first_alert()
    live.at(opened - 3 * STEP)
    backup = DATABASE.read_bytes()
    live.at(opened)
    before, copy, told, whole = recorded(), CSV.read_bytes(), len(webhook.titles), DATABASE.read_bytes()
    DATABASE.unlink()
    if damage != "deleted":
        contents = {"emptied": b"", "garbled": b"?" * 5000, "an old backup": backup}
        DATABASE.write_bytes(contents.get(damage, whole[:4096] + b"?" * (len(whole) - 4096)))
    assert live.once().n_added == 0
    pd.testing.assert_frame_equal(recorded().drop(columns="more"), before.drop(columns="more"))
    assert CSV.read_bytes() == copy and len(list(OUTPUT.glob("*.damaged-*"))) == ("garbled" in damage)
    assert webhook.titles[told:] == ["the record was repaired"] and "stays open" in webhook.messages[-1]["message"]
    assert status()["alerts"][0] == {"opened": f"{opened:{ISO}}", "closed": None, "eruptions": []}
    assert titles(live.at(opened + STEP)) == []


def test_the_csv_grows_in_place_and_is_made_again_if_it_is_torn_or_lost(live):
    live.at(START)
    inode = CSV.stat().st_ino
    live.at(START + DAY)
    whole = CSV.read_bytes()
    assert CSV.stat().st_ino == inode and len(pd.read_csv(CSV)) == 13
    for content in (whole[:-30], whole + b"champion,2000-06", b""):
        CSV.write_bytes(content)
        assert live.once().events == [] and CSV.read_bytes() == whole


def test_a_csv_that_cannot_be_read_is_kept(live):
    live.at(START)
    DATABASE.unlink()
    CSV.write_text(text := CSV.read_text().replace("2000-06-10T00:00:00Z", "10/06/2000 00:00"))
    live.once()
    assert [path.read_text() for path in OUTPUT.glob("forecasts.csv.damaged-*")] == [text]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1), st.floats(0, 1))
def test_any_row_comes_back_from_the_csv_and_no_cell_is_a_formula(tmp_path_factory, text, probability):
    row, folder = ROW | {"regime": text, "probability": probability}, tmp_path_factory.mktemp("log")
    with open_log(folder / "first") as log:
        log.append([row])
        update_csv(log, folder / "copy.csv")
    with open_log(folder / "second") as log:
        assert rows_only_in_csv(log, folder / "copy.csv", []) == [row]
    assert not pd.read_csv(folder / "copy.csv", dtype=str, na_filter=False)["regime"][0].startswith(tuple("=+-@"))
