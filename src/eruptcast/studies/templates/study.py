"""The search for precursor templates, and what it found."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.studies.templates.checks import leading, precursor_fits, score_held_out
from eruptcast.studies.templates.plan import Plan
from eruptcast.studies.templates.search import ranked_table, search, search_shifted
from eruptcast.studies.templates.settings import TemplateSettings


@dataclass(frozen=True, eq=False)
class TemplateStudy:
    plan: Plan
    series: np.ndarray
    table: pd.DataFrame
    """Every template that was tested, ranked."""
    shifted: pd.DataFrame
    held_out: pd.DataFrame

    @property
    def n_significant(self) -> int:
        return int(self.table["significant"].sum())

    @property
    def n_confirmed(self) -> int:
        return int(self.held_out["confirmed"].sum())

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
        return str(self._most("stream")) if self.n_significant else None

    @property
    def best_length(self) -> timedelta | None:
        """The paper's choice of horizon: the length that most of the best templates have."""
        return float(self._most("length_hours")) * HOUR if self.n_significant else None

    @cached_property
    def precursor_fits(self) -> pd.Series:
        return precursor_fits(self.held_out[self.held_out["significant"]], self.series, self.plan).dropna()

    @property
    def precursor_length(self) -> timedelta | None:
        """From the training eruptions alone. None where no length fits better than no precursor."""
        fits = self.precursor_fits
        return fits.idxmax() if fits.max() > 0 else None

    @property
    def recommended_horizon(self) -> timedelta | None:
        """The precursor's length, once the held-out eruptions have confirmed a template."""
        length, step = self.precursor_length, self.plan.scales.step
        return max(length, step) if length and self.n_confirmed else None

    @property
    def metrics(self) -> dict[str, float]:
        spans = {name: getattr(self, name) for name in ("best_length", "precursor_length", "recommended_horizon")}
        return {
            "n_tested": len(self.table),
            "n_untestable": len(self.series) * len(self.plan.lengths) * len(self.plan.training.anchors)
            - len(self.table),
            "n_significant": self.n_significant,
            "n_best": int(self.table["best"].sum()),
            "n_confirmed": self.n_confirmed,
            "n_training_eruptions": len(self.plan.training.anchors),
            "n_held_out_eruptions": len(self.plan.held_out.anchors),
            "shifted/median_significant": float(self.shifted["n_significant"].median()),
            "shifted/most_significant": int(self.shifted["n_significant"].max()),
            "shifted/p_value": self.shifted_p_value,
            "held_out/median_auc": float(self.held_out["held_out_auc"].dropna().median()),
        } | {f"{name}_hours": span / HOUR for name, span in spans.items() if span}

    @property
    def verdict(self) -> str:
        shifted, n_held_out = self.shifted["n_significant"], len(self.plan.held_out.anchors)
        found = (
            f"{self.n_significant:,} of {len(self.table):,} templates from {len(self.plan.training.anchors)} training "
            f"eruptions are significant, against a median of {shifted.median():,.0f} and at most {shifted.max():,} for "
            f"{len(shifted)} shifted catalogues (p = {self.shifted_p_value:.2f})."
        )
        if not self.n_significant:
            return f"No template is confirmed. {found}"
        checked = (
            f"{self.n_confirmed} of the {len(self.held_out)} leading ones hold on {n_held_out} held-out eruptions."
        )
        if not self.n_confirmed:
            return f"No template is confirmed. {found} {checked}"
        verdict = f"Templates recur before held-out eruptions. {found} {checked}"
        if shifted.max() >= self.n_significant:
            verdict += " A shifted catalogue finds as many, so the number of discoveries is weak evidence."
        if (length := self.best_length) and (horizon := self.recommended_horizon):
            verdict += (
                f" The commonest stream among the best is {self.best_stream}, and the commonest length "
                f"{format_duration(length)}. The recommended horizon is {format_duration(horizon)}."
            )
        return verdict

    def _most(self, key: str) -> str | float:
        most: str | float = self.counts[key].sort_values(["best", "significant"])[key].iloc[-1]
        return most


def study_templates(series: np.ndarray, plan: Plan, settings: TemplateSettings, *, n_jobs: int) -> TemplateStudy:
    """Search the training eruptions and shifted catalogues, then score the leading templates on the held-out ones."""
    table = ranked_table(search(series, plan, n_jobs=n_jobs), plan, settings.fdr, settings.best_share)
    shifted = search_shifted(series, plan, settings.n_shifts, settings.fdr, n_jobs=n_jobs)
    held_out = score_held_out(leading(table, settings.n_held_out), series, plan, settings.fdr)
    return TemplateStudy(plan, series, table, shifted, held_out)
