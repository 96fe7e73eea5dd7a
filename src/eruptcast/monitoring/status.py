"""Where a site stands, as the object in status.json. The page and the overview show nothing that is not in it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.forecasting.table import ERUPTING
from eruptcast.monitoring.deployed import Deployed
from eruptcast.monitoring.events import ALERT_CLOSED, ALERT_OPENED
from eruptcast.monitoring.forecast_log import ForecastLog
from eruptcast.monitoring.issuer import delays
from eruptcast.monitoring.rows import CHALLENGER, CHAMPION, Row, horizons, iso, utc_words
from eruptcast.monitoring.state import State, TrackRecord

STATUS_FORMAT = 1
ALERT, NO_FORECAST, NO_ALERT = "alert", "no_forecast", "no_alert"
_ALERTS_SHOWN, _MESSAGES_SHOWN = 10, 10


@dataclass(frozen=True, eq=False)
class Standing:
    """What one pass found."""

    now: pd.Timestamp
    replay: bool
    roles: dict[str, Deployed]
    state: State
    forecast: Row | None
    problem: str | None
    """Why there is no probability for now."""
    patience: timedelta
    """How long the monitor may be silent before it is taken for dead."""
    notes: list[str]


def build_status(standing: Standing, log: ForecastLog) -> dict[str, Any]:
    """The keys are listed in docs/monitoring.md."""
    state, now, champion = standing.state, standing.now, standing.roles[CHAMPION]
    feed, catalogue, problem = state.feed, state.catalogue.catalogue, standing.problem
    if state.liveness.stopped and not standing.replay:
        problem = f"The monitor was stopped at {utc_words(now)}."
    row = None if problem else standing.forecast
    expiries = [now + standing.patience] * (not standing.replay or not row)
    if row and feed:
        expiries.append(feed.end + feed.stale_after)
    record = state.track_records.get(champion.key, TrackRecord())
    return {
        "format": STATUS_FORMAT,
        "site": state.name,
        "state": _state(row, state),
        "problem": problem,
        "alert_since": _iso(state.watch.alert_since),
        "replay": standing.replay or bool(row and row.get("replay")),
        "simulated": bool(feed.simulated if feed else champion.model.about.get("simulated")),
        "checked_at": iso(now),
        "expires_at": iso(min(expiries)),
        "data_end": feed and iso(feed.end),
        "version": champion.version,
        "forecast": row and _with_periods(row),
        "drivers": (row and state.latest and state.latest.drivers) or [],
        **_eruptions(catalogue, pd.Timestamp(row["time"]) - delays(champion.model)[1] if row else now),
        "challenger": row and _shadow(row, standing.roles.get(CHALLENGER), log),
        "track_record": record.skill | {name: x for name, x in record.drift.items() if name.count("/") == 1},
        "alerts": _alerts(log, catalogue),
        "messages": [vars(event) | {"time": iso(event.time)} for event in log.events(_MESSAGES_SHOWN)],
        "notes": standing.notes,
        "credit": state.catalogue.credit,
    }


def _state(row: Row | None, state: State) -> str:
    if not row:
        return NO_FORECAST
    if row["status"] == ERUPTING:
        return ERUPTING
    return ALERT if state.watch.alert_since else NO_ALERT


def _with_periods(row: Row) -> Row:
    time = datetime.fromisoformat(row["time"])
    periods = [{"end": iso(time + horizon), "probability": chance} for horizon, chance in horizons(row)]
    return row | {"periods": periods}


def _eruptions(catalogue: Catalogue | None, known_at: pd.Timestamp) -> dict[str, str | None]:
    """The last eruption that the forecast knew of, and any that has been listed since."""
    onsets = catalogue.onsets if catalogue else pd.DatetimeIndex([], tz="UTC")
    before, after = onsets[onsets < known_at], onsets[onsets >= known_at]
    return {"last_eruption": _iso(max(before[-1:], default=None)), "later_eruption": _iso(max(after, default=None))}


def _shadow(row: Row, challenger: Deployed | None, log: ForecastLog) -> Row | None:
    """The challenger's forecast, if it was made from the same inputs as the champion's."""
    other = challenger and log.last_row(CHALLENGER)
    if not challenger or not other or other["version"] != challenger.version:
        return None
    return _with_periods(other) if all(other[name] == row[name] for name in ("time", "issued_at", "revision")) else None


def _alerts(log: ForecastLog, catalogue: Catalogue | None) -> list[dict[str, Any]]:
    """The latest alerts, newest first. Their eruptions follow the catalogue as it is now."""
    alerts, closed = [], None
    for event in log.events(2 * _ALERTS_SHOWN, (ALERT_OPENED, ALERT_CLOSED)):
        if event.kind == ALERT_CLOSED:
            closed = event.time
            continue
        onsets = None if catalogue is None else [iso(onset) for onset in catalogue.between(event.time, closed).onsets]
        alerts.append({"opened": iso(event.time), "closed": _iso(closed), "eruptions": onsets})
    return alerts


def _iso(time: datetime | None) -> str | None:
    return None if time is None else iso(time)
