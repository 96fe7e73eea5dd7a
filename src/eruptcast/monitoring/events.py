"""Turn a run of forecasts into the changes that a duty officer must hear of."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import pandas as pd
from pydantic import BaseModel

from eruptcast.data.catalogue import Catalogue
from eruptcast.forecasting.table import DEGRADED, ERUPTING, OK, WITH_PROBABILITY
from eruptcast.monitoring.rows import Row, forecast_words, horizons, utc_words
from eruptcast.words import duration_words, listed

ALERT_OPENED, ALERT_RENEWED, ALERT_CLOSED = "alert_opened", "alert_renewed", "alert_closed"
_MOST_NAMED = 5


@dataclass(frozen=True)
class Event:
    """One message. Its title is sent after the site's name."""

    kind: str
    time: datetime
    title: str
    body: str


class Watch(BaseModel):
    """What has been announced. Missing inputs close no alert: having less to go on is not an all-clear."""

    alert_since: datetime | None = None
    last_alert: datetime | None = None
    """The time of the latest forecast that was itself in alert."""
    raised_despite: str | None = None
    """What the forecasts behind the open alert have all lacked, if they were degraded."""
    held: bool = False
    """Whether a degraded forecast has since fallen below the threshold."""
    outage_since: datetime | None = None
    regime: str | None = None

    def see(self, row: Row, catalogue: Catalogue | None, late_after: timedelta) -> Iterator[Event]:
        """Follow one forecast, in the order of issue."""
        time = pd.Timestamp(row["time"])
        delay = pd.Timestamp(row["issued_at"]) - time
        late = f"This is reported {duration_words(delay)} late.\n" if delay > late_after else ""
        usable = row["status"] in WITH_PROBABILITY
        if usable and row["alert"]:
            if kind := self._raise(row, time):
                yield Event(kind, time, "ALERT", late + forecast_words(row))
        elif self.alert_since and self._may_close(row, catalogue, time):
            outcome = _outcome_words(catalogue, self.alert_since, time, erupting=not usable)
            body = f"{late}{outcome}\nThe alert was open from {utc_words(self.alert_since)} to {utc_words(time)}."
            self.alert_since = self.last_alert = self.raised_despite = None
            yield Event(ALERT_CLOSED, time, "alert closed", body + f"\n{forecast_words(row)}" * usable)
        elif self.alert_since and usable:
            self.held = True
        if usable and (regime := row.get("regime")) and regime != self.regime:
            if self.regime is not None:
                body = f"{late}From {self.regime} to {regime}, at {utc_words(time)}."
                yield Event("regime", time, "change of regime", body)
            self.regime = regime

    def see_outage(self, current: Row | None, problem: str | None, now: datetime) -> Iterator[Event]:
        """Follow whether there is a forecast now. However its cause changes, an outage is one message each way."""
        if problem and not self.outage_since:
            self.outage_since = now
            body = f"{problem}\nThis does not mean that the site is quiet. {self.alert_words()}"
            yield Event("outage", now, "no current forecast", body.strip())
        elif self.outage_since and current and current["status"] in WITH_PROBABILITY:
            body = f"There has been no forecast since {utc_words(self.outage_since)}. {self.alert_words()}".strip()
            self.outage_since = None
            yield Event("recovery", now, "forecasts have resumed", f"{body}\n{forecast_words(current)}")

    def alert_words(self) -> str:
        """A reminder of the open alert, or nothing."""
        return f"The alert of {utc_words(self.alert_since)} stays open." if self.alert_since else ""

    def _raise(self, row: Row, time: pd.Timestamp) -> str | None:
        """Note a forecast that is in alert, and return the kind of message that it calls for, if any."""
        lacking = row.get("reason") if row["status"] == DEGRADED else None
        kind = None
        if not self.alert_since:
            kind, self.alert_since, self.raised_despite = ALERT_OPENED, time, lacking
        elif self.held and self.last_alert and horizons(row) and time - self.last_alert > horizons(row)[0][0]:
            kind = ALERT_RENEWED  # an alert that was only held open must not hide the next one
        if lacking is None:
            self.raised_despite = None
        self.last_alert, self.held = time, False
        return kind

    def _may_close(self, row: Row, catalogue: Catalogue | None, time: pd.Timestamp) -> bool:
        """A degraded forecast closes only an alert that came true, or one that was raised with no more to go on."""
        if row["status"] != DEGRADED:
            return row["status"] in (OK, ERUPTING)
        came_true = catalogue is not None and len(catalogue.between(self.last_alert, time)) > 0
        return came_true or (self.raised_despite is not None and self.raised_despite == row.get("reason"))


def times_words(times: pd.DatetimeIndex) -> str:
    """The latest few of some times, and a count of the rest."""
    rest = [f"{len(times) - _MOST_NAMED:,} earlier"] if len(times) > _MOST_NAMED else []
    return listed([*map(utc_words, times[-_MOST_NAMED:]), *rest])


def _outcome_words(catalogue: Catalogue | None, opened: datetime, closed: pd.Timestamp, *, erupting: bool) -> str:
    if catalogue is None:
        return "There is no catalogue to say whether an eruption came."
    if len(onsets := catalogue.between(opened, closed).onsets):
        return f"An eruption came, at {times_words(onsets)}."
    return "An eruption is under way." if erupting else "No eruption came, as far as the catalogue shows."
