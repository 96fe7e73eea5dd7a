from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from eruptcast.evaluation.alerts import alert_metrics, eruption_outcomes

STEP, START = timedelta(hours=1), pd.Timestamp("2020-01-01", tz="UTC")


def scored(hours, onsets):
    """``hours`` is A for an alert, x for an outage and . for neither."""
    marks = np.array(list(hours))
    times = pd.date_range(START, periods=len(hours), freq="h", unit="ns")
    status = np.where(marks == "x", "low_coverage", "ok")
    table = pd.DataFrame({"time": times, "alert": marks == "A", "status": status, "probability": 0.1})
    outcomes = eruption_outcomes(table, (START + pd.to_timedelta(onsets, unit="h")).as_unit("ns"), STEP)
    return outcomes, alert_metrics(table, outcomes, STEP)


def test_eruptions_are_caught_missed_or_lost_in_an_outage():
    outcomes, metrics = scored("..AAA...A...xx..AA..", [4.5, 10.5, 13.2])
    assert list(outcomes["outcome"]) == ["caught", "missed", "outage"]
    assert outcomes["lead_hours"].iloc[0] == 2.5
    assert (metrics["alerts/false_alerts"], metrics["alerts/time_in_alert"]) == (2, 6 / 18)
    assert metrics["alerts/false_alerts_per_year"] == pytest.approx(2 / 18 * 24 * 365.25)


def test_lead_time_is_never_backdated():
    assert scored("AA.AA", [4.5])[0]["lead_hours"].tolist() == [1.5]
    assert scored("AAAAAA", [2.5, 5.5])[0]["lead_hours"].tolist() == [2.5, 3]
    assert scored("...AA", [2.9])[0]["outcome"].tolist() == ["missed"]
