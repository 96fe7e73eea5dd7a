import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eruptcast.tuning.settings import Range
from eruptcast.tuning.space import importances, propose, ranked_study
from eruptcast.tuning.trials import Trial, should_prune

GOALS = {"skill": "maximize"}


def play(space, sampler, count, skill, seed=0):
    trials = []
    while len(trials) < count and (point := propose(space, GOALS, trials, sampler, seed)) is not None:
        trials.append(Trial(len(trials), point, "complete", {"skill": skill(point)}))
    return trials


@settings(max_examples=6)
@given(st.sampled_from(["tpe", "random", "grid"]), st.integers(0, 99))
def test_every_point_is_tried_once_and_then_the_space_is_spent(sampler, seed):
    space = {"a": ("2d", None, "6h"), "b": ([3], [3, 5]), "c": (True, False)}
    trials = play(space, sampler, 99, lambda point: len(point["b"]), seed)
    assert sorted(repr(tuple(t.params.values())) for t in trials) == sorted(
        map(repr, itertools.product(*space.values()))
    )


def test_tpe_homes_in_on_ordered_choices_and_the_key_that_matters_is_found():
    hours = np.random.default_rng(0).permutation(np.arange(1, 101))
    space = {"window": tuple(f"{count}h" for count in hours), "noise": Range(low=0.1, high=1.0, log=True)}
    trials = play(space, "tpe", 30, lambda point: -abs(int(point["window"][:-1]) - 70))
    misses = [-trial.scores["skill"] for trial in trials]
    assert np.median(misses[20:]) < np.median(misses[:10]) / 2
    shares = importances(space, GOALS, trials)
    assert shares["window"] > shares["noise"]


def test_the_key_that_decides_the_score_leads_though_the_best_trials_share_other_values_too():
    space = {"horizon": ("3h", "12h", "36h"), "window": ("3h", "12h", "48h")}
    points = [("12h", "12h")] * 5 + [("12h", "3h"), ("12h", "48h")] * 3 + [("3h", "3h"), ("36h", "12h"), ("36h", "48h")]
    trials = [
        Trial(n, {"horizon": h, "window": w}, "complete", {"skill": 0.3 * (h == "12h") + 0.02 * (w == "12h") + n / 1e4})
        for n, (h, w) in enumerate(points)
    ]
    assert importances(space, GOALS, trials)["horizon"] > 0.7


def test_a_lost_point_is_tried_again_until_it_looks_like_the_cause():
    space, point = {"a": (1, 2)}, {"a": 2}
    lost = [Trial(number, point, "lost") for number in range(3)]
    assert propose(space, GOALS, lost[:2], "grid", 0) == point
    assert propose(space, GOALS, lost, "grid", 0) == {"a": 1}
    assert propose(space, GOALS, [lost[0], Trial(1, point, "running")], "grid", 0) == {"a": 1}


@pytest.mark.parametrize(("direction", "bars", "worse"), [("maximize", [1, 20], -0.1), ("minimize", [3, 20], 0.1)])
def test_the_bar_rises_to_the_median_of_complete_trials(direction, bars, worse):
    trials = [Trial(n, {}, "complete", {"skill": 0}, (n, 10 * n, 0)) for n in range(5)]
    rivals = ranked_study({}, {"skill": direction}, trials)
    for stage, bar in enumerate(bars):
        assert should_prune(rivals, stage, bar + worse) and not should_prune(rivals, stage, bar)
    assert not should_prune(rivals, 2, 1000 * worse)  # a trial that has run every stage is complete


def test_tpe_starts_with_all_durations_short_then_middling_then_long():
    space = {"window": ("48h", "3h", "12h"), "horizon": ("1h", "2h", "3h", "4h", "5h", "6h"), "trees": (1, 2)}
    points = [trial.params for trial in play(space, "tpe", 3, lambda point: 0)]
    assert [(point["window"], point["horizon"]) for point in points] == [("3h", "2h"), ("12h", "4h"), ("48h", "6h")]
