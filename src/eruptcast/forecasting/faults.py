"""All that can be wrong with a model's inputs, with the status and the words for each."""

from collections.abc import Iterable
from enum import IntEnum, auto

from eruptcast.words import listed


class Fault(IntEnum):
    """What is wrong with an input. Of several, the highest is the one that names the status."""

    NONE = 0
    FEW_CYCLES = auto()
    GAP_IN_CYCLE = auto()
    EARLIER_DOUBT = auto()
    EARLIER_FAULT = auto()
    GAP_IN_WINDOW = auto()
    UNUSUAL = auto()
    FACT_MISSING = auto()
    """Up to here an expert still forecasts, and the row is `degraded`. After it, an expert sits out."""
    FAULT_IN_CYCLE = auto()
    OVERDUE = auto()
    UNLISTED = auto()
    SHOWN = auto()
    OUT_OF_RANGE = auto()
    OTHER_UNITS = auto()
    FLAT_FEED = auto()
    STUCK = auto()
    RECENT_GAP = auto()
    LOW_COVERAGE = auto()
    SHORT_FEED = auto()


WORST_TOLERATED = Fault.FACT_MISSING
NO_FORECAST = "no_forecast"
_DOUBTFUL, _SHORT = "doubtful_catalogue", "short_history"

_WORDS = {
    Fault.FEW_CYCLES: (_SHORT, "The data does not reach back through all the cycles that the model reads."),
    Fault.GAP_IN_CYCLE: (NO_FORECAST, "The model reads an earlier part of this cycle, in which {} had a gap."),
    Fault.GAP_IN_WINDOW: (NO_FORECAST, "The window of {} has a gap."),
    Fault.EARLIER_DOUBT: (NO_FORECAST, "An onset seems to be unlisted in one of the last few cycles."),
    Fault.EARLIER_FAULT: (NO_FORECAST, "The model still reads a stretch in which {} stuck or left the training range."),
    Fault.UNUSUAL: (NO_FORECAST, "The size of {} is unlike the baseline's: a real change, or a new gain."),
    Fault.FACT_MISSING: (NO_FORECAST, "The catalogue does not give the last eruption's {}."),
    Fault.FAULT_IN_CYCLE: ("out_of_range", "In this cycle or the last, {} seems to have been in other units."),
    Fault.OVERDUE: (_DOUBTFUL, "The repose is far longer than any in training, so an onset may be unlisted."),
    Fault.UNLISTED: (_SHORT, "The catalogue does not go on from the last onset that the model was trained on."),
    Fault.SHOWN: (_DOUBTFUL, "The streams have changed as they do in an eruption, and the catalogue lists none."),
    Fault.OUT_OF_RANGE: ("out_of_range", "The size of {} is outside the range of training, as after a change of gain."),
    Fault.OTHER_UNITS: ("out_of_range", "The size of {} is far outside the range of training, as in other units."),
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
