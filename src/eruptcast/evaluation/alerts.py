"""What the alerts of a forecast table would have meant to a duty officer.

An alert is in force from the forecast that raises it until the next one that does not, and is never backdated.
"""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.feature_extraction.scales import HOUR
from eruptcast.forecasting.table import OK

_YEAR = timedelta(days=365.25)


def eruption_outcomes(table: pd.DataFrame, onsets: pd.DatetimeIndex, step: timedelta) -> pd.DataFrame:
    """For each onset in the table's period: `caught` with its lead time, `missed`, or missed in an `outage`."""
    times, alert = pd.DatetimeIndex(table["time"]), table["alert"].to_numpy(bool)
    last = times.searchsorted(onsets, side="right") - 1
    inside = (last >= 0) & (onsets - times[last] < step)
    onsets, last = onsets[inside], last[inside]
    raised = times[np.maximum.accumulate(np.where(_openings(times, alert, step), np.arange(len(times)), 0))[last]]
    # An alert that stays up through one eruption gives the next no more warning than the time between them.
    lead = np.minimum(onsets.asi8 - raised.asi8, np.diff(onsets.asi8, prepend=0)) / pd.Timedelta(HOUR).value
    working = table["status"].to_numpy()[last] == OK
    return pd.DataFrame(
        {
            "onset": onsets,
            "outcome": np.select([alert[last], working], ["caught", "missed"], "outage"),
            "lead_hours": np.where(alert[last], lead, np.nan),
            "last_probability": table["probability"].to_numpy()[last],
        }
    )


def alert_metrics(table: pd.DataFrame, outcomes: pd.DataFrame, step: timedelta) -> dict[str, float]:
    """A false alert is one that closes with no onset while it was in force."""
    times, alert = pd.DatetimeIndex(table["time"]), table["alert"].to_numpy(bool)
    episode = _openings(times, alert, step).cumsum()
    caught = outcomes[outcomes["outcome"] == "caught"]
    true = np.unique(episode[times.searchsorted(pd.DatetimeIndex(caught["onset"]), side="right") - 1])
    n_false, n_working = episode[-1] - len(true), int((table["status"] == OK).sum())
    return {
        "alerts/eruptions_caught": len(caught),
        "alerts/eruptions_missed": (outcomes["outcome"] == "missed").sum(),
        "alerts/eruptions_in_outage": (outcomes["outcome"] == "outage").sum(),
        "alerts/median_lead_hours": caught["lead_hours"].median() if len(caught) else np.nan,
        "alerts/false_alerts": n_false,
        "alerts/false_alerts_per_year": n_false / (n_working * (step / _YEAR)),
        "alerts/time_in_alert": alert.sum() / n_working,
    }


def _openings(times: pd.DatetimeIndex, alert: np.ndarray, step: timedelta) -> np.ndarray:
    continues = alert[:-1] & (times[1:] - times[:-1] <= step)
    return alert & ~np.r_[False, continues]
