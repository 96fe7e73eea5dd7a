"""All that can be wrong with a model's inputs, with the status and the words for each."""

from collections.abc import Iterable
from enum import IntEnum

from eruptcast.words import listed


class Fault(IntEnum):
    """What is wrong with an input. Of several, the highest is the one that names the status."""

    NONE = 0
    FEW_CYCLES = 1
    EARLIER_DOUBT = 2
    EARLIER_FAULT = 3
    UNUSUAL = 4
    FACT_MISSING = 5
    """Up to here an expert still forecasts, and the row is `degraded`. After it, an expert sits out."""
    FAULT_IN_CYCLE = 6
    OVERDUE = 7
    UNLISTED = 8
    SHOWN = 9
    OUT_OF_RANGE = 10
    FLAT_FEED = 11
    STUCK = 12
    RECENT_GAP = 13
    LOW_COVERAGE = 14
    SHORT_FEED = 15


WORST_TOLERATED = Fault.FACT_MISSING
NO_FORECAST = "no_forecast"
_DOUBTFUL, _SHORT = "doubtful_catalogue", "short_history"

_WORDS = {
    Fault.FEW_CYCLES: (_SHORT, "The data does not reach back through all the cycles that the model reads."),
    Fault.EARLIER_DOUBT: (NO_FORECAST, "An onset seems to be unlisted in one of the last few cycles."),
    Fault.EARLIER_FAULT: (NO_FORECAST, "The model still reads a stretch in which {} stuck or left the training range."),
    Fault.UNUSUAL: (NO_FORECAST, "The size of {} is unlike the baseline's: a real change, or a new gain."),
    Fault.FACT_MISSING: (NO_FORECAST, "The catalogue does not give the last eruption's {}."),
    Fault.FAULT_IN_CYCLE: ("out_of_range", "In this cycle or the last, {} stuck or left the training range."),
    Fault.OVERDUE: (_DOUBTFUL, "The repose is far longer than any in training, so an onset may be unlisted."),
    Fault.UNLISTED: (_SHORT, "The catalogue does not go on from the last onset that the model was trained on."),
    Fault.SHOWN: (_DOUBTFUL, "The streams have changed as they do in an eruption, and the catalogue lists none."),
    Fault.OUT_OF_RANGE: ("out_of_range", "The size of {} is far from training's: another gain or unit, or a fault."),
    Fault.FLAT_FEED: (_SHORT, "All that was given of {} is one value, which is too little to rule out a stuck sensor."),
    Fault.STUCK: ("stuck", "One value has lasted in {} for over twice as long as any did in training."),
    Fault.RECENT_GAP: ("low_coverage", "The latest rows of {} are missing."),
    Fault.LOW_COVERAGE: ("low_coverage", "Too much of the window of {} is missing."),
    Fault.SHORT_FEED: (_SHORT, "The streams do not reach back as far as the model reads."),
}


def status_of(fault: int) -> str:
    """The status of a row that this fault leaves without a forecast."""
    return _WORDS[Fault(fault)][0]


def reason_of(found: Iterable[tuple[str, int]]) -> str:
    """A sentence for each kind of fault, the worst first, from each input's name and its fault."""
    inputs: dict[int, list[str]] = {}
    for name, fault in found:
        if fault:
            inputs.setdefault(fault, []).append(name)
    faults = [Fault.SHORT_FEED] if Fault.SHORT_FEED in inputs else sorted(map(Fault, inputs), reverse=True)
    return " ".join(_WORDS[fault][1].format(listed(inputs[fault])) for fault in faults)
