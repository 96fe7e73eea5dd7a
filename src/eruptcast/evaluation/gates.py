"""Whether the evidence for a version is enough to deploy it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from eruptcast.config.promotion import PromoteSettings
from eruptcast.evaluation.comparison import compare_forecasts
from eruptcast.evaluation.verdict import baseline_words, best_baseline
from eruptcast.words import counted

_MUST_MATCH = ("kind", "site", "simulated", "horizon")
_NOTHING_FOUND = "none"
_CHECKS = {
    "leak": ("no leak", "the streams do not show the eruptions ahead of their onsets"),
    "holes": ("complete catalogue", "no sign of missed onsets, outside any periods that were declared"),
}


@dataclass(frozen=True)
class Gate:
    """One condition for promotion, whether it is met, and the figures that say so."""

    name: str
    passed: bool
    figures: str

    HEADER: ClassVar[list[str]] = ["Gate", "Result", "Figures"]

    @property
    def row(self) -> list[str]:
        """Its cells under `HEADER`."""
        return [self.name, "pass" if self.passed else "FAIL", self.figures]


def warning_tags(warnings: Mapping[str, str]) -> dict[str, str]:
    """What the checks of a record found, as the tags that `evidence_gates` reads."""
    return {f"warning.{kind}": warnings.get(kind, _NOTHING_FOUND) for kind in _CHECKS}


def evidence_gates(metrics: Mapping[str, float], tags: Mapping[str, str], settings: PromoteSettings) -> list[Gate]:
    """The gates that follow from a version's tags and its run's metrics.

    A check that its run did not make, or a span that it does not forecast, gets no gate.
    """
    if tags.get("kind") == "regimes":
        stability, least = metrics.get("stability", np.nan), settings.min_stability
        return [Gate("stability", stability >= least, f"{stability:.2f} across seeds; at least {least} is needed")]
    if not {"p_value", "mean_probability"} <= metrics.keys():
        return [Gate("evidence", False, "its run holds no scored backtest")]
    count, skill, error = int(metrics["n_test_eruptions"]), metrics["brier_skill"], metrics["calibration_error"]
    rival, bias = best_baseline(metrics), metrics["mean_probability"] / metrics["base_rate"]
    rival_skill, prospective = metrics[f"{rival}/brier_skill"], tags.get("retrospective") == "false"
    return [
        *_record_gates(tags),
        Gate(
            "prospective evidence",
            prospective,
            "tested only on later times" if prospective else "retrospective only: its models saw later eruptions",
        ),
        Gate("held-out eruptions", count >= settings.min_eruptions, f"{count}; {settings.min_eruptions} are needed"),
        Gate(
            "null test",
            metrics["p_value"] < settings.max_p_value,
            f"p = {metrics['p_value']:.2g}; it must be below {settings.max_p_value}",
        ),
        Gate(
            "skill",
            skill > settings.min_brier_skill,
            f"Brier skill {skill:.3f}; it must be above {settings.min_brier_skill}",
        ),
        Gate(
            "best baseline",
            skill >= rival_skill - settings.baseline_margin - 1e-9,
            f"Brier skill {skill:.3f}, against {rival_skill:.3f} for {baseline_words(rival)}",
        ),
        Gate(
            "calibration",
            error <= settings.max_calibration_error and 1 / settings.max_bias <= bias <= settings.max_bias,
            f"error {error:.3f} (limit {settings.max_calibration_error}); the mean forecast is {bias:.2f} times the "
            f"observed rate (limit: a factor of {settings.max_bias:g})",
        ),
        *_coverage_gates(metrics, settings),
    ]


def _record_gates(tags: Mapping[str, str]) -> Iterator[Gate]:
    for kind, (name, clean) in _CHECKS.items():
        if found := tags.get(f"warning.{kind}"):
            yield Gate(name, found == _NOTHING_FOUND, clean if found == _NOTHING_FOUND else found)


def _coverage_gates(metrics: Mapping[str, float], settings: PromoteSettings) -> Iterator[Gate]:
    """A span fails if its coverage is off by more than the limit and sampling error together.

    The error is that of the bootstrap or of a binomial count, whichever is larger: resampling a few eruptions
    that all fell inside a span shows no error at all.
    """
    count = metrics.get("n_timed_onsets", metrics["n_test_eruptions"])
    for percent in (50, 90):
        key, nominal = f"onset_coverage_{percent}", percent / 100
        if key not in metrics or not count:
            continue
        coverage = metrics[key]
        nearer_bound = metrics.get(f"{key}_high" if coverage < nominal else f"{key}_low", coverage)
        error = max(abs(nearer_bound - coverage), 1.96 * np.sqrt(nominal * (1 - nominal) / count))
        allowed = settings.max_coverage_error + error
        yield Gate(
            f"{percent} percent span",
            bool(abs(coverage - nominal) <= allowed),
            f"it held the onset in {coverage:.0%} of forecasts; with {counted(count, 'eruption')}, it must be "
            f"{max(0, nominal - allowed):.0%} to {min(1, nominal + allowed):.0%}",
        )


def likeness_gate(own: Mapping[str, str], champion: Mapping[str, str]) -> Gate:
    """Deployments rely on what the champion's number means, so a version must answer the same question."""
    differences = [
        f"its {key} is {own.get(key)}, and the champion's is {champion.get(key)}"
        for key in _MUST_MATCH
        if own.get(key) != champion.get(key)
    ]
    figures = "; ".join(differences) + ", so they are not compared" if differences else "the same site and horizon"
    return Gate("like the champion", not differences, figures)


def champion_gate(own: pd.DataFrame, champion: pd.DataFrame, settings: PromoteSettings) -> Gate:
    """Compare two out-of-sample forecasts on the times that both made, paired over eruption cycles."""
    paired = compare_forecasts(own, champion)
    if paired and not paired.same_eruptions:
        return Gate("champion", False, "the two were tested against different eruptions, so they are not compared")
    count = paired.n_eruptions if paired else 0
    if paired is None or count < settings.min_eruptions:
        figures = f"their test periods share {counted(count, 'eruption')}, and the least is {settings.min_eruptions}"
        return Gate("champion", False, f"{figures}; train with the champion's validation.test_start")
    return Gate(
        "champion",
        paired.lead >= -settings.champion_margin,
        f"Brier skill {paired.first['brier_skill']:.3f} against the champion's {paired.second['brier_skill']:.3f} on "
        f"{count} shared eruptions (95% interval of the difference {paired.lead_low:.3f} to {paired.lead_high:.3f}); "
        f"it may be {settings.champion_margin} lower",
    )
