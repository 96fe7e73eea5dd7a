"""The report of a sweep: the figure that the search maximised, always beside the one from the test period."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from eruptcast.data.grid import format_time
from eruptcast.evaluation.verdict import FEWEST_TO_JUDGE, baseline_words
from eruptcast.reporting.report import with_interval
from eruptcast.reporting.style import COLOURS, new_figure
from eruptcast.tuning.objective import Periods
from eruptcast.tuning.settings import SweepSettings

_SIDES = {"winner": "winner", "default": "untuned default"}


def sweep_verdict(metrics: Mapping[str, float], settings: SweepSettings) -> str:
    """Whether tuning helped, claiming no more than the test period shows."""
    inner = (
        f"The winner's {_objective_words(settings)} was {metrics[f'inner/winner/{settings.objective}']:.2f} on the "
        "inner folds, which chose it and so flatter it."
    )
    if "shared/lead" not in metrics:
        return f"{inner} It has no test time in common with the untuned default."
    if metrics["n_test_eruptions"] < FEWEST_TO_JUDGE:
        finding = "There are too few test eruptions to say whether tuning helped"
    elif (tuned := metrics["horizon_hours/winner"]) != (untuned := metrics["horizon_hours/default"]):
        finding = (
            f"The winner looks {tuned:g}h ahead and the default {untuned:g}h, so a lead may mean an easier question "
            "and not a better model"
        )
    elif metrics["shared/lead_low"] > 0:
        finding = "Tuning helped"
    elif metrics["shared/lead_high"] < 0:
        finding = "Tuning did harm"
    else:
        finding = "Tuning made no difference beyond sampling error"
    looks = int(metrics["winners_tested"])
    again = f" The study has now tested {looks} winners on this period, so its figure is optimistic too." * (looks > 1)
    return (
        f"{finding}: on the same test times, Brier skill is {metrics['shared/winner/brier_skill']:.2f} for the winner "
        f"and {metrics['shared/default/brier_skill']:.2f} for the untuned default, a lead of "
        f"{with_interval(metrics, 'shared/lead')}. {inner}{again}"
    )


def side_by_side(metrics: Mapping[str, float], settings: SweepSettings) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Forecaster": words,
            "Horizon": f"{metrics[f'horizon_hours/{side}']:g}h",
            f"Inner {_objective_words(settings)}": with_interval(metrics, f"inner/{side}/{settings.objective}"),
            "Test Brier skill": with_interval(metrics, f"shared/{side}/brier_skill"),
            "Inner AUC": with_interval(metrics, f"inner/{side}/auc"),
            "Test AUC": with_interval(metrics, f"shared/{side}/auc"),
        }
        for side, words in _SIDES.items()
    )


def inner_and_test_figure(metrics: Mapping[str, float], settings: SweepSettings) -> Figure:
    figure, (axis,) = new_figure(size=(8, 3.2))
    for row, side in enumerate(_SIDES):
        inner, test = f"inner/{side}/{settings.objective}", f"shared/{side}/brier_skill"
        if inner in metrics:
            name = f"inner folds: {_objective_words(settings)}"
            axis.plot(metrics[inner], row - 0.12, "o", color=COLOURS["grey"], label=None if row else name)
        if test in metrics:
            axis.hlines(row + 0.12, metrics[f"{test}_low"], metrics[f"{test}_high"], color=COLOURS["blue"])
            name = "test period: Brier skill, 95% interval"
            axis.plot(metrics[test], row + 0.12, "s", color=COLOURS["blue"], label=None if row else name)
    axis.axvline(0, color="black", linewidth=0.8)
    axis.set_yticks(range(len(_SIDES)), list(_SIDES.values()))
    axis.set(ylim=(1.6, -0.6), xlabel="skill at its own horizon")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def sweep_method(periods: Periods, settings: SweepSettings) -> str:
    folds = periods.folds
    return (
        f"The record was cut at {format_time(periods.test_start)} before any trial saw it. Every trial forecast "
        f"{format_time(folds[0].start)} to {format_time(folds[-1].end)} ({periods.n_eruptions} eruptions) in "
        f"{len(folds)} walk-forward folds, with one fit for each fold, which is coarser than a backtest's refit after "
        f"each eruption. Its value is the {_objective_words(settings)} at its own horizon; a time with no forecast "
        "counts as the baseline's. The winner and the untuned default were then backtested on the test period, and "
        "are compared where both issued a forecast. Different horizons answer different questions: if yours is set "
        "by how long people need to leave, take scales.horizon out of the space."
    )


def _objective_words(settings: SweepSettings) -> str:
    against = "" if settings.baseline == "climatology" else f" against {baseline_words(settings.baseline)}"
    return ("Brier skill" if settings.objective == "brier_skill" else "log skill") + against
