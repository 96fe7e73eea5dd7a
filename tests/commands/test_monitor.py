import json
import sqlite3
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eruptcast.monitoring.forecast_log import open_ledger
from tests.commands.test_promote import another_version
from tests.support.processes import ERUPTCAST, running, wait_until

LIVE = ["site.streams=live.csv", "site.eruptions=eruptions.csv", "site.name=kilauea", "output=live"]


@pytest.fixture
def feed(kilauea, cli, data):
    """Promote the model, and return a function that writes the record as it stood at a time."""
    cli("promote")

    def grow(until):
        for target, name in (("eruptions.csv", "eruptions"), ("live.csv", "streams")):
            table = pd.read_csv(data / f"kilauea_2018/{name}.csv")
            table[pd.to_datetime(table.iloc[:, 0], utc=True) < pd.Timestamp(until)].to_csv("next", index=False)
            Path("next").replace(target)

    return grow


@pytest.fixture
def webhook(monkeypatch):
    """The titles that a loopback webhook has accepted. It refuses all while its `down` is set."""

    class Received(list):
        down = False

    received = Received()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.extend([] if received.down else [message["title"].partition(": ")[2]])
            self.send_response(500 if received.down else 200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("ERUPTCAST_NOTIFY", f"json://127.0.0.1:{server.server_port}/hidden-token")
        yield received
        server.shutdown()


def recorded():
    with closing(sqlite3.connect("live/forecasts.db", timeout=60)) as database:
        return pd.read_sql("SELECT * FROM forecasts WHERE status != 'stale'", database)


def once(cli, now, *more, **options):
    return cli("monitor", *LIVE, "monitor.once=true", f"monitor.now={now}", *more, **options)


def test_piece_by_piece_with_kills_gives_exactly_the_batch_forecasts(feed, cli, kilauea_site, tmp_path):
    cli("predict", "model_uri=models:/kilauea@champion", *kilauea_site, "output=batch.parquet")
    ends = pd.date_range("2018-06-05 03:20Z", "2018-08-01 17:40Z", periods=9).floor("10min")
    rng = np.random.default_rng(0)
    loop = [*ERUPTCAST, "monitor", *LIVE, "monitor.every=1s", "monitor.start=2018-06-01"]
    for first, second, third in zip(ends[::3], ends[1::3], ends[2::3], strict=True):
        feed(first)
        with running(loop, tmp_path) as process:
            for end, following in ((first, second), (second, third)):
                last = f"{end.floor('h'):%Y-%m-%dT%H:%M:%SZ}"
                wait_until(lambda: Path("live/status.html").exists() and last in set(recorded()["time"]), process)  # noqa: B023
                feed(following)
            time.sleep(rng.uniform(0, 2))
    result = cli("monitor", *LIVE, "monitor.once=true")
    assert result["status"] == "stale" and "NO CURRENT FORECAST" in Path("live/status.html").read_text()
    batch, live = pd.read_parquet("batch.parquet"), recorded()
    batch = batch[batch["time"].between(pd.Timestamp("2018-06-01", tz="UTC"), ends[-1])]
    assert list(pd.to_datetime(live["time"])) == list(batch["time"])
    np.testing.assert_array_equal(live["probability"], batch["probability"])
    with closing(sqlite3.connect("live/forecasts.db")) as database, pytest.raises(sqlite3.IntegrityError):
        database.execute("UPDATE forecasts SET probability = 0")


def test_alerts_and_outages_go_out_once_each(feed, cli, webhook):
    def at(now, data_until=None):
        feed(data_until or now)
        before = len(webhook)
        once(cli, now)
        return webhook[before:]

    assert at("2018-07-20T05:00Z") == []
    assert at("2018-07-21T18:00Z") == ["ALERT"] and at("2018-07-21T18:00Z") == []
    assert "ALERT." in Path("live/status.html").read_text()
    assert at("2018-07-22T01:00Z", data_until="2018-07-21T18:00Z") == ["no current forecast"]
    assert "which stays open" in Path("live/status.html").read_text()
    webhook.down = True
    assert at("2018-07-22T12:00Z") == []
    webhook.down = False
    assert at("2018-07-22T12:00Z") == ["alert closed", "data is current again"] and at("2018-07-22T12:00Z") == []
    assert not any(b"hidden-token" in path.read_bytes() for path in Path().rglob("*") if path.is_file())


def test_it_shadows_the_challenger_follows_the_champion_and_outlives_the_store(feed, cli, tmp_path):
    feed("2018-07-20T09:00Z")
    once(cli, "2018-07-20T05:00Z")
    another_version()
    once(cli, "2018-07-20T06:00Z")
    cli("promote")
    assert "drift/max" in once(cli, "2018-07-20T07:00Z")["metrics"]["champion"]
    Path("mlruns").rename("gone")
    assert once(cli, "2018-07-20T08:00Z")["status"] == "ok"
    rows = [(row.role, row.time[11:13], row.version) for row in recorded().itertuples()]
    assert rows == [
        ("champion", "05", 1),
        ("champion", "06", 1),
        ("challenger", "06", 2),
        *[("champion", h, 2) for h in ("07", "08")],
    ]
    assert "registry could not be followed" in Path("live/status.html").read_text()
    with open_ledger(tmp_path / "live"):
        assert "Another monitor" in once(cli, "2018-07-20T09:00Z", exit_code=2)


def test_a_half_written_line_or_a_broken_file_gives_no_forecast(feed, cli):
    feed("2018-07-20T05:00Z")
    once(cli, "2018-07-20T05:00Z")
    feed("2018-07-20T06:00Z")
    Path("live.csv").write_text(Path("live.csv").read_text()[:-2])
    assert once(cli, "2018-07-20T06:00Z")["new_rows"] == 0
    Path("live.csv").unlink()
    assert "cannot be used" in once(cli, "2018-07-20T06:05Z", exit_code=1)["problem"]
