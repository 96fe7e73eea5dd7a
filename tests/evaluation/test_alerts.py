import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.alerts import alert_metrics, eruption_outcomes
from tests.support.forecasts import HOUR, at, forecast_table

STATUSES = {"x": "low_coverage", "D": "degraded", "u": "unobserved", "e": "erupting"}


def scored(hours, onsets):
    """``hours`` is A for an alert (D if degraded), . for none, and otherwise one of STATUSES. The horizon is 3h."""
    catalogue = Catalogue.of(at(onsets))
    table = forecast_table(catalogue, times=at(range(len(hours))), horizon=3 * HOUR)
    table = table.assign(alert=[mark in "AD" for mark in hours], status=[STATUSES.get(mark, "ok") for mark in hours])
    outcomes = eruption_outcomes(table, catalogue.onsets, HOUR)
    return outcomes, {key.removeprefix("alerts/"): x for key, x in alert_metrics(table, outcomes, HOUR).items()}


def test_eruptions_are_caught_missed_or_lost_in_an_outage():
    outcomes, metrics = scored("..AAA...A...xx..AA..", [4.5, 10.5, 13.2])
    assert list(outcomes["outcome"]) == ["caught", "missed", "outage"]
    assert outcomes["lead_hours"].iloc[0] == 2.5
    assert (metrics["false_alerts"], metrics["time_in_alert"]) == (2, 6 / 18)
    assert metrics["false_alerts_per_year"] == pytest.approx(2 / 18 * 24 * 365.25)


def test_lead_time_is_never_backdated():
    assert scored("AA.AA", [4.5])[0]["lead_hours"].tolist() == [1.5]
    assert scored("AAAAAA", [2.5, 5.5])[0]["lead_hours"].tolist() == [2.5, 3]
    assert scored("...AA", [2.9])[0]["outcome"].tolist() == ["missed"]


@pytest.mark.parametrize(
    ("hours", "onsets", "caught", "missed", "false", "still_open"),
    [
        (".A....AA", [1.5, 9.5], 2, 0, 0, 0),  # the second onset is past the last row, but within its horizon
        (".A....AA", [1.5, 30], 1, 0, 0, 1),
        (".A...A..", [1.5, 9.5], 1, 1, 1, 0),
        (".A..AAuuuu...", [1.5, 9.5], 1, 0, 0, 1),  # an onset that ends an unwatched stretch tests nothing
        (".Deee..", [1.5, 4.5], 1, 0, 0, 0),
    ],
)
def test_only_an_alert_that_was_seen_to_fail_is_false(hours, onsets, caught, missed, false, still_open):
    metrics = scored(hours, onsets)[1]
    names = "eruptions_caught", "eruptions_missed", "false_alerts", "open_alerts"
    assert [metrics[name] for name in names] == [caught, missed, false, still_open]


@given(st.text("AD.xue", min_size=1, max_size=30), st.sets(st.integers(-8, 140), min_size=1, max_size=12))
def test_every_eruption_that_a_scored_time_could_foresee_has_one_outcome(hours, quarters):
    onsets = np.array(sorted(quarters)) / 4
    ahead = [(hour, onsets[onsets >= hour][:1]) for hour, mark in enumerate(hours) if mark not in "ue"]
    foreseeable = sorted({onset for hour, first in ahead for onset in first if onset < hour + 3})
    outcomes, metrics = scored(hours, onsets)
    assert list(outcomes["onset"]) == list(at(foreseeable)) and metrics["false_alerts"] >= 0
    assert sum(metrics[f"eruptions_{name}"] for name in ("caught", "missed", "in_outage")) == len(foreseeable)
