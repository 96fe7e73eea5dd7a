"""The terms that reports use. A page defines those that appear on it."""

import re
from collections.abc import Mapping

from eruptcast.evaluation.metrics import METRICS

TERMS = {
    "Onset": "The moment at which an eruption starts.",
    "Repose": "The quiet time from one eruption to the next.",
    "Stream": "One series of measurements, such as tremor amplitude or tilt.",
    "Window": "The stretch of recent data that a forecast reads.",
    "Horizon": "How far ahead a forecast looks.",
    "Pre-eruptive": "Of a time: an onset follows within the horizon. Any other time is quiet.",
    "Out of sample": "Forecast by a model that had not learnt from that time.",
    "Retrospective": "Forecast by a model that had learnt from later eruptions, as no live forecast can.",
    "Test eruption": "An eruption whose onset lay within the horizon of a scored forecast.",
    "Fold": "A part of the test period that one fitted model forecast.",
    "Baseline": "A simple forecast that a model must beat to be worth running.",
    "Base rate": "The share of times that are pre-eruptive.",
    "Climatology": "The baseline that always forecasts the base rate seen so far.",
    "Renewal": "The baseline that knows only the time since the last eruption, and the lengths of earlier reposes.",
    "Amplitude": "As a baseline: the forecast from how high one stream has lately been, compared with its past.",
    **{metric.title: metric.meaning for metric in METRICS.values() if metric.title},
    "p": "The share of copies of the forecast, shifted in time, that rank the times as well as it does. Below 0.05, "
    "its timing is unlikely to be luck.",
    "95% interval": "The range of a score when whole eruption cycles are drawn again at random. Few eruptions make "
    "it wide.",
    "Calibrated": "Of a forecast: when it says 30%, an onset follows about 3 times in 10.",
    "Alert": "A forecast above a threshold that was set from earlier data. A false one ends with no onset.",
    "Outage": "A time with no forecast, as when data is missing. It is scored as climatology.",
    "Degraded": "Of a forecast: made without some input that the model normally has.",
    "90% span": "The stretch of time in which the next onset should come 9 times in 10.",
    "Pinball skill": "How much closer the forecast times were to the true onsets than the renewal baseline's, "
    "allowing for their stated spread. 1 is perfect, and 0 is no better.",
    "Expert": "One of the forecasts that a mixture averages. Its weight follows its record up to that time.",
    "Consensus": "The share of a forest's decision trees, its members, that vote for an eruption.",
}


def terms_in(text: str, own: Mapping[str, str]) -> dict[str, str]:
    """The shared terms that ``text`` uses, and then a report's ``own``."""
    return {term: meaning for term, meaning in TERMS.items() if re.search(_pattern(term), text, re.I)} | dict(own)


def _pattern(term: str) -> str:
    return r"\bp [=<]" if term == "p" else rf"\b{re.escape(term)}s?\b".replace(r"\ ", "[ -]")
