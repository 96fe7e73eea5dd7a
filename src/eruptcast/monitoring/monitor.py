"""One pass of a monitor: forecast, record, show and announce, and only then do what can wait."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

import pandas as pd

from eruptcast.data.attribution import write_attribution
from eruptcast.errors import UserError
from eruptcast.monitoring.champion import Champion, current_forecast, reading_start
from eruptcast.monitoring.csv_copy import update_csv
from eruptcast.monitoring.deployed import Deployed, Deployment
from eruptcast.monitoring.events import Event
from eruptcast.monitoring.faults import noting
from eruptcast.monitoring.feed import Streams, file_stamps, read_catalogue, read_growing_feed
from eruptcast.monitoring.forecast_log import ForecastLog
from eruptcast.monitoring.issuer import Issuer, delays
from eruptcast.monitoring.liveness import send_heartbeat
from eruptcast.monitoring.notices import fault_notices
from eruptcast.monitoring.outbox import Outbox
from eruptcast.monitoring.page import write_overview, write_status
from eruptcast.monitoring.prospective import Scorekeeper
from eruptcast.monitoring.rows import CHALLENGER, CHAMPION, STALE, Row, as_row
from eruptcast.monitoring.settings import MonitorConfig
from eruptcast.monitoring.state import State
from eruptcast.monitoring.status import Standing


@dataclass(eq=False)
class Pass:
    """What a pass has done so far."""

    now: pd.Timestamp
    state: State
    notes: list[str]
    rows: list[Row] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Why the record could not be used."""
    unwritten: list[str] = field(default_factory=list)
    """Which files could not be written."""
    n_added: int = 0
    standing: Standing = field(init=False)


