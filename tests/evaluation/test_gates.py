import numpy as np
import pandas as pd
import pytest

from eruptcast.config.promotion import PromoteSettings
from eruptcast.evaluation.gates import champion_gate, evidence_gates, likeness_gate, warning_tags
from eruptcast.tracking.history import line_of_champions

GOOD = {
    "n_test_eruptions": 9,
    "p_value": 0.002,
    "brier_skill": 0.3,
    "baseline/renewal/brier_skill": 0.1,
    "calibration_error": 0.03,
    "mean_probability": 0.1,
    "base_rate": 0.11,
}
TAGS = {"kind": "forecaster", "site": "a", "simulated": "false", "horizon": "6h", "retrospective": "false"}


def forecast(sharpness, cycles=10, shift=0):
    labels = np.roll(np.tile(np.arange(20) >= 17, cycles), shift).astype(np.int8)
    times = pd.date_range("2020", periods=len(labels), freq="h")
    columns = {"probability": 0.15 + sharpness * (labels - 0.15), "baseline/climatology": 0.15, "status": "ok"}
    return pd.DataFrame({"time": times, "label": labels, **columns})


@pytest.mark.parametrize(
    ("metrics", "tags", "failing"),
    [
        ({}, {}, []),
        ({"n_test_eruptions": 4}, {}, ["held-out eruptions"]),
        ({"p_value": 0.05}, {}, ["null test"]),
        ({"brier_skill": -0.01}, {}, ["skill", "best baseline"]),
        ({"baseline/amplitude/mf/brier_skill": 0.31}, {}, ["best baseline"]),
        ({"calibration_error": 0.2}, {}, ["calibration"]),
        ({"mean_probability": 0.04}, {}, ["calibration"]),
        ({}, {"retrospective": "true"}, ["prospective evidence"]),
        ({}, {"kind": "regimes"}, ["stability"]),
        ({}, warning_tags({}), []),
        ({}, warning_tags({"leak": "The streams lead by 10 hours."}), ["no leak"]),
        ({}, warning_tags({"holes": "No onsets at night."}), ["complete catalogue"]),
        ({"onset_coverage_50": 0.25, "onset_coverage_90": 1.0}, {}, []),
        ({"onset_coverage_50": 0.5, "onset_coverage_90": 0.55}, {}, ["90 percent span"]),
        ({"onset_coverage_50": 0.25, "onset_coverage_90": 0.9, "n_timed_onsets": 200}, {}, ["50 percent span"]),
        ({"onset_coverage_50": 0.75, "n_timed_onsets": 200}, {}, ["50 percent span"]),
        ({"onset_coverage_90": 0.75, "onset_coverage_90_high": 0.87, "n_timed_onsets": 200}, {}, []),
    ],
)
def test_each_gate_can_fail_alone(metrics, tags, failing):
    gates = evidence_gates(GOOD | metrics, TAGS | tags, PromoteSettings())
    assert [gate.name for gate in gates if not gate.passed] == failing


@pytest.mark.parametrize("count", [5, 12, 100, 2000])
def test_spans_that_are_right_seldom_fail_by_chance(count):
    places = np.random.default_rng(0).uniform(size=(400, count))  # where each onset falls in its forecast
    refused = 0
    for distance in np.abs(places - 0.5):
        coverage = {"onset_coverage_50": (distance < 0.25).mean(), "onset_coverage_90": (distance < 0.45).mean()}
        gates = evidence_gates(GOOD | coverage | {"n_timed_onsets": count}, TAGS, PromoteSettings())
        refused += not all(gate.passed for gate in gates)
    assert refused / 400 < 0.1


@pytest.mark.parametrize("change", [{"horizon": "12h"}, {"site": "b"}, {"simulated": "true"}])
def test_unlike_models_are_not_compared(change):
    assert likeness_gate(TAGS, TAGS).passed and not likeness_gate(TAGS | change, TAGS).passed


@pytest.mark.parametrize(
    ("champion", "passed", "words"),
    [
        (forecast(0.5), True, "on 10 shared"),
        (forecast(0.3), True, "on 10 shared"),
        (forecast(0.7), False, "on 10 shared"),
        (forecast(0.1, cycles=3), False, "share 3 eruptions"),
        (forecast(0.1).assign(time=pd.date_range("2030", periods=200, freq="h")), False, "share 0 eruptions"),
        (forecast(0.1, shift=8), False, "different eruptions"),
    ],
)
def test_the_champion_is_met_on_shared_times(champion, passed, words):
    gate = champion_gate(forecast(0.5), champion, PromoteSettings())
    assert gate.passed == passed and words in gate.figures


def test_rollbacks_walk_back_and_notice_an_alias_moved_by_hand():
    moves = [("promote", 1, None), ("promote", 2, 1), ("override", 3, 2), ("rollback", 2, 3), ("promote", 5, 4)]
    assert line_of_champions([dict(zip(("action", "version", "previous"), x, strict=True)) for x in moves]) == [
        1,
        2,
        4,
        5,
    ]
