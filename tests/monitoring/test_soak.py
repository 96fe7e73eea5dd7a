"""Three weeks of a simulated geyser, with every fault and with kills, against a plain statement of what must happen.

The monitor runs in a process of its own, on a made-up clock. Each fault has a stretch of passes, in a seeded order.
"""

import gc
import multiprocessing
import os
import resource
import signal
import socket
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from eruptcast.monitoring import deployed, monitor
from eruptcast.monitoring.forecast_log import ForecastLog
from eruptcast.monitoring.loop import announce_stop, guarded_pass, open_monitor
from eruptcast.monitoring.outbox import Outbox
from tests.support.live import (
    DAY,
    HOUR,
    ISO,
    OUTPUT,
    ROW,
    START,
    STEP,
    add_version,
    live_config,
    other_model,
    put,
    recorded,
    status,
)
from tests.support.services import FdsnServer, GeyserTimesServer, entry
from tests.support.trained import make_champion

SEED = 0
EVERY, STALE_AFTER = 10 * HOUR, 2 * (STEP + ROW)
# The first lot strike the default model, which reads the catalogue. The last strike its successor, which is quicker.
FAULTS = [
    ["dead logger", "torn line", "late entry", "mistyped row", "emptied catalogue", "GeyserTimes 503"],
    ["damaged challenger"],
    ["new champion"],
    [
        *("late data", "HTML for data", "station service HTML", "future row", "hung MLflow", "full disk", "lost log"),
        *("webhook down", "stop", "long silence"),
    ],
]
KILL_POINTS = {
    "before the commit": (ForecastLog, "append"),
    "before the page": (monitor, "write_status"),
    "before the messages": (Outbox, "deliver"),
    "before the CSV": (monitor, "update_csv"),
    "inside the CSV": (monitor, "update_csv"),
}


def serve(pipe, folder):
    """Make a pass at each time that is sent. A change of setup closes the monitor, and opens another."""
    os.chdir(folder)
    gc.freeze()  # as the command does, to spare searching the libraries for garbage
    now, setup, patience = None, None, deployed.STORE_WAIT_S
    time.time = lambda: now.timestamp()
    with ExitStack() as stack:
        while True:
            now, order, wanted = pipe.recv()
            if wanted != setup:
                stack.close()
                environment, overrides, _ = setup = wanted
                stack.enter_context(patch.dict(os.environ, environment))
                deployed.STORE_WAIT_S = 0.1 if "MLFLOW_TRACKING_URI" in environment else 10 * patience
                running = stack.enter_context(open_monitor(live_config(*overrides), "geyser", lambda: now))  # noqa: B023
            if order in KILL_POINTS:
                arm(order)
            resource.setrlimit(resource.RLIMIT_FSIZE, (0 if order == "full disk" else -1, -1))
            run = guarded_pass(running)
            if order == "stop":
                announce_stop(running, run, KeyboardInterrupt())
            pipe.send(run.standing.notes)


def arm(point):
    def die(*_, **__):
        if point == "inside the CSV":
            with (OUTPUT / "forecasts.csv").open("ab") as file:
                file.write(b"champion,2000-0")
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(*KILL_POINTS[point], die)


class Process:
    def __init__(self):
        self.context, self.child, self.n_restarts = multiprocessing.get_context("forkserver"), None, 0
        self.context.set_forkserver_preload([__name__, "apprise", "scipy.stats"])

    def make_pass(self, now, order, environment, overrides):
        """The notes of the pass, or None if it was killed."""
        if not self.child:
            self.pipe, theirs = self.context.Pipe()
            self.child = self.context.Process(target=serve, args=(theirs, Path.cwd()))
            self.child.start()
            theirs.close()
        self.pipe.send((now, order, (environment, overrides, self.n_restarts)))
        assert self.pipe.poll(300), "the pass hangs"
        try:
            return self.pipe.recv()
        except EOFError:
            assert self.kill() == -signal.SIGKILL
            return None

    def kill(self):
        if child := self.child:
            child.kill()
            child.join()
            self.child = None
            return child.exitcode
        return None


