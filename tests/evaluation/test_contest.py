from dataclasses import replace

import pytest

from eruptcast.errors import UserError
from eruptcast.evaluation.contest import Entrant, hold_contest
from eruptcast.evaluation.verdict import LEAK
from tests.support.forecasts import HOUR, forecast_table, reposes

CATALOGUE = reposes()


def entrant(sureness, catalogue=CATALOGUE, rows=slice(None), **about):
    return Entrant("it", forecast_table(catalogue, sureness)[rows], 6 * HOUR, catalogue.onsets, **about)


def uneven():
    """Perfect in half of the test, and no better than climatology in the other."""
    found = entrant(1.0)
    found.table.loc[400:, "probability"] = 0.15
    return found


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (entrant(0.5), entrant(0.2), "A is clearly better than B (Brier skill 0.750 for A and 0.360 for B"),
        (entrant(0.2), entrant(0.5), "B is clearly better than A"),
        (entrant(0.5), entrant(0.5), "No difference"),
        (uneven(), entrant(0.25), "No clear difference"),
        (entrant(0.5), entrant(0.2, rows=slice(120)), "Too few shared eruptions"),
        (entrant(0.9, verdict=LEAK), entrant(0.2), "Not to be trusted: the data of A leaks"),
        (entrant(0.2), entrant(0.9, retrospective=True), "No fair comparison: B is retrospective"),
    ],
)
def test_the_verdict_names_a_winner_only_on_fair_and_clear_evidence(first, second, words):
    assert hold_contest(first, second).verdict.startswith(words)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (replace(entrant(0.5), horizon=7 * HOUR), "horizons differ: 6 hours for it, and 7 hours"),
        (entrant(0.5, CATALOGUE.take(CATALOGUE.onsets != CATALOGUE.onsets[3])), "whether an onset followed 6 of"),
        (entrant(0.5, rows=slice(500, None)), "share no scored time"),
        (entrant(0.5, rows=slice(10)), "No eruption follows"),
        (Entrant("it", entrant(0.5).table[["time", "probability"]]), "Pass it to `score` first"),
    ],
)
def test_unlike_forecasts_are_refused(other, words):
    with pytest.raises(UserError, match=words):
        hold_contest(entrant(0.5, rows=slice(400)), other)
