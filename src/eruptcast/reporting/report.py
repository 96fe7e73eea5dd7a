"""The report of a backtest, in words and tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.config.core import Config
from eruptcast.data.grid import format_time
from eruptcast.data.quality import Finding
from eruptcast.data.record import Record
from eruptcast.evaluation.backtest import Backtest
from eruptcast.evaluation.evidence import Evidence
from eruptcast.evaluation.importance import Importance
from eruptcast.evaluation.verdict import baseline_words, baselines, best_baseline
from eruptcast.forecasting.experts.stack import EXPERTS
from eruptcast.reporting.pages import Section, render_study


@dataclass(frozen=True, eq=False)
class Report:
    record: Record
    config: Config
    backtest: Backtest
    evidence: Evidence
    importance: Importance | None
    findings: list[Finding]
    images: Mapping[str, bytes]


def comparison(metrics: Mapping[str, float]) -> pd.DataFrame:
    """The model beside its baselines. Of the single streams, only one that beats every other baseline is shown."""
    names = [name for name in baselines(metrics) if name.count("/") == 1 or name == best_baseline(metrics)]
    rows = {"this model": "", **{baseline_words(name): f"{name}/" for name in names}}
    columns = {
        "AUC": "auc",
        "Brier skill": "brier_skill",
        "Avg. precision": "average_precision",
        "Log score": "log_score",
    }
    return pd.DataFrame(
        [
            {"Forecast": words} | {title: with_interval(metrics, prefix + key) for title, key in columns.items()}
            for words, prefix in rows.items()
        ]
    )


def with_interval(metrics: Mapping[str, float], key: str) -> str:
    if key not in metrics:
        return "-"
    bounds = f" ({metrics[f'{key}_low']:.2f} to {metrics[f'{key}_high']:.2f})" if f"{key}_low" in metrics else ""
    return f"{metrics[key]:.3f}{bounds}"


def alert_summary(metrics: Mapping[str, float]) -> str:
    caught, missed, outage = (int(metrics[f"alerts/eruptions_{key}"]) for key in ("caught", "missed", "in_outage"))
    lead = f", a median of {metrics['alerts/median_lead_hours']:.1f} h ahead" if caught else ""
    return (
        f"Alerts caught {caught} of {caught + missed + outage} eruptions{lead}; {missed} were missed, and {outage} "
        f"more came during outages. They were in force {metrics['alerts/time_in_alert']:.0%} of the time, and "
        f"{metrics['alerts/false_alerts']:.0f} were false ({metrics['alerts/false_alerts_per_year']:.0f} a year)."
    )


def score_sections(evidence: Evidence, images: Mapping[str, bytes]) -> list[Section]:
    """The sections that any scored forecast has."""
    metrics = evidence.metrics
    outcomes = evidence.outcomes.iloc[:, :4].set_axis(
        ["Onset (UTC)", "Outcome", "Lead (h)", "Last probability"], axis=1
    )
    return [
        Section(
            "Skill against the baselines",
            "All are scored on the same out-of-sample times. Brier skill is 0 for climatology and 1 for a perfect "
            "forecast; a lower log score is better. Brackets hold 95% intervals from resampling whole eruption "
            "cycles. The share of time-shifted copies of the forecast that rank as well as it does is "
            f"p = {metrics['p_value']:.2g}. "
            f"The papers' latched AUC is {metrics['auc_latched']:.2f}, and {metrics['auc_latched_null']:.2f} for "
            "those shifted forecasts, which have no skill.",
            comparison(metrics),
            {
                "The out-of-sample forecast. A break in the line is a time with no forecast.": images.get("timeline"),
                "How well each forecast ranks pre-eruptive times above quiet ones.": images.get("roc"),
                "A calibrated forecast lies on the diagonal.": images.get("calibration"),
            },
        ),
        Section(
            "Alerts",
            alert_summary(metrics) + " The threshold was set on training data alone.",
            outcomes,
            {
                "The approach to each test eruption. The grey band is the horizon.": images.get("eruptions"),
                "The last test eruption, beside the simplest forecasts.": images.get("close_up"),
                "What an alert at each threshold would have meant.": images.get("ppv"),
            },
        ),
    ]


def render_report(report: Report) -> str:
    findings = pd.DataFrame(
        [[item.severity, item.stream, item.start, item.message] for item in report.findings],
        columns=["Severity", "Stream", "From (UTC)", "Finding"],
    )
    images = report.images
    quality = {"The record.": images.get("record"), "The streams, stacked on the onsets.": images.get("onsets")}
    sections = [
        *score_sections(report.evidence, images),
        *_explanations(report),
        Section("Data quality", table=findings, figures=quality),
        Section("How it was tested", _method(report)),
    ]
    title = f"{report.record.name}: {report.config.model.name} forecaster"
    return render_study(title, report.record, report.evidence.verdict, sections)


def _explanations(report: Report) -> list[Section]:
    sections, final = [], report.backtest.final
    if final and (hybrid := final.parameters.hybrid):
        weights = [[expert.words, float(hybrid.weights.get(name, 0))] for name, expert in EXPERTS.items()]
        text = "The weights of the registered model, learnt out of fold. With all at zero, it forecasts climatology."
        sections.append(Section("What the hybrid leans on", text, pd.DataFrame(weights, columns=["Expert", "Weight"])))
    if report.importance:
        captions = {
            "top_features": "The features that the most members read.",
            "feature_groups": "The same by stream and by family.",
            "feature_series": "The most used features through the record, with the onsets.",
        }
        text = (
            "Use is the share of members that read a feature. The AUC lost is the consensus's, out of sample, when "
            "the feature is taken from another time. Features that stand in for each other each lose little."
        )
        figures = {caption: report.images.get(name) for name, caption in captions.items()}
        sections.append(Section("What the forest reads", text, figures=figures))
    return sections


def _method(report: Report) -> str:
    backtest, table = report.backtest, report.backtest.table
    scales = ", ".join(f"{name} {format_duration(value)}" for name, value in backtest.data.scales)
    statuses = ", ".join(f"{count:,} {status}" for status, count in table["status"].value_counts().items())
    return (
        f"Validation: {report.config.validation.name}, in {len(backtest.folds)} folds from "
        f"{format_time(table['time'].iloc[0])} to {format_time(table['time'].iloc[-1])} UTC. Time scales: {scales}. "
        f"Forecasts: {statuses}; only those that are ok are scored. The registered model is refitted on all the data."
    )
