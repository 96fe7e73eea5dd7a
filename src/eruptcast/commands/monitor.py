"""`monitor`: follow a growing record, and issue, record and announce its forecasts."""

import logging
import time
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.data.grid import format_time, infer_interval
from eruptcast.data.io.output import write_table
from eruptcast.data.record import Record
from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.forecasting.feed import read_growing_feed
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.forecasting.kinds import Model
from eruptcast.monitoring.deployed import Deployed, Deployment
from eruptcast.monitoring.events import Event, Watch, age_words
from eruptcast.monitoring.forecast_log import STALE, Ledger, open_ledger
from eruptcast.monitoring.notify import deliver, find_targets
from eruptcast.monitoring.page import Status, render_status
from eruptcast.monitoring.prospective import log_outcomes
from eruptcast.monitoring.settings import MonitorConfig
from eruptcast.reporting.pages import cell
from eruptcast.result import Result
from eruptcast.tracking.naming import chosen_model, named_model
from eruptcast.tracking.registry import CHALLENGER, CHAMPION
from eruptcast.tracking.store import open_store

log = logging.getLogger(__name__)


def run(config: MonitorConfig) -> Result:
    if not (name := named_model(config)):
        with open_store(create=False) as store:
            name = chosen_model(store, config)
    folder = (config.output or Path("monitor", name)).expanduser()
    targets = find_targets(config.monitor.notify_file)
    deployment = Deployment(config.model_uri or f"models:/{name}@{CHAMPION}", config.monitor.shadow, folder / "models")
    with open_ledger(folder) as ledger:
        if (held := ledger.state().get("name", name)) != name:
            raise UserError(f"{folder} holds the record of {held}, not of {name}. Choose another output.")
        monitor = Monitor(config, name, folder, ledger, deployment, targets)
        while True:
            result = monitor.one_pass()
            if config.monitor.once:
                return result
            if result.data["new_rows"]:
                log.info(result.shown[0])
            time.sleep(config.monitor.every.total_seconds())


@dataclass(frozen=True, eq=False)
class Reading:
    """One model's view of the record in one pass."""

    record: Record | None
    rows: list[dict[Any, Any]]
    data_age: timedelta | None
    stale_after: timedelta
    problem: str | None


