"""The command, on a simulated geyser. The parts of the monitor are tested in tests/monitoring."""

import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eruptcast.monitoring.forecast_log import open_log
from tests.support.live import DAY, ISO, LIVE, OUTPUT, ROW, START, STEP, live, recorded, status, webhook  # noqa: F401
from tests.support.processes import ERUPTCAST, running, wait_until


def once(cli, now, *more, **options):
    return cli("monitor", *LIVE, "monitor.once=true", f"monitor.now={now:{ISO}}", *more, **options)


def test_a_replay_in_pieces_gives_the_rows_of_predict(live, cli):  # noqa: F811
    live.grow(START + 9 * DAY)
    cli("predict", "model_uri=models:/geyser@champion", *LIVE[:2], "output=batch.parquet")
    for days in (1, 4, 9):
        result = once(cli, START + days * DAY, f"monitor.start={START:{ISO}}")
    batch, rows = pd.read_parquet("batch.parquet").query("time >= @START"), pd.read_csv(result["forecasts"])
    assert list(pd.to_datetime(rows["time"])) == list(batch["time"]) == list(recorded()["time"])
    np.testing.assert_allclose(rows["probability"], batch["probability"], rtol=1e-9)
    assert set(rows["horizon"]) == {"18h"} and rows["replay"].all() and rows["simulated"].all()
    assert result["latest"]["probability"] == status()["forecast"]["probability"] == recorded()["probability"].iloc[-1]
    assert not any(name.startswith("prospective/") for name in result["metrics"]["champion"])
    assert "drift/max" in result["metrics"]["champion"]
    with closing(sqlite3.connect(result["record"])) as database, pytest.raises(sqlite3.IntegrityError):
        database.execute("UPDATE forecasts SET probability = 0")


def test_a_monitor_that_is_set_up_wrongly_is_refused_and_one_that_has_worked_exits_1(live, cli):  # noqa: F811
    assert "eruptions.csv" in once(cli, START, exit_code=2)
    live.grow(START)
    once(cli, START)
    with open_log(OUTPUT):
        assert "Another monitor" in once(cli, START, exit_code=2)
    assert "holds the record of geyser" in once(cli, START, "site.name=other", exit_code=2)
    Path("live.csv").unlink()
    result = once(cli, START + ROW, exit_code=1)
    assert "cannot be used" in result["problem"] and (result["status"], result["events"]) == ("ok", [])
    result = once(cli, START + 3 * STEP, exit_code=1)
    assert (result["status"], result["latest"], result["events"][0]["kind"]) == ("stale", None, "outage")


def test_a_test_message_needs_no_model_and_says_who_took_it(cli, webhook, monkeypatch):  # noqa: F811
    assert cli("monitor", "monitor.test_message=true")["recipients"] == {"URL 1 (JSON)": "delivered"}
    assert webhook.titles == ["test message"] and not list(Path().iterdir())
    webhook.refuses = lambda message: True
    assert cli("monitor", "monitor.test_message=true", exit_code=1)["recipients"] == {"URL 1 (JSON)": "not delivered"}
    monkeypatch.delenv("ERUPTCAST_NOTIFY")
    assert "nobody to send to" in cli("monitor", "monitor.test_message=true", exit_code=2)


def test_the_loop_beats_and_announces_its_stop_and_its_restart(live, cli, webhook, tmp_path):  # noqa: F811
    live.grow(START)
    heartbeat = {"ERUPTCAST_HEARTBEAT": f"http://{webhook.address}"}
    with running([*ERUPTCAST, "monitor", *LIVE, "monitor.every=1s"], tmp_path, **heartbeat) as process:
        wait_until(lambda: webhook.beats >= 2, process)
        live.grow(START + DAY)
        wait_until(lambda: len(recorded()) == 13, process)
        process.send_signal(signal.SIGTERM)
        process.wait(120)
    assert "was stopped" in status()["problem"]
    cli("monitor", *LIVE, "monitor.once=true")
    told = [title for title in webhook.titles if "alert" not in title.lower()]
    assert told == ["no current forecast", "the monitor has stopped", "the monitor is running again"]
    assert not any(b"hidden-token" in path.read_bytes() for path in Path().rglob("*") if path.is_file())