class Expected:
    """The rows and messages that are due, from `predict` on all the data so far and from the documented rules."""

    def __init__(self, model):
        self.model, self.version, self.rows, self.titles = model, 1, [], []
        self.alert, self.outage, self.knew = None, False, None

    def after_pass(self, now, streams, end, catalogue, doubt):
        """Returns the forecast that may be shown."""
        last = max((row["time"] for row in self.rows if not row["revision"]), default=START - STEP)
        table = self.model.predict(streams[: end - ROW], catalogue, since=min(last + STEP, end)).to_dict("records")
        for row in table:
            knew = (self.version, self.model.uses_history and tuple(catalogue.between(end=row["time"]).onsets))
            if row["time"] == row["time"].floor(STEP) and row["time"] > last:
                self.add(row | {"revision": 0}, catalogue, doubt, knew)
            elif row is table[-1] and knew != self.knew and now - end <= STALE_AFTER:
                self.add(row | {"revision": self.rows[-1]["revision"] + 1}, catalogue, doubt, knew)
        working = now - end <= STALE_AFTER and self.rows[-1]["status"] in ("ok", "degraded")
        if working == self.outage:
            self.outage = not working
            self.titles.append("forecasts have resumed" if working else "no current forecast")
        return self.rows[-1] if working else None

    def add(self, row, catalogue, doubt, knew):
        lacks = (row.get("reason") if row["status"] == "degraded" else None, doubt)
        row |= {"version": self.version, "status": "degraded" if doubt and row["status"] == "ok" else row["status"]}
        self.rows, self.knew = [*self.rows, row], knew
        if row["alert"]:
            self.titles += ["ALERT"] * (not self.alert)
            self.alert = (row["time"], self.alert[1] if self.alert and any(lacks) else lacks)
        elif self.alert and row["status"] in ("ok", "degraded"):
            came_true = len(catalogue.between(self.alert[0], row["time"]))
            if row["status"] == "ok" or came_true or lacks == self.alert[1]:
                self.alert = None
                self.titles.append("alert closed")


def schedule(onsets):
    """Each pass's time, its fault, and its place in that fault's stretch of four. A sound pass follows each stretch."""
    rng, now, passes = np.random.default_rng(SEED), START, [(START, None, 4)]
    waiting = [str(fault) for lot in FAULTS for fault in rng.permutation(lot)]
    while waiting or now < START + 21 * DAY:
        gaps = list(rng.integers(12, 60, 5) * ROW)
        erupts = ((onsets > now) & (onsets < now + sum(gaps[:4], 0 * ROW))).any()
        possible = [fault for fault in waiting if fault != "late entry"]
        fault = "late entry" if erupts and "late entry" in waiting else next(iter(possible), None)
        waiting = [other for other in waiting if other != fault]
        if fault in ("late entry", "new champion"):  # no regular forecast is due when the change comes
            gaps[4 if fault == "late entry" else 0] = 0 * ROW
        if fault == "long silence":
            gaps[0] = 4 * EVERY
        for place, gap in enumerate(gaps):
            now += gap
            passes.append((now, fault if place < 4 else None, place))
    return passes


