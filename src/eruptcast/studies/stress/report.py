"""Stress tests in words: what each study found, and its table."""

from collections.abc import Mapping

import pandas as pd

from eruptcast.config.base import parse_duration
from eruptcast.data.grid import format_time
from eruptcast.reporting.summaries import every
from eruptcast.studies.stress.study import StressTest
from eruptcast.words import counted, duration_words

HEADINGS = {
    "training_size": "Fewer training eruptions",
    "classifier_count": "Fewer classifiers",
    "interval": "Coarser data",
    "faults": "Faults in the test data",
}
VARIED = {
    "training_size": "Training eruptions",
    "classifier_count": "Classifiers",
    "interval": "Time between rows",
    "faults": "Fault",
}
TERMS = {
    "Draw": "A repeat of a case with another seed, or other random faults. Tables give the mean ± one deviation.",
    "Change": "The Brier skill less that of the model as configured, on the same times. It is clear where its 95% "
    "interval, in brackets, leaves out 0. Fewer than 5 test eruptions give no interval.",
    "Silent": "Of a time: the model gave no forecast, and said why. It is scored as climatology.",
}
_SCORES = {"brier_skill": "Brier skill", "auc": "AUC", "auc_consensus": "AUC of the consensus"}
_ENOUGH = 0.8


def verdict(test: StressTest, summaries: Mapping[str, pd.DataFrame]) -> str:
    """The skill that there is to lose, and what each study took from it. Warnings about the record come first."""
    metrics, warnings = test.reference.metrics, test.reference.evidence.warnings
    skill, tested = f"{metrics['brier_skill']:z.2f}", counted(metrics["n_test_eruptions"], "test eruption")
    opening = f"With sound data the Brier skill is {skill}, on {tested}, too few to judge what follows."
    if test.has_intervals:
        low, high = metrics["brier_skill_low"], metrics["brier_skill_high"]
        opening = f"With sound data the Brier skill is {skill} ({low:z.2f} to {high:z.2f}) on {tested}."
        opening += " That is not clearly above 0, so these tests can show little." * (low <= 0)
    doubts = [f"Not to be trusted. {sentence}" for sentence in warnings.values()]
    findings = {study: finding(study, summary) for study, summary in summaries.items()}
    if "training_size" in findings and test.shortens_the_record:
        findings["training_size"] += " It also reads each test onset as it passes, so a new site may need more."
    return " ".join([*doubts, opening, *findings.values()])


def subject(test: StressTest) -> str:
    """What was forecast, by what, and when."""
    scales = test.reference.scales
    return (
        f"The {test.job.config.model.name} model forecast the chance of an onset within "
        f"{duration_words(scales.horizon)}, {every(scales.step)}. Every case is tested from "
        f"{format_time(test.fold.start)} UTC on, out of sample and with no refit, against one climatology."
    )


def finding(study: str, summary: pd.DataFrame) -> str:
    """What one study found, in a sentence or two."""
    if study == "faults":
        return _faults_finding(summary.iloc[1:])
    if study == "interval":
        found = (f"{x.brier_skill:z.2f} with a row {every(parse_duration(x.case))}" for x in summary.itertuples())
        return f"The skill is {', and '.join(found)}."
    unit, last = VARIED[study].lower().removesuffix("s"), summary.iloc[-1]
    if (least := _enough(summary)) is None:
        return f"There is no skill even with {counted(last['case'], unit)}."
    if least == last["case"]:
        return f"No smaller number comes near the skill of {counted(least, unit)}, {last['brier_skill']:.2f}."
    return f"With {counted(least, unit)} or more, it keeps {_ENOUGH:.0%} of the skill of {last['case']:,.0f}."


def _enough(summary: pd.DataFrame) -> int | None:
    """The least case from which a curve keeps most of its final skill; None if it ends with none."""
    skill = summary["brier_skill"]
    held = (skill >= _ENOUGH * skill.iloc[-1])[::-1].cummin()[::-1]
    return int(summary["case"][held].iloc[0]) if skill.iloc[-1] > 0 else None


def method(study: str, test: StressTest) -> str:
    """What one study does."""
    if study == "training_size" and test.shortens_the_record:
        return (
            "The record is cut so that it holds only the last few training eruptions, as at a site that was "
            "instrumented later. Like a deployment, the model still reads each test onset once it has passed, so "
            "its first forecasts at such a site may be worse than this."
        )
    return {
        "training_size": "The model learns from the cycles of a few eruptions, drawn at random.",
        "classifier_count": "Only the number of members in the forest changes.",
        "interval": "The streams are averaged to each interval, in training and in the test.",
        "faults": "The model learnt from sound data, and meets each fault from the start of the test.",
    }[study]


def summary_table(study: str, summary: pd.DataFrame) -> pd.DataFrame:
    """A study's summary, for reading."""
    cases = summary["case"].map(parse_duration).map(duration_words) if study == "interval" else summary["case"]
    table = pd.DataFrame({VARIED[study]: cases.astype(str)})
    for name in summary.columns.intersection(_SCORES):
        deviations = summary[f"{name}_sd"].map(" ± {:.2f}".format).where(summary[f"{name}_sd"] >= 0.005, "")
        table[_SCORES[name]] = (summary[name].map("{:z.2f}".format) + deviations).where(summary[name].notna())
    table.insert(2, "Change", summary["change"].map("{:+z.2f}".format))
    if summary["change_low"].notna().all():
        table["Change"] += [f" ({x.change_low:z.2f} to {x.change_high:z.2f})" for x in summary.itertuples()]
    for status in ("ok", "degraded", "silent") if study == "faults" else ():
        table[status.capitalize()] = summary[f"share_{status}"].map("{:.0%}".format)
    return table


def _faults_finding(faults: pd.DataFrame) -> str:
    worst, clear = faults.loc[faults["brier_skill"].idxmin()], faults[faults["change_high"] < 0]
    found = f"The worst of {counted(len(faults), 'fault')} ({worst['case']}) leaves {worst['brier_skill']:z.2f}."
    if faults["change_high"].notna().all():
        lower = counted(len(clear), "clearly lowers", "clearly lower") if len(clear) else "none clearly lowers"
        found += f" Of them, {lower} the skill."
    if unnoticed := int((clear["share_ok"] > 0.5).sum()):
        found += f" Under {unnoticed} of those, most forecasts still have the status ok."
    return found
