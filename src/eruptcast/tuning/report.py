"""The report of a sweep: the figure that the search maximised, always beside the one from the test period."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from eruptcast.data.grid import format_time
from eruptcast.evaluation.verdict import FEWEST_TO_JUDGE, baseline_words
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.reporting.pages import Section, markdown_text, render_study
from eruptcast.reporting.style import COLOURS, new_figure
from eruptcast.reporting.summaries import comparison, with_interval
from eruptcast.tracking.evidence import log_figures
from eruptcast.tuning.figures import shown_value
from eruptcast.tuning.objective import PINBALL_SKILL
from eruptcast.tuning.plan import SweepPlan
from eruptcast.tuning.search import Search
from eruptcast.tuning.settings import SweepSettings
from eruptcast.tuning.trials import Trial
from eruptcast.words import counted, duration_words

_SIDES = {"winner": "winner", "default": "untuned default"}
_TERMS = {
    "Inner folds": "The stretches before the test period on which trials were scored, each by a fit to earlier data.",
    "Test period": "The end of the record, which no trial saw.",
    "Winner": "The trial with the best score on the inner folds.",
    "Untuned default": "The same forecaster with the settings that it would have had without this search.",
}
_LOG_SKILL = {"Log skill": "As Brier skill, for the log score, which charges more for a confident mistake."}


def log_report(search: Search, plan: SweepPlan, best: Trial, metrics: Mapping[str, float], verdict: str) -> None:
    """Write the parent run's `report.html`, and the text at the top of its page."""
    run, settings, record = search.run, plan.config.sweep, plan.default.record
    chosen = {key: shown_value(value) for key, value in best.params.items()}
    items = "".join(f"\n- {markdown_text(f'{key} = {value}')}" for key, value in chosen.items())
    run.tags({"verdict": verdict})
    label = "**Simulated data.** " if record.simulated else ""
    run.describe(f"{label}{markdown_text(verdict)}\n\nThe scores here are those of trial {best.number}:\n{items}")
    images = log_figures(run, record, {"inner_and_test": inner_and_test_figure(metrics, settings)})
    subject = (
        f"The time of the next eruption of {record.name}, and the chance that it begins in the next "
        f"{duration_words(metrics['horizon_hours/winner'] * HOUR)}, tested from {format_time(plan.test_start)} "
        f"UTC on {counted(metrics['n_test_eruptions'], 'eruption')}."
    )
    sections = [
        Section(
            "The winner",
            f"Trial {best.number}. Its nested run holds the full report of its backtest.",
            pd.DataFrame({"Setting": list(chosen), "Value": list(chosen.values())}),
        ),
        Section(
            "The winner against the untuned default",
            "The best of many trials is partly the luckiest, so expect its test figure, not its inner one. Brackets "
            "hold 95% intervals from resampling whole eruption cycles.",
            side_by_side(metrics, settings),
            {"The figure that chose the winner, and the one that tests it.": images["inner_and_test"]},
        ),
        Section("The winner against the baselines", "On all of its own test times.", comparison(metrics)),
        *search.log_summary(),
        Section("How it was tested", _method(plan)),
    ]
    terms = _TERMS | (_LOG_SKILL if settings.objective == "log_skill" else {})
    page = render_study(f"Sweep of {record.name}", record, verdict, sections, subject=subject, terms=terms)
    run.text("report.html", page)


def sweep_verdict(winner: Mapping[str, Any], metrics: Mapping[str, float], settings: SweepSettings) -> str:
    """Whether tuning helped, and then the ``winner``'s own verdict, which comes first if it doubts the data."""
    if winner.get("warnings"):
        return f"{winner['verdict']} {_finding(metrics, settings)}"
    return f"{_finding(metrics, settings)} The winner's own backtest says: {winner['verdict']}"


