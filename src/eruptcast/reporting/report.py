"""The report of an out-of-sample forecast, in words and tables."""

from collections.abc import Mapping, Sequence

import pandas as pd

from eruptcast.data.grid import format_time
from eruptcast.data.io.options import Reading
from eruptcast.data.quality import Finding
from eruptcast.data.record import Record
from eruptcast.evaluation.backtest import Backtest
from eruptcast.evaluation.evidence import Evidence
from eruptcast.evaluation.external import ScoredForecast
from eruptcast.feature_extraction.scales import Scales
from eruptcast.reporting.backtest import is_mixture
from eruptcast.reporting.experts import expert_table, expert_words
from eruptcast.reporting.onsets import onset_summary, onset_table
from eruptcast.reporting.pages import Section, render_study
from eruptcast.reporting.summaries import alert_summary, comparison, every, horizon_table, hours_words
from eruptcast.words import counted, duration_words, listed

_VALIDATIONS = {
    "walk_forward": "The model was fitted on the past alone, and fitted again as eruptions came",
    "holdout": "The model was fitted once, on the time before the test",
    "leave_eruption_out": "Each eruption's cycle was forecast by a model fitted on both sides of it",
}
_STATUSES = {"ok": "had a forecast", "degraded": "had a degraded one"}
_UNSCORED = {"erupting": "inside an eruption", "unobserved": "when an onset may have been missed"}


def backtest_report(
    record: Record, backtest: Backtest, findings: Sequence[Finding], images: Mapping[str, bytes]
) -> str:
    """The `report.html` of `train`."""
    table, scales = backtest.forecast, backtest.scales
    method = f"{_VALIDATIONS[backtest.validation.name]}, which made {counted(table['fold'].nunique(), 'fold')}."
    if backtest.plan.streams.shape[1]:
        method += f" Its window is {duration_words(scales.window)}, with a row {every(scales.interval)}."
    method += " The registered model is fitted on all the data."
    title = f"{record.name}: {backtest.plan.settings.model.name} forecaster"
    experts = getattr(backtest.folds[-1].predictor.expert, "experts_", {})
    titles = {name: expert.title for name, expert in experts.items()}
    return forecast_report(
        title, record, table, scales, backtest.evidence, images, method=method, findings=findings, titles=titles
    )


def forecast_report(
    title: str,
    record: Record,
    table: pd.DataFrame,
    scales: Scales,
    evidence: Evidence,
    images: Mapping[str, bytes],
    *,
    method: str,
    findings: Sequence[Finding] = (),
    titles: Mapping[str, str] | None = None,
) -> str:
    """The `report.html` of `train` or `score`. A part whose figures are not among ``images`` is left out.

    ``titles`` say in words what each expert of a mixture reads.
    """
    sections = [
        *score_sections(evidence, images),
        *_explanations(table, evidence, images, titles or {}),
        *_quality(findings, images),
        Section("How it was tested", f"{method} {_statuses(table)}"),
    ]
    subject = forecast_subject(record.name, table, scales)
    return render_study(title, record, evidence.verdict, sections, subject=subject)


def forecast_subject(site: str, table: pd.DataFrame, scales: Scales) -> str:
    """What was forecast, and when."""
    first, last = (format_time(time) for time in table["time"].iloc[[0, -1]])
    typically = "typically " * (table["time"].diff().nunique() > 1)
    return (
        f"The forecast is the chance that an eruption starts at {site} within the next "
        f"{duration_words(scales.horizon)}. It was tested {typically}{every(scales.step)}, from {first} to {last} UTC."
    )


def external_report(
    name: str, record: Record, scored: ScoredForecast, reading: Reading, images: Mapping[str, bytes]
) -> str:
    """The `report.html` of `score`."""
    method = [
        f"It was read from {reading}.",
        "Each forecast is scored at its own time, against baselines that were fitted on what came before. Whether "
        "the tool that made it had learnt from these eruptions cannot be checked here.",
        *scored.notes,
    ]
    parts = scored.forecast, scored.scales, scored.evidence
    return forecast_report(f"{record.name}: the forecast in {name}", record, *parts, images, method=" ".join(method))


