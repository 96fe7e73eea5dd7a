from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.data.catalogue import Catalogue
from eruptcast.monitoring.events import Watch
from eruptcast.monitoring.liveness import Liveness
from eruptcast.monitoring.rows import forecast_words, iso
from eruptcast.monitoring.settings import MonitorSettings

HOUR, MINUTE = timedelta(hours=1), timedelta(minutes=1)
TIMES = pd.date_range("2020-01-01", periods=30, freq="h", tz="UTC", unit="ns")
MARKS = {
    "A": {"status": "ok", "alert": True, "probability": 0.5},
    ".": {"status": "ok", "alert": False, "probability": 0.1},
    "D": {"status": "degraded", "alert": True, "probability": 0.5, "reason": "mf is missing."},
    "d": {"status": "degraded", "alert": False, "probability": 0.1, "reason": "mf is missing."},
    "g": {"status": "degraded", "alert": False, "probability": 0.1, "reason": "mf and hf are missing"},
    "x": {"status": "low_coverage", "alert": False},
    "E": {"status": "erupting", "alert": False},
}


def follow(marks, onsets=()):
    """The messages of a forecast an hour, with eruptions half an hour into some of those hours."""
    watch, events, catalogue = Watch(), [], Catalogue.of([TIMES[hour] + HOUR / 2 for hour in onsets])
    for time, mark in zip(TIMES, marks, strict=False):
        row = {"time": iso(time), "issued_at": iso(time), "version": 1, "horizon": "3h"} | MARKS[mark]
        events += watch.see(row, catalogue, HOUR)
        events += watch.see_outage(row, "A gap." if mark == "x" else None, time)
    return events


@given(st.text("A.x", max_size=20))
def test_messages_alternate_and_an_outage_is_no_all_clear(hours):
    kinds = [event.kind for event in follow(hours)]
    changes = np.diff([0, *(mark == "A" for mark in hours.replace("x", ""))])
    expected = [["", "alert_opened", "alert_closed"][x] for x in changes if x]
    assert [kind for kind in kinds if "alert" in kind] == expected
    working = ("." + hours).replace("A", ".")
    assert (kinds.count("outage"), kinds.count("recovery")) == (working.count(".x"), working.count("x."))


@given(st.text("ADdgx", max_size=20))
def test_missing_inputs_never_close_an_alert(hours):
    assert "alert_closed" not in [event.kind for event in follow("A" + hours)]


@pytest.mark.parametrize(
    ("marks", "onsets", "expected"),
    [
        (".Dd", [], ["alert_opened", "alert_closed"]),
        (".Dg", [], ["alert_opened"]),
        ("DAd", [], ["alert_opened"]),
        ("AAd", [1], ["alert_opened", "alert_closed"]),
        ("AAAd", [0], ["alert_opened"]),
        ("AdD", [], ["alert_opened"]),
        ("AddddD", [], ["alert_opened", "alert_renewed"]),
        ("AEE.", [0], ["alert_opened", "alert_closed"]),
    ],
)
def test_degraded_forecasts_raise_alerts_and_close_only_some(marks, onsets, expected):
    assert [event.kind for event in follow(marks, onsets)] == expected


def test_a_closing_message_says_whether_an_eruption_came():
    assert follow(".AA.", [2])[-1].body.startswith("An eruption came, at 2020-01-01 02:30 UTC.")
    assert follow(".AA.", [0, 3])[-1].body.startswith("No eruption came")


def test_a_message_gives_each_horizon_the_span_and_what_is_missing():
    row = MARKS["D"] | {"time": iso(TIMES[0]), "version": 4, "horizon": "6h", "probability_2d": 0.9999}
    row |= {"base_rate": 0.1, "alert_threshold": 0.25}
    row |= {"onset_p05": iso(TIMES[1]), "onset_p50": iso(TIMES[6]), "onset_p95": iso(TIMES[20])}
    assert forecast_words(row).splitlines() == [
        "Chance of an eruption by 2020-01-01 06:00 UTC (within 6 hours): 50.0%.",
        "The usual chance is 10.0%, and alerts open above 25.0%.",
        "Chance of an eruption by 2020-01-03 00:00 UTC (within 2 days): over 99.9%.",
        "Next onset: around 2020-01-01 06:00 UTC.",
        "90% chance between 2020-01-01 01:00 UTC and 2020-01-01 20:00 UTC.",
        "This forecast is degraded. mf is missing.",
        "Issued for 2020-01-01 00:00 UTC by version 4.",
    ]


@pytest.mark.parametrize(
    ("once", "gaps", "restarts", "patience"),
    [(False, [1, 1, 5, 1, 60, 1], [60], 4), (True, [60, 60, 2, 58, 60, 600, 60], [600], 181)],
)
def test_a_long_silence_is_announced_and_crons_period_is_no_silence(once, gaps, restarts, patience):
    liveness, settings, now, announced = Liveness(), MonitorSettings(once=once), TIMES[0], []
    for gap in [0, *gaps]:
        now += gap * MINUTE
        announced += [gap for _ in liveness.see_pass(now, settings, HOUR, "")]
    assert announced == restarts and liveness.patience(settings) == patience * MINUTE
