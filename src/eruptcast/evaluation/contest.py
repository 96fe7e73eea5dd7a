"""Which of two tested forecasts is the better, if they answer the same question."""

from dataclasses import dataclass
from datetime import timedelta

import pandas as pd

from eruptcast.data.grid import format_time
from eruptcast.errors import UserError
from eruptcast.evaluation.comparison import Comparison, compare_forecasts
from eruptcast.evaluation.rows import CLIMATOLOGY
from eruptcast.evaluation.verdict import FEWEST_TO_JUDGE, LEAK
from eruptcast.words import counted, duration_words, listed

_COLUMNS = ("time", "status", "probability", "label", CLIMATOLOGY)


@dataclass(frozen=True, eq=False)
class Entrant:
    """An out-of-sample table, with as much as is known of how it was tested."""

    name: str
    table: pd.DataFrame
    horizon: timedelta | None = None
    onsets: pd.DatetimeIndex | None = None
    verdict: str = ""
    retrospective: bool = False


@dataclass(frozen=True, eq=False)
class Contest:
    """Two forecasts, their paired difference, and what it means."""

    first: Entrant
    second: Entrant
    comparison: Comparison

    @property
    def metrics(self) -> dict[str, float]:
        """`lead`, `lead_low` and `lead_high`, the counts, and each side's scores under `first/` and `second/`."""
        found = self.comparison
        metrics = {"lead": found.lead, "lead_low": found.lead_low, "lead_high": found.lead_high}
        metrics |= {"n_shared_times": found.n_times, "n_shared_eruptions": found.n_eruptions}
        for side, scores in {"first": found.first, "second": found.second}.items():
            metrics |= {f"{side}/{key}": value for key, value in scores.items()}
        return metrics

    @property
    def verdict(self) -> str:
        """The finding, with its figures. No winner is named where one side saw the future."""
        found, sides = self.comparison, {"A": self.first, "B": self.second}
        leaking = [side for side, entrant in sides.items() if entrant.verdict.startswith(LEAK)]
        hindsight = [side for side, entrant in sides.items() if entrant.retrospective]
        ahead, behind = "AB" if found.lead >= 0 else "BA"
        if leaking:
            finding = f"Not to be trusted: the data of {listed(leaking)} leaks the future"
        elif len(hindsight) == 1:
            finding = f"No fair comparison: {hindsight[0]} is retrospective, so its models saw later eruptions"
        elif found.n_eruptions < FEWEST_TO_JUDGE:
            finding = "Too few shared eruptions to tell them apart"
        elif max(abs(found.lead_low), abs(found.lead_high)) < 5e-4:
            finding = "No difference: A and B score the same"
        elif found.lead_low <= 0 <= found.lead_high:
            finding = f"No clear difference: {ahead} is ahead, but within sampling error"
        else:
            finding = f"{ahead} is clearly better than {behind}"
        bounds = f", with a 95% interval of {found.lead_low:z.3f} to {found.lead_high:z.3f}"
        return (
            f"{finding} (Brier skill {found.first['brier_skill']:z.3f} for A and {found.second['brier_skill']:z.3f} "
            f"for B; A's lead is {found.lead:z.3f}{bounds if found.n_eruptions >= FEWEST_TO_JUDGE else ''}, "
            f"on {counted(found.n_eruptions, 'shared eruption')}). "
            f"A is {self.first.name}, and B is {self.second.name}."
        )


def hold_contest(first: Entrant, second: Entrant, *, n_bootstrap: int = 1000, seed: int = 0) -> Contest:
    """Compare two forecasts on the times that they share. Other horizons or catalogues are refused."""
    for entrant in (first, second):
        _check_table(entrant)
    if first.horizon and second.horizon and first.horizon != second.horizon:
        raise UserError(
            f"The horizons differ: {duration_words(first.horizon)} for {first.name}, and "
            f"{duration_words(second.horizon)} for {second.name}. Test both with the same scales.horizon."
        )
    found = compare_forecasts(first.table, second.table, first.onsets, n_bootstrap=n_bootstrap, seed=seed)
    if found is None:
        raise UserError(
            f"The two share no scored time: {_period(first)}, and {_period(second)}. Test both on the same site, "
            "with the same validation.test_start and scales.step."
        )
    if found.n_disputed:
        raise UserError(
            f"The two disagree on whether an onset followed {found.n_disputed:,} of the {found.n_times:,} times that "
            "they share, so their catalogues or horizons differ. Test both with the same site.eruptions and "
            "scales.horizon."
        )
    if not found.n_eruptions:
        raise UserError(f"No eruption follows any time that the two share: {_period(first)}, and {_period(second)}.")
    return Contest(first, second, found)


def _check_table(entrant: Entrant) -> None:
    if lacking := [name for name in _COLUMNS if name not in entrant.table]:
        raise UserError(
            f"The table of {entrant.name} has not been scored: it lacks {listed(lacking)}. Pass it to `score` first."
        )
    if entrant.table.empty or not entrant.table["time"].is_unique:
        raise UserError(f"The table of {entrant.name} is not one site's forecast, with one row for each time.")


def _period(entrant: Entrant) -> str:
    start, end = (format_time(time) for time in entrant.table["time"].iloc[[0, -1]])
    return f"{entrant.name} runs from {start} to {end}"