def _finding(metrics: Mapping[str, float], settings: SweepSettings) -> str:
    inner = (
        f"The winner's {_objective_words(settings)} was {metrics[f'inner/winner/{settings.objective}']:.2f} on the "
        "inner folds, which chose it and so flatter it."
    )
    skill = _test_skill(settings)
    lead = "shared/pinball_skill" if skill == PINBALL_SKILL else "shared/lead"
    if lead not in metrics:
        return f"The winner has no test time in common with the untuned default, so they are not compared. {inner}"
    tuned, untuned = metrics["horizon_hours/winner"], metrics["horizon_hours/default"]
    if metrics["n_test_eruptions"] < FEWEST_TO_JUDGE:
        finding = "There are too few test eruptions to say whether tuning helped"
    elif tuned != untuned and skill != PINBALL_SKILL:
        finding = (
            f"Tuning changed the question, from {duration_words(untuned * HOUR)} ahead to "
            f"{duration_words(tuned * HOUR)}, so a lead may mean an easier question and not a better model"
        )
    elif metrics[f"{lead}_low"] > 0:
        finding = "Tuning helped"
    elif metrics[f"{lead}_high"] < 0:
        finding = "Tuning did harm"
    else:
        finding = "Tuning made no difference beyond sampling error"
    looks = int(metrics["winners_tested"])
    again = f" The study has now tested {looks} winners on this period, so its figure is optimistic too." * (looks > 1)
    margin = "the winner's skill against the default being" if skill == PINBALL_SKILL else "a lead of"
    return (
        f"{finding}: on the same test times, {_skill_words(skill)} is {metrics[f'shared/winner/{skill}']:.2f} for the "
        f"winner and {metrics[f'shared/default/{skill}']:.2f} for the untuned default, {margin} "
        f"{with_interval(metrics, lead)}. {inner}{again}"
    )


def side_by_side(metrics: Mapping[str, float], settings: SweepSettings) -> pd.DataFrame:
    """A row for the winner and one for the default, with their inner and their test scores."""
    skill = _test_skill(settings)
    return pd.DataFrame(
        {
            "Forecaster": words,
            "Horizon": duration_words(metrics[f"horizon_hours/{side}"] * HOUR),
            f"Inner {_objective_words(settings)}": with_interval(metrics, f"inner/{side}/{settings.objective}"),
            f"Test {_skill_words(skill)}": with_interval(metrics, f"shared/{side}/{skill}"),
            "Inner AUC": with_interval(metrics, f"inner/{side}/auc"),
            "Test AUC": with_interval(metrics, f"shared/{side}/auc"),
        }
        for side, words in _SIDES.items()
    )


def inner_and_test_figure(metrics: Mapping[str, float], settings: SweepSettings) -> Figure:
    """The score that chose the winner, beside the one that tests it."""
    figure, (axis,) = new_figure(size=(8, 3.2))
    for row, side in enumerate(_SIDES):
        inner, test = f"inner/{side}/{settings.objective}", f"shared/{side}/{_test_skill(settings)}"
        if inner in metrics:
            name = f"inner folds: {_objective_words(settings)}"
            axis.plot(metrics[inner], row - 0.12, "o", color=COLOURS["grey"], label=None if row else name)
        if test in metrics:
            axis.hlines(row + 0.12, metrics[f"{test}_low"], metrics[f"{test}_high"], color=COLOURS["blue"])
            name = f"test period: {_skill_words(_test_skill(settings))}, 95% interval"
            axis.plot(metrics[test], row + 0.12, "s", color=COLOURS["blue"], label=None if row else name)
    axis.axvline(0, color="black", linewidth=0.8)
    axis.set_yticks(range(len(_SIDES)), list(_SIDES.values()))
    axis.set(ylim=(1.6, -0.6), xlabel="skill")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def _method(plan: SweepPlan) -> str:
    folds, settings = plan.folds, plan.config.sweep
    n_eruptions = len(plan.default.catalogue.between(folds[0].start, folds[-1].end))
    most = settings.trial_classifiers if "model.n_classifiers" not in settings.space else None
    forests = f" A trial's forest, if it has one, has at most {most} members." if most else ""
    return (
        f"The record was cut at {format_time(plan.test_start)} before any trial saw it. Every trial forecast "
        f"{format_time(folds[0].start)} to {format_time(folds[-1].end)} ({counted(n_eruptions, 'eruption')}) "
        f"in {counted(len(folds), 'inner fold')}, with one fit for each, which is coarser than a backtest's refit "
        f"after each eruption.{forests} Its value is the {_objective_words(settings)} at its own horizon. The winner "
        "and the untuned default were then backtested on the test period, and are compared at the times that they "
        "share. A time with no forecast is charged climatology. Different horizons answer different questions: if "
        "yours is set by how long people need to leave, take scales.horizon out of the space."
    )


def _test_skill(settings: SweepSettings) -> str:
    return PINBALL_SKILL if settings.objective == PINBALL_SKILL else "brier_skill"


def _skill_words(skill: str) -> str:
    return skill.replace("_", " ").replace("brier", "Brier")


def _objective_words(settings: SweepSettings) -> str:
    usual = settings.baseline == "climatology" or settings.objective == PINBALL_SKILL
    return _skill_words(settings.objective) + ("" if usual else f" against {baseline_words(settings.baseline)}")
