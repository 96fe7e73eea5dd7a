"""Whether the evidence for a version is enough to deploy it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eruptcast.config.promotion import PromoteSettings
from eruptcast.evaluation.baselines import CLIMATOLOGY
from eruptcast.evaluation.bootstrap import CycleBootstrap, interval
from eruptcast.evaluation.evidence import scored_rows
from eruptcast.evaluation.metrics import brier_skill
from eruptcast.evaluation.verdict import baseline_words, best_baseline

_MUST_MATCH = ("kind", "site", "simulated", "horizon")
_LABELS_AGREEING = 0.8  # of the pre-eruptive times; a revised catalogue may move a few
_DRAWS = 2000


@dataclass(frozen=True)
class Gate:
    name: str
    passed: bool
    figures: str


def evidence_gates(metrics: Mapping[str, float], tags: Mapping[str, str], settings: PromoteSettings) -> list[Gate]:
    if tags.get("kind") == "regimes":
        stability, least = metrics.get("stability", np.nan), settings.min_stability
        return [Gate("stability", stability >= least, f"{stability:.2f} across seeds; at least {least} is needed")]
    if "p_value" not in metrics:
        return [Gate("evidence", False, "its run holds no scored backtest")]
    count, skill, error = int(metrics["n_test_eruptions"]), metrics["brier_skill"], metrics["calibration_error"]
    rival, bias = best_baseline(metrics), metrics["mean_probability"] / metrics["base_rate"]
    rival_skill, prospective = metrics[f"{rival}/brier_skill"], tags.get("retrospective") == "false"
    return [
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
    ]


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
    both = scored_rows(own).merge(scored_rows(champion), on="time", suffixes=("", "_champion"))
    labels, other_labels = both["label"].to_numpy(), both["label_champion"].to_numpy()
    if (labels & other_labels).sum() < _LABELS_AGREEING * (labels | other_labels).sum():
        return Gate("champion", False, "the two were tested against different eruptions, so they are not compared")
    cycles = (np.diff(labels, prepend=0) < 0).cumsum()
    if (count := len(np.unique(cycles[labels == 1]))) < settings.min_eruptions:
        figures = f"their test periods share {count} eruptions, and {settings.min_eruptions} are needed"
        return Gate("champion", False, f"{figures}; train with the champion's validation.test_start")
    forecasts, reference = both[["probability", "probability_champion"]].to_numpy().T, both[CLIMATOLOGY].to_numpy()
    skill, rival = (brier_skill(labels, forecast, reference) for forecast in forecasts)
    draws = CycleBootstrap(labels, cycles, _DRAWS, seed=0)
    low, high = interval("", np.subtract(*(draws.brier_skill(forecast, reference) for forecast in forecasts))).values()
    return Gate(
        "champion",
        skill >= rival - settings.champion_margin,
        f"Brier skill {skill:.3f} against the champion's {rival:.3f} on {count} shared eruptions (95% interval of the "
        f"difference {low:.3f} to {high:.3f}); it may be {settings.champion_margin} lower",
    )
