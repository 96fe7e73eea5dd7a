"""The part of a pass that must not wait: read the inputs, and issue the champion's forecasts."""

from dataclasses import dataclass, field
from datetime import timedelta

import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.errors import UserError
from eruptcast.forecasting.table import ERUPTING, WITH_PROBABILITY
from eruptcast.monitoring.chart import STEPS_SHOWN, traces
from eruptcast.monitoring.deployed import Deployed
from eruptcast.monitoring.faults import noting
from eruptcast.monitoring.feed import Streams, read_growing_feed
from eruptcast.monitoring.forecast_log import ForecastLog
from eruptcast.monitoring.issuer import Issuer, basis, delays
from eruptcast.monitoring.rows import CHAMPION, Row, utc_words, why_not_ok
from eruptcast.monitoring.settings import MonitorConfig
from eruptcast.monitoring.state import Feed, Latest, State
from eruptcast.words import duration_words

_SECOND = timedelta(seconds=1)


@dataclass(eq=False)
class Champion:
    """Issues forecasts with whichever version is the champion, and keeps ``State.latest`` and ``State.feed``."""

    config: MonitorConfig
    log: ForecastLog
    _last_good: dict[str, Streams] = field(default_factory=dict)

    def forecast(
        self, deployed: Deployed, state: State, now: pd.Timestamp, failures: list[str]
    ) -> tuple[list[Row], Streams | None]:
        """The rows that are due, and the streams behind them. Whatever fails is described in ``failures``."""
        model, catalogue = deployed.model, state.catalogue.catalogue
        last = self.log.last_row(CHAMPION, on_grid=True)
        since = pd.Timestamp(last["time"]) + _SECOND if last else self.config.monitor.start
        if state.latest:
            time = pd.Timestamp(state.latest.row["time"])
            state.outdated = state.latest.model != deployed.key or state.latest.basis != basis(model, catalogue, time)
        with noting(failures, "The record cannot be used."):
            if catalogue is None and state.catalogue.faults and (model.uses_history or not last):
                raise UserError(state.catalogue.faults[0])
            start = since and reading_start(deployed, catalogue, min(pd.Timestamp(since), now), STEPS_SHOWN)
            self._last_good = {deployed.key: read_growing_feed(model, self.config, catalogue, start, now)}
        if streams := self._last_good.get(deployed.key):
            replay = self.config.monitor.now is not None
            issuer = Issuer(CHAMPION, deployed, streams, state.catalogue, now, replay)
            with noting(failures, "The record cannot be used."):
                return self._issue(issuer, state, pd.Timestamp(since or issuer.last_due)), streams
        return [], None

    def _issue(self, issuer: Issuer, state: State, since: pd.Timestamp) -> list[Row]:
        """The regular forecasts, and one more if the last of them is not what this version and catalogue give."""
        streams, model = issuer.streams, issuer.model
        usual = 2 * (model.scales.step + streams.interval) + delays(model)[0]
        feed = Feed(
            end=streams.end,
            stale_after=self.config.monitor.stale_after or usual,
            simulated=streams.simulated or state.catalogue.simulated or bool(model.about.get("simulated")),
            set_aside=streams.set_aside,
        )
        rows, recorded = issuer.regular(since), self.log.last_row(CHAMPION)
        latest = None if state.outdated else state.latest
        if rows:
            latest = _as_latest(rows[-1], issuer)
        elif recorded and not state.latest and issuer.reproduces(recorded):  # the log was upgraded or rebuilt
            latest = _as_latest(issuer.stamps() | recorded, issuer)
        last = rows[-1] if rows else recorded
        if last and issuer.now - feed.end <= feed.stale_after:
            overtaken = not latest or latest.basis != basis(model, issuer.catalogue, issuer.reach)
            if overtaken and issuer.reach >= pd.Timestamp(last["time"]):
                revised = issuer.at(issuer.reach) | {"revision": last["revision"] + 1}
                rows, latest = [*rows, revised], _as_latest(revised, issuer)
            if latest and latest.drivers is None and latest.row["status"] in WITH_PROBABILITY:
                with noting(state.set_aside, "The drivers could not be worked out."):
                    latest.drivers = issuer.drivers(pd.Timestamp(latest.row["time"]))
        with noting(state.set_aside, "The streams could not be drawn."):
            feed.traces = traces(streams.table, model.stream_names, streams.interval, STEPS_SHOWN * model.scales.step)
        state.feed, state.latest, state.outdated = feed, latest or state.latest, latest is None
        return rows


def reading_start(deployed: Deployed, catalogue: Catalogue | None, since: pd.Timestamp, steps: int = 0) -> pd.Timestamp:
    """Where to start reading, for forecasts from the one before ``since`` on, and to see ``steps`` steps back."""
    step = deployed.step
    return min(deployed.model.history_start(catalogue, since - step) - step, since - steps * step).floor(step)


def current_forecast(state: State, now: pd.Timestamp, failures: list[str]) -> tuple[Row | None, str | None]:
    """The forecast that stands at ``now``, if one does, and why there is no probability for now, if there is none."""
    feed, latest = state.feed, state.latest
    if feed and now - feed.end > feed.stale_after:
        problem = f"The data is stale: it ends at {utc_words(feed.end)}, {duration_words(now - feed.end)} ago."
    elif not feed or not latest:
        problem = "No forecast has been issued yet."
    elif state.outdated:
        problem = "The catalogue or the champion has changed since the last forecast, and no other could be issued."
    elif pd.Timestamp(latest.row["time"]) > now:
        problem = f"The record runs to {utc_words(latest.row['time'])}, which is ahead of the clock."
    elif latest.row["status"] in (*WITH_PROBABILITY, ERUPTING):
        return latest.row, None
    else:
        return latest.row, f"The model gives no forecast for {utc_words(latest.row['time'])}. {why_not_ok(latest.row)}"
    return None, " ".join([problem, *failures])


def _as_latest(row: Row, issuer: Issuer) -> Latest:
    knew = basis(issuer.model, issuer.catalogue, pd.Timestamp(row["time"]))
    return Latest(row=row, model=issuer.deployed.key, basis=knew)