def test_weeks_of_faults_and_kills_lose_no_row_mislead_nobody_and_send_exactly_the_expected_messages(live, webhook):
    streams, truth, expected, process = live.streams.copy(), live.catalogue, Expected(live.model), Process()
    end, known, told, kills = START, truth, expected.titles, list(KILL_POINTS)
    lines = dict(zip(streams.index, streams.to_csv(date_format=ISO, header=False).splitlines(True), strict=True))
    with ExitStack() as stack:
        stack.callback(process.kill)
        times = stack.enter_context(GeyserTimesServer())
        station = stack.enter_context(FdsnServer())
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        for number, (now, fault, place) in enumerate(schedule(truth.onsets)):
            first, order, doubt, noted, n_told = place == 0, None, None, None, len(told)
            environment = {name: os.environ[name] for name in ("ERUPTCAST_NOTIFY", "ERUPTCAST_CACHE")}
            overrides = [f"monitor.every={EVERY // HOUR}h"]

            if fault == "dead logger" or (fault == "torn line" and first):
                lost = streams[end : now - ROW].index[: None if fault == "dead logger" else 1]
                streams.loc[lost] = np.nan
                lines |= dict.fromkeys(lost, "" if fault == "dead logger" else "2000-0\0\0,61.2,3\n")
            if fault not in ("dead logger", "late data", "HTML for data", "station service HTML"):
                end = now
            put("live.csv", "time,rsam,mf,hf,dsar\n" + "".join(list(lines.values())[: len(streams[: end - ROW])]))
            if fault == "HTML for data":
                put("live.csv", "<html><body><h1>Down for maintenance</h1></body></html>\n")

            frozen = fault in ("late entry", "emptied catalogue") or (fault == "GeyserTimes 503" and not first)
            known = known if frozen else truth.between(end=now)
            rows = list(known.onsets.strftime(ISO))
            rows = {"emptied catalogue": [], "mistyped row": [rows[0], "2000-06-3x 1O:00", *rows[1:]]}.get(fault, rows)
            put("eruptions.csv", "\n".join(["onset", *rows, *["2090-01-01T00:00:00Z"] * (fault == "future row"), ""]))

            match fault:
                case "torn line":
                    noted = "live.csv"
                case "HTML for data":
                    noted = None if now - end > STALE_AFTER else "cannot be used"
                case "station service HTML":
                    station.faults, noted = ["html"] * 20, None if now - end > STALE_AFTER else "cannot be used"
                    overrides += ["site.streams=null", "site.channel=XX.SIM", f"site.fdsn.service={station.url}"]
                case "mistyped row" | "emptied catalogue" | "future row":
                    doubt = None if fault == "future row" else fault
                    noted = {"mistyped row": "2000-06-3x", "emptied catalogue": "vanished", "future row": "2090"}[fault]
                case "GeyserTimes 503":
                    times.entries = [entry(str(onset)) for onset in known.onsets.strftime(ISO)]
                    times.faults, doubt, noted = ([], None, None) if first else ([503], fault, "503")
                    service = f"site.geysertimes={{geyser:Steamboat,service:'{times.url}',since:'2000-01-01'}}"
                    overrides = [*overrides, "site.eruptions=null", service]
                case "damaged challenger":
                    if first:
                        before = set(Path("mlruns").rglob("model.json"))
                        add_version(other_model("consensus"))
                        (manifest,) = set(Path("mlruns").rglob("model.json")) - before
                        whole = manifest.read_text()
                    manifest.write_text(whole[: 200 if place < 3 else None])
                    noted = "Version 2 is damaged" if place < 3 else None
                case "new champion" if first:
                    make_champion("models:/geyser/2")
                    expected.model, expected.version = other_model("consensus"), 2
                case "hung MLflow":
                    environment["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
                    noted = "has not answered"
                case "full disk" if place:
                    order, noted = fault, "cannot be written"
                case "lost log" if first:
                    process.n_restarts += 1
                    (OUTPUT / "forecasts.db").unlink()
                    told.append("the record was repaired")
                case "stop" if place < 2:
                    order = "stop" if first else None
                    told += ["the monitor is running again"] * place
                case "long silence" if first:
                    process.n_restarts += 1
                    told.append("the monitor is running again")
            webhook.refuses = lambda message, down=fault == "webhook down": down

            current = expected.after_pass(now, streams, end, known, doubt)
            catalogue_fault = fault in ("mistyped row", "emptied catalogue", "future row") and first
            told += ["check the catalogue"] * (catalogue_fault or (fault == "GeyserTimes 503" and place == 2))
            told += ["the record cannot be written"] * (order == "full disk" and place == 1)
            told += ["the monitor has stopped"] * (order == "stop")

            if kills and not order and len(told) > n_told and number > 12 * (len(KILL_POINTS) - len(kills)):
                assert process.make_pass(now, kills.pop(), environment, overrides) is None
            notes, shown = process.make_pass(now, order, environment, overrides), status()
            where = f"{now}, {fault}, {place}: {notes}"
            assert not noted or any(noted in note for note in notes), where
            assert fault == "webhook down" or webhook.titles == told, where
            if order == "full disk":  # the page that was left goes out of date, as a dead monitor's does
                assert pd.Timestamp(shown["expires_at"]) <= pd.Timestamp(shown["checked_at"]) + 3.1 * EVERY, where
            elif order == "stop" or not current:
                assert (shown["state"], shown["forecast"]) == ("no_forecast", None), where
                assert bool(shown["alert_since"]) == bool(expected.alert), where
            else:
                row = shown["forecast"]
                assert (row["time"], row["version"]) == (f"{current['time']:{ISO}}", expected.version), where
                assert row["probability"] == pytest.approx(current["probability"], rel=1e-9), where
                assert row["horizon"] == {1: "18h", 2: "6h"}[expected.version], where
                assert shown["state"] == ("alert" if expected.alert else "no_alert"), where
                assert now <= pd.Timestamp(shown["expires_at"]) <= end + STALE_AFTER, where
            if order == "stop":
                process.n_restarts += 1

    rows, columns = recorded("status != 'stale' AND role = 'champion'"), ["time", "revision", "version", "status"]
    due = pd.DataFrame(expected.rows)
    assert rows[columns].to_dict("records") == due[columns].to_dict("records")
    np.testing.assert_allclose(rows["probability"], due["probability"], rtol=1e-9)
    assert list(rows.query("revision == 0")["time"]) == list(pd.date_range(START, now, freq=STEP))
    copy, everything = pd.read_csv(OUTPUT / "forecasts.csv"), recorded("1")
    assert list(pd.to_datetime(copy["time"])) == list(everything["time"])
    np.testing.assert_allclose(copy["probability"], everything["probability"], rtol=1e-12)
    assert {"ALERT", "alert closed", "no current forecast", "forecasts have resumed"} < set(told)
    assert (
        station.requests
        and set(due.query("revision > 0")["version"]) == {1, 2}
        and (everything["role"] == "challenger").any()
        and not kills
    )
