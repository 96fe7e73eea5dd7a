"""The search for precursor templates, and what it found."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from eruptcast.feature_extraction.scales import HOUR
from eruptcast.studies.templates.checks import leading, precursor_fits, score_held_out
from eruptcast.studies.templates.plan import SearchPlan
from eruptcast.studies.templates.search import ranked_table, search, search_shifted
from eruptcast.studies.templates.settings import TemplateSettings

_NEAR_TIE = 1.0
"""Within this of the best fit, in Schwarz's criterion, a length is at least 60% as likely as the best."""


@dataclass(frozen=True, eq=False)
class TemplateStudy:
    """A finished search: every template, the counts of the shifted catalogues, and the held-out scores."""

    plan: SearchPlan
    series: np.ndarray
    table: pd.DataFrame
    """Every template that was tested, ranked."""
    shifted: pd.DataFrame
    held_out: pd.DataFrame

    @property
    def n_significant(self) -> int:
        """How many templates pass the control of false discoveries."""
        return int(self.table["significant"].sum())

    @property
    def confirmed(self) -> pd.DataFrame:
        """The leading templates that hold on the held-out eruptions, the surest first."""
        return self.held_out[self.held_out["confirmed"]].sort_values("held_out_p", kind="stable")

    @property
    def shifted_p_value(self) -> float:
        """The share of all the catalogues, the true one among them, with as many discoveries as the true one."""
        return float((1 + (self.shifted["n_significant"] >= self.n_significant).sum()) / (1 + len(self.shifted)))

    @cached_property
    def counts(self) -> dict[str, pd.DataFrame]:
        """The templates that were tested, significant and among the best, by `length_hours`, `stream` and `family`."""
        counted = self.table[["length_hours", "stream", "family", "significant", "best"]].assign(tested=True)
        return {
            key: counted.groupby(key, observed=True)[["tested", "significant", "best"]].sum().reset_index()
            for key in ("length_hours", "stream", "family")
        }

    @property
    def best_stream(self) -> str | None:
        """The stream that most of the best templates come from."""
        return str(self._most("stream")) if self.n_significant else None

    @property
    def best_length(self) -> timedelta | None:
        """The paper's choice of horizon: the length that most of the best templates have."""
        return float(self._most("length_hours")) * HOUR if self.n_significant else None

    @cached_property
    def precursor_fits(self) -> pd.Series:
        """By length, how well a precursor explains the significant leading features in training."""
        return precursor_fits(self.held_out[self.held_out["significant"]], self.series, self.plan).dropna()

    @property
    def precursor_length(self) -> timedelta | None:
        """From the training eruptions alone. None where no length fits better than no precursor."""
        fits = self.precursor_fits
        return fits.idxmax() if fits.max() > 0 else None

    @property
    def likely_lengths(self) -> list[timedelta]:
        """The precursor's length, and any other that fits nearly as well."""
        fits = self.precursor_fits
        return list(fits.index[fits > fits.max() - _NEAR_TIE]) if self.precursor_length else []

    @property
    def recommended_horizon(self) -> timedelta | None:
        """The precursor's length, once a template is confirmed, and only if no other length nearly ties with it."""
        lengths = self.likely_lengths
        return max(lengths[0], self.plan.scales.step) if len(lengths) == 1 and len(self.confirmed) else None

    @property
    def spans(self) -> dict[str, timedelta | None]:
        """The three lengths, by the names that a result gives them."""
        return {name: getattr(self, name) for name in ("best_length", "precursor_length", "recommended_horizon")}

    @property
    def metrics(self) -> dict[str, float]:
        """The counts and scores that the run logs."""
        return {
            "n_tested": len(self.table),
            "n_untestable": len(self.series) * len(self.plan.lengths) * len(self.plan.training.anchors)
            - len(self.table),
            "n_significant": self.n_significant,
            "n_best": int(self.table["best"].sum()),
            "n_confirmed": len(self.confirmed),
            "n_training_eruptions": len(self.plan.training.anchors),
            "n_held_out_eruptions": len(self.plan.held_out.anchors),
            "shifted/median_significant": float(self.shifted["n_significant"].median()),
            "shifted/most_significant": int(self.shifted["n_significant"].max()),
            "shifted/p_value": self.shifted_p_value,
            "held_out/median_auc": float(self.held_out["held_out_auc"].dropna().median()),
        } | {f"{name}_hours": span / HOUR for name, span in self.spans.items() if span}

    def _most(self, key: str) -> str | float:
        most: str | float = self.counts[key].sort_values(["best", "significant"])[key].iloc[-1]
        return most


def study_templates(series: np.ndarray, plan: SearchPlan, settings: TemplateSettings, *, n_jobs: int) -> TemplateStudy:
    """Search the training eruptions and shifted catalogues, then score the leading templates on the held-out ones."""
    table = ranked_table(search(series, plan, n_jobs=n_jobs), plan, settings.fdr, settings.best_share)
    shifted = search_shifted(series, plan, settings.n_shifts, settings.fdr, n_jobs=n_jobs)
    held_out = score_held_out(leading(table, settings.n_held_out), series, plan, settings.fdr)
    return TemplateStudy(plan, series, table, shifted, held_out)