def score_sections(evidence: Evidence, images: Mapping[str, bytes]) -> list[Section]:
    """The sections that any scored forecast has."""
    metrics = evidence.metrics
    text = "All are scored on the same times, and brackets hold 95% intervals."
    if "auc_latched" in metrics:
        text += (
            f" The papers' latched AUC, which flatters noise, is {metrics['auc_latched']:.2f} here, and "
            f"{metrics['auc_latched_null']:.2f} for copies of the forecast that are shifted in time."
        )
    captions = {
        "timeline": "The out-of-sample forecast. The line breaks at an outage, an eruption or an unwatched time.",
        "roc": "How well each forecast ranks pre-eruptive times above quiet ones, and how good its probabilities are.",
        "calibration": "A calibrated forecast lies on the diagonal.",
        "folds": "Skill through the test. One fold is a small sample, and a skill below -1 is drawn at -1.",
    }
    sections = [Section("Skill against the baselines", text, comparison(metrics), _figures(captions, images))]
    if len(horizons := horizon_table(metrics)):
        text = "Each is scored against the base rate that earlier reposes gave for it."
        sections.append(Section("Skill at the other horizons", text, horizons))
    if evidence.waits:
        caption = "The forecast wait beside the true one. A good fan narrows around the dashed line as the onset nears."
        text = f"{onset_summary(evidence)} Widths and errors are medians."
        figures = _figures({"fan": caption}, images)
        sections.append(Section("When the next eruption will come", text, onset_table(evidence), figures))
    return [*sections, _alerts(evidence, images)]


def _alerts(evidence: Evidence, images: Mapping[str, bytes]) -> Section:
    outcomes = evidence.outcomes
    table = {
        "Onset (UTC)": outcomes["onset"],
        "Outcome": outcomes["outcome"],
        "Warning": outcomes["lead_hours"].map(hours_words, na_action="ignore"),
        "Last forecast": outcomes["last_probability"].map("{:.1%}".format, na_action="ignore"),
    }
    captions = {
        "eruptions": "The approach to each test eruption.",
        "close_up": "The last test eruption, beside the simplest forecasts.",
        "ppv": "What an alert at each threshold would have meant.",
    }
    return Section("Alerts", alert_summary(evidence.metrics), pd.DataFrame(table), _figures(captions, images))


def _explanations(
    table: pd.DataFrame, evidence: Evidence, images: Mapping[str, bytes], titles: Mapping[str, str]
) -> list[Section]:
    sections = []
    if is_mixture(table):
        experts = expert_table(table, evidence.metrics)
        shown = {
            "Expert": experts["expert"].map(expert_words),
            **({"What it reads": experts["expert"].map(titles)} if titles else {}),
            "Brier skill alone": experts["brier_skill"],
            "Mean weight": experts["mean_weight"].map("{:.0%}".format),
            "Last weight": experts["last_weight"].map("{:.0%}".format),
        }
        text = "The forecast is a weighted mean of these experts. The best of them is known only in hindsight."
        figures = _figures({"weights": "The weights move as each forecast's outcome becomes known."}, images)
        sections.append(Section("Which experts it trusted", text, pd.DataFrame(shown), figures))
    captions = {
        "top_features": "The features that the most members read.",
        "feature_groups": "The same by stream and by family.",
        "feature_series": "The most used features through the record, with the onsets.",
    }
    if figures := _figures(captions, images):
        text = (
            "Use is the share of members that read a feature. The AUC lost is the consensus's, out of sample, when "
            "the feature is taken from another time. Features that stand in for each other each lose little."
        )
        sections.append(Section("What the forest reads", text, figures=figures))
    return sections


def _quality(findings: Sequence[Finding], images: Mapping[str, bytes]) -> list[Section]:
    rows = [[item.severity, item.stream, item.start, item.message] for item in findings]
    table = pd.DataFrame(rows, columns=["Severity", "Stream", "From (UTC)", "Finding"])
    figures = _figures({"record": "The record.", "onsets": "The streams, stacked on the onsets."}, images)
    return [Section("Data quality", "" if rows else "No fault was found.", table, figures)] if rows or figures else []


def _statuses(table: pd.DataFrame) -> str:
    counts = table["status"].value_counts()
    parts = [f"{counts[status]:,} {words}" for status, words in _STATUSES.items() if status in counts]
    if len(outages := counts.drop([*_STATUSES, *_UNSCORED], errors="ignore")):
        causes = ", ".join(f"{status.replace('_', ' ')}: {count:,}" for status, count in outages.items())
        parts.append(f"{outages.sum():,} had none and got climatology's score ({causes})")
    left_out = [f"{counted(counts[name], 'time')} {words}" for name, words in _UNSCORED.items() if name in counts]
    scored = counted(counts.drop(list(_UNSCORED), errors="ignore").sum(), "scored time")
    issued = f"Of {scored}, {listed(parts)}." if parts[1:] else f"All {scored} {parts[0].partition(' ')[2]}."
    return issued + f" The scores leave out {listed(left_out)}." * bool(left_out)


def _figures(captions: Mapping[str, str], images: Mapping[str, bytes]) -> dict[str, bytes]:
    return {caption: images[name] for name, caption in captions.items() if name in images}
