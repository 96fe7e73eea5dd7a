"""What the alerts of a forecast table would have meant to a duty officer.

An alert is in force from the forecast that raises it until the next one that does not, and is never backdated.
"""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.evaluation.rows import is_issued, is_scored
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.forecasting.table import UNOBSERVED

_YEAR = timedelta(days=365.25)


def eruption_outcomes(
    table: pd.DataFrame, onsets: pd.DatetimeIndex, step: timedelta, horizon: timedelta | None = None
) -> pd.DataFrame:
    """A row for each test eruption: `caught` with its lead time, `missed`, or missed in an `outage`.

    A test eruption is the next onset of some scored time, and lies within that time's horizon. It is judged by the
    last such time. Every count of test eruptions is the length of this table.
    """
    times, alert = pd.DatetimeIndex(table["time"]), table["alert"].to_numpy(bool)
    rows = np.flatnonzero(is_scored(table) & (table["label"] == 1).to_numpy())
    following = onsets.searchsorted(times[rows])
    final = np.diff(following, append=len(onsets)) > 0
    last, tested = rows[final], following[final]
    raised = times[
        np.maximum.accumulate(np.where(_openings(times, alert, max(step, horizon or step)), np.arange(len(times)), 0))[
            last
        ]
    ]
    # An alert that stays up through one eruption gives the next no more warning than the time between them.
    reposes = pd.Series(onsets).diff().to_numpy()[tested] / np.timedelta64(HOUR)
    lead = np.fmin(((onsets[tested] - raised) / HOUR).to_numpy(), reposes)
    return pd.DataFrame(
        {
            "onset": onsets[tested],
            "outcome": np.select([alert[last], is_issued(table)[last]], ["caught", "missed"], "outage"),
            "lead_hours": np.where(alert[last], lead, np.nan),
            "last_probability": table["probability"].to_numpy()[last],
            "last_forecast": times[last],
        }
    )


def alert_metrics(
    table: pd.DataFrame, outcomes: pd.DataFrame, step: timedelta, horizon: timedelta | None = None
) -> dict[str, float]:
    """Count the outcomes and the alerts.

    A false alert closes with no onset while it was in force. One that is still in force when the test ends, or when
    the site stops being watched, is open, since its outcome is not known.
    """
    times, alert = pd.DatetimeIndex(table["time"]).as_unit("ns"), table["alert"].to_numpy(bool)
    episode = _openings(times, alert, max(step, horizon or step)).cumsum()
    caught = outcomes[outcomes["outcome"] == "caught"]
    true = np.unique(episode[times.searchsorted(pd.DatetimeIndex(caught["last_forecast"]))])
    watch_ends = np.r_[(table["status"] == UNOBSERVED).to_numpy()[1:], True]
    n_open = len(np.setdiff1d(episode[alert & watch_ends], true))
    n_false, n_issued = episode[-1] - len(true) - n_open, max(1, int(is_issued(table).sum()))
    stood = np.r_[
        np.diff(times.asi8).clip(max=pd.Timedelta(max(step, horizon or step)).value), pd.Timedelta(step).value
    ]
    years = stood[is_issued(table)].sum(dtype=float) / pd.Timedelta(_YEAR).value
    return {
        "alerts/eruptions_caught": len(caught),
        "alerts/eruptions_missed": (outcomes["outcome"] == "missed").sum(),
        "alerts/eruptions_in_outage": (outcomes["outcome"] == "outage").sum(),
        "alerts/median_lead_hours": caught["lead_hours"].median() if len(caught) else np.nan,
        "alerts/false_alerts": n_false,
        "alerts/open_alerts": n_open,
        "alerts/false_alerts_per_year": n_false / years if years else np.nan,
        "alerts/time_in_alert": alert.sum() / n_issued,
    }


def _openings(times: pd.DatetimeIndex, alert: np.ndarray, lapse: timedelta) -> np.ndarray:
    """Where an alert opens. One lapses if the next forecast is more than ``lapse`` away, give or take jitter."""
    continues = alert[:-1] & (times[1:] - times[:-1] < 1.5 * lapse)
    return alert & ~np.r_[False, continues]
