"""Set two forecasts beside each other on the times that they share, with an interval for the difference."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eruptcast.evaluation.bootstrap import CycleBootstrap, interval
from eruptcast.evaluation.metrics import auc, brier_skill, finite
from eruptcast.evaluation.rows import CLIMATOLOGY, scored_rows

_LABELS_AGREEING = 0.8  # of the pre-eruptive times; a revised catalogue may move a few


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two forecasts, scored on the same times and resampled with the same draws of eruption cycles."""

    first: dict[str, float]
    """`brier_skill`, with `brier_skill_low` and `brier_skill_high`, and `auc`."""
    second: dict[str, float]
    lead: float
    """The first's Brier skill less the second's."""
    lead_low: float
    lead_high: float
    n_eruptions: int
    same_eruptions: bool
    """False if the two disagree on which times were pre-eruptive, as other catalogues or horizons do."""
    n_disputed: int
    """At how many times they disagree on that."""
    running_lead: pd.Series
    """By time, the part of the lead that had been earned by then."""

    @property
    def n_times(self) -> int:
        """How many times both were scored on."""
        return len(self.running_lead)


def compare_forecasts(
    first: pd.DataFrame,
    second: pd.DataFrame,
    onsets: pd.DatetimeIndex | None = None,
    *,
    across_horizons: bool = False,
    n_bootstrap: int = 2000,
    seed: int = 0,
) -> Comparison | None:
    """Compare two out-of-sample tables, or return None if they share no scored time.

    Both are scored on the first's labels, against the mean of their climatologies, so that neither gains from a poor
    reference. With ``across_horizons`` each keeps its own labels and climatology. Without ``onsets``, a cycle ends
    with each run of pre-eruptive times.
    """
    both = [scored_rows(table).set_index("time") for table in (first, second)]
    times = pd.DatetimeIndex(both[0].index.intersection(both[1].index))
    if not len(times):
        return None
    labels, forecasts, references = (
        [table[column].loc[times].to_numpy(float) for table in both] for column in ("label", "probability", CLIMATOLOGY)
    )
    same_eruptions = np.minimum(*labels).sum() >= _LABELS_AGREEING * np.maximum(*labels).sum()
    n_disputed = int((labels[0] != labels[1]).sum())
    if not across_horizons:
        labels, references = [labels[0]] * 2, [(references[0] + references[1]) / 2] * 2
    cycles = (np.diff(labels[0], prepend=0) < 0).cumsum() if onsets is None else onsets.searchsorted(times)
    scores, draws, gains = [], [], []
    for label, forecast, reference in zip(labels, forecasts, references, strict=True):
        draws.append(CycleBootstrap(label, cycles, n_bootstrap, seed).brier_skill(forecast, reference))
        found = {"brier_skill": brier_skill(label, forecast, reference), "auc": auc(label, forecast)}
        scores.append(finite(found | interval("brier_skill", draws[-1])))
        to_beat = (reference - label) ** 2
        gains.append((to_beat - (forecast - label) ** 2).cumsum() / to_beat.sum())
    running_lead = pd.Series(gains[0] - gains[1], times)
    return Comparison(
        first=scores[0],
        second=scores[1],
        lead=float(running_lead.iloc[-1]),
        **interval("lead", draws[0] - draws[1]),
        n_eruptions=len(np.unique(cycles[labels[0] == 1])),
        same_eruptions=bool(same_eruptions),
        n_disputed=n_disputed,
        running_lead=running_lead,
    )
