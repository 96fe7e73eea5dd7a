"""Turn a run of forecasts into the changes that a duty officer must hear of."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import pandas as pd

from eruptcast.data.grid import format_time
from eruptcast.forecasting.table import OK


@dataclass(frozen=True)
class Event:
    kind: str
    time: pd.Timestamp
    title: str
    body: str


@dataclass
class Watch:
    """What was last announced. An outage closes no alert: having no forecast is not an all-clear."""

    alert: bool = False
    unusable: bool = False
    stale: bool = False
    regime: Any = None

    def see(self, row: Mapping[str, Any], site: str, context: str, late_after: timedelta) -> Iterator[Event]:
        """Follow one forecast."""
        time, delay = row["time"], row["issued_at"] - row["time"]
        when = f"at {format_time(time)} UTC" + (f" (reported {age_words(delay)} late)" if delay > late_after else "")
        if self.unusable != (row["status"] != OK):
            self.unusable = not self.unusable
            if self.unusable:
                body = f"There is no forecast {when}: {row['status']}. This does not mean that the site is quiet."
                yield Event("outage", time, f"{site}: no forecast", body)
            else:
                yield Event("recovery", time, f"{site}: forecasts have resumed", f"There is a forecast again {when}.")
        if self.unusable:
            return
        if self.alert != row["alert"]:
            self.alert = bool(row["alert"])
            if "probability" in row:
                body = f"The probability {when} is {row['probability']:.1%}. {context}"
            else:
                body = f"The signal {when} is {'unlike anything' if self.alert else 'again like that'} in training."
            kind, words = ("alert_opened", "ALERT") if self.alert else ("alert_closed", "alert closed")
            yield Event(kind, time, f"{site}: {words}", body)
        if pd.notna(regime := row.get("regime")) and regime != self.regime:
            if self.regime is not None:
                yield Event("regime", time, f"{site}: change of regime", f"From {self.regime} to {regime}, {when}.")
            self.regime = regime

    def see_feed(self, problem: str | None, site: str, now: pd.Timestamp) -> Iterator[Event]:
        """Follow whether there is fresh data to forecast from."""
        if self.stale != bool(problem):
            self.stale = not self.stale
            if problem:
                yield Event("outage", now, f"{site}: no current forecast", problem)
            else:
                yield Event("recovery", now, f"{site}: data is current again", f"As of {format_time(now)} UTC.")


def age_words(age: timedelta) -> str:
    minutes = max(0.0, age.total_seconds() / 60)
    if minutes < 120:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:.1f} h" if minutes < 72 * 60 else f"{minutes / 1440:,.1f} days"