@dataclass(frozen=True, eq=False)
class Monitor:
    config: MonitorConfig
    name: str
    folder: Path
    ledger: Ledger
    deployment: Deployment
    targets: dict[str, Any]

    def one_pass(self) -> Result:
        """Forecast, record, announce, and only then do what can wait."""
        now, state = pd.Timestamp(self.config.monitor.now or pd.Timestamp.now("UTC")).floor("s"), self.ledger.state()
        notes = list(filter(None, [self.deployment.refresh(state.get("roles", {}))]))
        readings = {role: self._read(role, deployed, now) for role, deployed in self.deployment.roles.items()}
        reading, watch = readings[CHAMPION], Watch(**state.get("watch", {}))
        if reading.record is None and not state:  # a monitor that has never worked is set up wrongly
            raise UserError(reading.problem)
        events = self._events(watch, reading, now, first="watch" not in state)
        rows = [row for one in readings.values() for row in one.rows]
        after = {"name": self.name, "watch": vars(watch), "roles": self.deployment.as_state()}
        added = self.ledger.append(rows, events, list(self.targets), after)
        if waiting := deliver(self.ledger, self.targets):
            notes.append(f"{waiting} messages have not been delivered yet.")
        if (shadow := readings.get(CHALLENGER)) and shadow.record is None:
            notes.append(f"The challenger cannot run. {shadow.problem}")

        issued = self.ledger.forecasts()
        status = self._status(reading, issued[issued["status"] != STALE], watch, now, notes)
        with replacing(self.folder / "status.html") as page:
            page.write_text(render_status(status), encoding="utf-8")
        write_table(issued, self.folder / "forecasts.csv")
        metrics = self._log_outcomes(readings, issued, now, notes)
        for note in notes:
            log.warning(note)
        return self._result(status, added, events, metrics, failed=reading.record is None)

    def _read(self, role: str, deployed: Deployed, now: pd.Timestamp) -> Reading:
        model, settings = deployed.model, self.config.monitor
        record, rows, age, problem = None, [], None, None
        stale_after = settings.stale_after or 2 * model.step
        try:
            feed = read_growing_feed(model, self.config, now)
            assert feed.streams is not None
            interval = infer_interval(feed.streams.index)
            end, stale_after = feed.streams.index[-1] + interval, settings.stale_after or stale_after + 2 * interval
            rows = self._forecast(model, feed, min(end, now))
            record, age = feed, max(now - end, timedelta(0))
            if age > stale_after:
                problem = f"The data is stale: it ends at {format_time(end)} UTC, {age_words(age)} ago."
        except (UserError, OSError) as error:
            problem = f"The record cannot be used. {error}"
        if problem:
            rows.append({"time": now.floor(model.step), "status": STALE, "alert": False})
        stamps = {"role": role, "issued_at": now, "version": deployed.version, "replay": settings.now is not None}
        stamps["data_age_s"] = None if age is None else age.total_seconds()
        return Reading(record, [row | stamps for row in rows], age, stale_after, problem)

    def _forecast(self, model: Model, feed: Record, end: pd.Timestamp) -> list[dict[Any, Any]]:
        """The rows of the issue grid that are not in the ledger yet. A challenger starts with the champion's."""
        last, latest = self.ledger.last_time(CHAMPION), end.floor(model.step)
        since = last + timedelta(seconds=1) if last else pd.Timestamp(self.config.monitor.start or latest)
        if since > latest:
            return []
        table = model.predict(feed.streams, feed.catalogue, since=since)
        table = table[table["time"].between(since, end) & (table["time"] == table["time"].dt.floor(model.step))]
        if isinstance(model, Forecaster):
            table = table.assign(base_rate=model.fitted.predictor.parameters.base_rate)
        return table.assign(simulated=True).to_dict("records") if feed.simulated else table.to_dict("records")

    def _events(self, watch: Watch, reading: Reading, now: pd.Timestamp, *, first: bool) -> list[Event]:
        """A new record announces where it stands, and not the past that it has filled in."""
        model = self.deployment.roles[CHAMPION].model
        site = self.name + " (simulated)" * model.about.get("simulated", False)
        site += " (replay)" * (self.config.monitor.now is not None)
        rows = [row for row in reading.rows if row["status"] != STALE][-1 if first else 0 :]
        events = [event for row in rows for event in watch.see(row, site, _context(model), reading.stale_after)]
        return [*events, *watch.see_feed(reading.problem, site, now)]

    def _status(
        self, reading: Reading, issued: pd.DataFrame, watch: Watch, now: pd.Timestamp, notes: list[str]
    ) -> Status:
        model, settings = self.deployment.roles[CHAMPION].model, self.config.monitor
        record, drivers = reading.record or Record(self.name, None, None, model.about.get("simulated", False)), None
        if not reading.problem and not watch.unusable and hasattr(model, "explain"):
            drivers = model.explain(record.streams, record.catalogue)
        return Status(
            record=replace(record, name=self.name),
            now=now,
            replay=settings.now is not None,
            valid_for=max(reading.stale_after, 3 * settings.every),
            step=model.step,
            problem=reading.problem,
            data_age=reading.data_age,
            champion=issued[issued["role"] == CHAMPION],
            challenger=issued[issued["role"] == CHALLENGER],
            context=_context(model),
            alert_open=watch.alert,
            drivers=drivers,
            events=self.ledger.events(10),
            notes=notes,
        )

    def _log_outcomes(
        self, readings: dict[str, Reading], issued: pd.DataFrame, now: pd.Timestamp, notes: list[str]
    ) -> dict[str, dict[str, float]]:
        metrics = {}
        for role, reading in readings.items():
            deployed = self.deployment.roles[role]
            own = issued[(issued["version"] == deployed.version) & (issued["status"] != STALE)]
            if reading.record is not None and any(row["status"] != STALE for row in reading.rows):
                try:
                    metrics[role] = log_outcomes(self.ledger, deployed, reading.record, own, now, reading.stale_after)
                except (UserError, OSError) as error:
                    notes.append(f"Skill and drift were not logged. {error}")
        return metrics

    def _result(self, status: Status, added: int, events: list[Event], metrics: Any, *, failed: bool) -> Result:
        last = status.champion.tail(1).dropna(axis=1).to_dict("records")
        latest = None if status.problem or not last else last[0]
        data = {
            "output": str(self.folder),
            "record": str(self.folder / "forecasts.db"),
            "forecasts": str(self.folder / "forecasts.csv"),
            "status_page": str(self.folder / "status.html"),
            "champion": self.deployment.roles[CHAMPION].version,
            "new_rows": added,
            "status": STALE if latest is None else latest["status"],
            "problem": status.problem,
            "latest": latest,
            "events": [{"kind": event.kind, "time": event.time, "title": event.title} for event in events],
            "metrics": metrics,
        }
        shown = ("time", "status", "probability", "regime", "alert")
        summary = status.problem or ", ".join(f"{key} {cell(x)}" for key, x in (latest or {}).items() if key in shown)
        return Result(data, [summary, f"{added} new rows. The page is {data['status_page']}"], exit_code=int(failed))


def _context(model: Model) -> str:
    if not isinstance(model, Forecaster):
        return ""
    fitted = model.fitted.predictor.parameters
    return (
        f"It is that of an onset within {format_duration(fitted.scales.horizon)}. The base rate is "
        f"{fitted.base_rate:.1%}, and alerts open above {fitted.alert_threshold:.1%}."
    )
