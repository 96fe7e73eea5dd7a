"""A SIMULATED geyser whose files grow as a made-up clock runs, and loopback servers for its monitor's messages."""

import json
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from functools import cache, cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest

from eruptcast import Forecaster, load_forecaster
from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.monitoring.loop import guarded_pass, open_monitor
from eruptcast.schema import compose_config
from eruptcast.tracking.packaging import log_model
from eruptcast.tracking.registry import register
from eruptcast.tracking.runs import start_run
from eruptcast.tracking.store import open_store
from tests.support.sites import CALCULATORS, SCALES, small_site
from tests.support.trained import make_champion

LIVE = ["site.streams=live.csv", "site.eruptions=eruptions.csv", "site.name=geyser", "output=monitor/live", "n_jobs=1"]
OUTPUT = Path("monitor/live")
START = pd.Timestamp("2000-06-10", tz="UTC")
"""The day after the end of the record that the `geyser` fixture was trained on."""
ROW, HOUR, STEP, DAY = (pd.Timedelta(size) for size in ("10min", "1h", "2h", "1D"))
ISO = "%Y-%m-%dT%H:%M:%SZ"


@cache
def whole_record():
    """The trained geyser's 100 days, and 40 more that have no gaps."""
    before, after = small_site(length="100d"), small_site(3, length="40d", start="2000-06-09", gap_share=0)
    return pd.concat([before[0], after[0]]), Catalogue.of(before[1].onsets.append(after[1].onsets))


@cache
def feed_lines():
    return whole_record()[0].to_csv(date_format=ISO).splitlines(keepends=True)


@cache
def other_model(name="hybrid", **changes):
    """A model of the same geyser with a 6 hour horizon. ``changes`` are keys under `site`."""
    streams, catalogue = small_site(length="100d")
    settings = ForecastSettings(
        scales=SCALES | {"horizon": "6h", "horizons": ["2d"]},
        features={"calculators": CALCULATORS},
        model={"name": name, "n_classifiers": 3},
        site=changes,
    )
    return Forecaster(settings=settings, n_jobs=1).fit(streams, catalogue)


@cache
def live_config(*overrides):
    return compose_config([*LIVE, *overrides])


@cache
def trained_batch():
    """Version 1 is the same model in every test."""
    return load_forecaster("models:/geyser/1").predict(*whole_record(), since=START)


def add_version(model):
    """Register a model as the geyser's challenger, and return its URI."""
    with open_store() as store, start_run(store, "geyser", "another model", {}) as run:
        return register(run, log_model(run, model), "geyser", "", {"kind": model.kind}).uri


def put(name, text):
    Path("next").write_text(text)
    Path("next").replace(name)


class LiveSite:
    """The geyser's files and monitor, in the working folder."""

    def __init__(self):
        self.streams, self.catalogue = whole_record()
        self.now = START

    @cached_property
    def model(self):
        return load_forecaster("models:/geyser/1")

    def batch(self, model=None):
        """What `predict` gives from the whole record, by time."""
        table = model.predict(self.streams, self.catalogue, since=START) if model else trained_batch()
        return table.set_index("time")

    def first_alert(self):
        """The times at which the first alert that comes true opens, has its eruption, and closes."""
        alert = self.batch()["alert"]
        opened = alert.index[alert & ~alert.shift(fill_value=True)]
        for start in opened:
            end = alert.index[(alert.index > start) & ~alert][0]
            if len(onsets := self.catalogue.between(start + 3 * STEP, end).onsets):
                return start, onsets[0], end
        raise AssertionError("no alert comes true")

    def write_streams(self, until):
        put("live.csv", "".join(feed_lines()[: 1 + self.streams.index.searchsorted(until - ROW, side="right")]))

    def write_catalogue(self, until, *more):
        put("eruptions.csv", "\n".join(["onset", *self.catalogue.between(end=until).onsets.strftime(ISO), *more, ""]))

    def grow(self, now):
        self.now = now
        self.write_streams(now)
        self.write_catalogue(now)

    @contextmanager
    def monitor(self, *overrides):
        """Its passes are 30 days apart unless told otherwise, so that no jump of the clock is a silence."""
        with open_monitor(live_config("monitor.every=30d", *overrides), "geyser", lambda: self.now) as one:
            yield one

    def once(self, *overrides, now=None):
        """One pass of a new monitor, over the files as they are."""
        self.now = now or self.now
        with self.monitor(*overrides) as monitor:
            return guarded_pass(monitor)

    def at(self, now, *overrides):
        """Bring the files up to a time, and make a pass then."""
        self.grow(now)
        return self.once(*overrides)


def titles(run):
    return [event.title for event in run.events]


def status(folder=OUTPUT):
    return json.loads((folder / "status.json").read_text())


def recorded(condition="status != 'stale'"):
    with closing(sqlite3.connect(OUTPUT / "forecasts.db", timeout=60)) as database:
        table = pd.read_sql(f"SELECT * FROM forecasts WHERE {condition} ORDER BY rowid", database)
    return table.assign(time=pd.to_datetime(table["time"], utc=True))


@pytest.fixture
def live(geyser, tmp_path, monkeypatch):
    """The site, with version 1 as its champion."""
    monkeypatch.chdir(tmp_path)
    make_champion()
    return LiveSite()


class Webhook(ThreadingHTTPServer):
    """Keeps the `messages` that it accepts, and counts GET requests as `beats`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Hook)
        self.messages, self.beats, self.delay_s = [], 0, 0
        self.refuses = lambda message: False
        self.address = f"127.0.0.1:{self.server_port}/hidden-token"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def titles(self):
        return [message["title"].rpartition(": ")[2] for message in self.messages]

    def handle_error(self, *_):
        """A client that has stopped waiting is no fault of the server's."""


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not (refused := self.server.refuses(message)):
            self.server.messages.append(message)
        time.sleep(self.server.delay_s)
        self.send_response(500 if refused else 200)
        self.end_headers()

    def do_GET(self):
        self.server.beats += 1
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def webhook(monkeypatch):
    """A `Webhook` that ERUPTCAST_NOTIFY names."""
    with Webhook() as server:
        monkeypatch.setenv("ERUPTCAST_NOTIFY", f"json://{server.address}")
        yield server
        server.shutdown()