@dataclass(eq=False)
class Monitor:
    """Follows one site. All that it must remember is in the log, so it can be killed at any moment."""

    config: MonitorConfig
    name: str
    folder: Path
    log: ForecastLog
    deployment: Deployment
    outbox: Outbox
    clock: Callable[[], pd.Timestamp]
    heartbeat: str | None = None

    def __post_init__(self) -> None:
        self.replay = self.config.monitor.now is not None
        self.champion = Champion(self.config, self.log)
        self.scorekeeper = Scorekeeper(self.config, self.log, self.name)
        self._accept_catalogue = self.config.monitor.accept_catalogue
        self._late_notes: list[str] = []

    def one_pass(self) -> Pass:
        """Raises only if the monitor is set up wrongly: it has no model, or has never been able to read its site."""
        self.log.save()
        notes = self.deployment.refresh()
        run = Pass(self.clock(), self.log.state(), notes)
        state, roles, inputs = run.state, self.deployment.roles, self._inputs_digest()
        busy = not inputs or inputs != state.inputs or not state.idle_until or run.now >= state.idle_until
        if busy:
            self._forecast(run, roles[CHAMPION])
        self._record(run, roles[CHAMPION])
        self._show(run)
        self.outbox.deliver(self.site_words(state))

        if busy:
            self._shadow_and_score(run)
            state.inputs = None if run.failures else inputs
            self.log.append(state=state)
        with noting(run.unwritten, "forecasts.csv cannot be written."):
            update_csv(self.log, self.folder / "forecasts.csv")
            if run.n_added:
                write_attribution(self.folder / "forecasts.csv", state.catalogue.credit)
        self._show(run, unless_unchanged=not busy)
        self._finish(run)
        return run

    def announce(self, run: Pass, event: Event) -> None:
        """Record and send an event that comes after a pass, such as the monitor's stop."""
        self.log.append(events=[event], recipients=list(self.outbox.recipients), state=run.state)
        self._show(run)
        self.outbox.deliver(self.site_words(run.state))

    def site_words(self, state: State) -> str:
        """The start of each message's title."""
        simulated = self.deployment.roles[CHAMPION].model.about.get("simulated") or (
            state.feed and state.feed.simulated
        )
        return self.name + " (simulated)" * bool(simulated) + " (replay)" * self.replay

    def _inputs_digest(self) -> str | None:
        if (stamps := file_stamps(self.config.site)) is None:
            return None
        keys = self.config.model_dump_json(exclude={"monitor": {"now"}})
        versions = {role: deployed.key for role, deployed in self.deployment.roles.items()}
        return hashlib.sha256(repr([stamps, keys, self.replay, versions]).encode()).hexdigest()[:16]

    def _forecast(self, run: Pass, champion: Deployed) -> None:
        state, first = run.state, self.log.last_row(CHAMPION) is None
        state.name, state.set_aside, state.inputs = self.name, [], None
        reading = read_catalogue(champion.model, self.config)
        withdrawn = state.catalogue.update(reading, run.now, accept=self._accept_catalogue)
        self._accept_catalogue = False
        run.rows, streams = self.champion.forecast(champion, state, run.now, run.failures)
        if run.failures and not self.log.size() and not state.feed:
            raise UserError(run.failures[0])
        if withdrawn:
            run.events.append(Event("catalogue", run.now, "check the catalogue", withdrawn))
        if state.feed:  # a new record announces where it stands, and not the past that it has filled in
            catalogue = state.catalogue.catalogue
            for row in run.rows[-1:] if first else run.rows:
                run.events += state.watch.see(row, catalogue, state.feed.stale_after)
        ahead = reading.catalogue.between(start=run.now).onsets[:1] if reading.catalogue else []
        state.idle_until = min([*_clock_changes(champion, streams, run.now), *ahead]) if streams else None

    def _record(self, run: Pass, champion: Deployed) -> None:
        """Store the forecasts, the messages and the state together."""
        state, now, settings = run.state, run.now, self.config.monitor
        forecast, problem = current_forecast(state, now, run.failures)
        if forecast is None:
            age = state.feed and (now - state.feed.end).total_seconds()
            stale = {"role": CHAMPION, "time": now.floor(champion.step), "issued_at": now, "data_age_s": age}
            stale |= {"version": champion.version, "status": STALE, "alert": False, "reason": problem}
            run.rows.append(as_row(stale | {"replay": self.replay}))
        if not self.replay:
            run.events[:0] = state.liveness.see_pass(now, settings, champion.step, state.watch.alert_words())
        run.events += state.watch.see_outage(forecast, problem, now)
        run.events += fault_notices(state, self.config, now)
        run.n_added = self.log.append(run.rows, run.events, list(self.outbox.recipients), state)
        patience = state.liveness.patience(settings)
        run.standing = Standing(now, self.replay, self.deployment.roles, state, forecast, problem, patience, [])

    def _shadow_and_score(self, run: Pass) -> None:
        roles, issued = self.deployment.roles, [CHAMPION] * any(row["status"] != STALE for row in run.rows)
        if challenger := roles.get(CHALLENGER):
            with noting(run.state.set_aside, f"The challenger, version {challenger.version}, cannot run."):
                if added := self.log.append(self._shadow_rows(run, challenger)):
                    run.n_added += added
                    issued.append(CHALLENGER)
        for role in issued:
            self.scorekeeper.update(roles[role], run.state, run.now, store_is_up=not self.deployment.registry.problem())

    def _shadow_rows(self, run: Pass, challenger: Deployed) -> list[Row]:
        """A new challenger starts with the champion's next forecast."""
        last, times = self.log.last_row(CHALLENGER), [row["time"] for row in run.rows if row["status"] != STALE]
        if last and last["version"] == challenger.version:
            since = pd.Timestamp(last["time"]) + timedelta(seconds=1)
        elif times:
            since = pd.Timestamp(times[0])
        else:
            return []
        if run.failures or since.ceil(challenger.step) > run.now:
            return []
        known, catalogue = run.state.catalogue, run.state.catalogue.catalogue
        start = reading_start(challenger, catalogue, since)
        streams = read_growing_feed(challenger.model, self.config, catalogue, start, run.now)
        return Issuer(CHALLENGER, challenger, streams, known, run.now, self.replay).regular(since)

    def _show(self, run: Pass, *, unless_unchanged: bool = False) -> None:
        state, known = run.state, run.state.catalogue
        notes = [*(run.failures if run.standing.forecast else []), *known.faults, *known.missing, *known.future]
        notes += [*(state.feed.set_aside if state.feed else []), *run.notes, *state.set_aside, *run.unwritten]
        if self.log.unsaved:
            notes.append(f"forecasts.db cannot be written ({self.log.unsaved}). The record is held in memory.")
        notes = list(dict.fromkeys([*notes, *self.outbox.failing().values(), *self._late_notes]))
        if unless_unchanged and notes == run.standing.notes:
            return
        run.standing = replace(run.standing, state=state, notes=notes)
        with noting(run.unwritten, "The status page cannot be written."):
            write_status(self.folder, run.standing, self.log)

    def _finish(self, run: Pass) -> None:
        """The heartbeat is withheld when the monitor cannot make itself heard, so that the watchdog speaks for it."""
        self._late_notes = []
        with noting(self._late_notes, "The overview cannot be written."):
            write_overview(self.folder.resolve().parent)
        unwritable = bool(run.unwritten or self.log.unsaved)
        if unwritable and not run.state.unwritable and not self.config.monitor.once:
            body = (
                f"Forecasts and messages go on, but the page is not kept up. Is the disk that holds {self.folder} full?"
            )
            run.events.append(Event("fault", run.now, "the record cannot be written", body))
            run.state.unwritable = True
            self.announce(run, run.events[-1])
        elif run.state.unwritable and not unwritable:
            run.state.unwritable = False
            self.log.append(state=run.state)
        unheard = self.outbox.recipients and len(self.outbox.failing()) == len(self.outbox.recipients)
        if self.heartbeat and not (self.replay or unwritable or unheard):
            self._late_notes += filter(None, [send_heartbeat(self.heartbeat)])


def _clock_changes(champion: Deployed, streams: Streams, now: pd.Timestamp) -> Iterator[pd.Timestamp]:
    """The next times at which the clock alone could change what unchanged files give."""
    step, delay = champion.step, delays(champion.model)[0]
    yield now.floor(step) + step
    if now < streams.end + streams.interval + delay:  # the file may hold rows whose time has not come
        yield now.floor(streams.interval) + streams.interval
