"""The model card of a registered model, in Markdown."""

from collections.abc import Mapping
from datetime import timedelta

import pandas as pd

from eruptcast.data.grid import format_time
from eruptcast.data.record import Record
from eruptcast.evaluation.evidence import Evidence
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.forecasting.kinds import Model
from eruptcast.forecasting.served import ERUPTION_COLUMN
from eruptcast.reporting.onsets import onset_summary, onset_table
from eruptcast.reporting.pages import markdown_table, markdown_text
from eruptcast.reporting.summaries import alert_summary, comparison, every, horizon_table
from eruptcast.words import counted, duration_words, listed

_SCALES = {
    "interval": "Between rows of data",
    "window": "Window that it reads",
    "step": "Between forecasts",
    "horizon": "Horizon",
}


def model_card(
    model: Model,
    record: Record,
    *,
    name: str,
    verdict: str,
    summary: str,
    limits: str,
    scales: Mapping[str, timedelta],
    evidence: Evidence | None = None,
) -> str:
    """The card of any kind of model. All the text is plain, and the verdict comes before the rest.

    ``name`` is the kind of model in words, ``summary`` says what it learnt from, and ``scales`` has any of
    `interval`, `window`, `step` and `horizon`.
    """
    simulated = record.simulated or model.about.get("simulated")
    outlook, purpose = model.outlook, ""
    if outlook:
        purpose = (
            f"It gives the chance that an eruption starts within {duration_words(outlook.horizon)}, "
            f"{every(model.scales.step)}. The base rate is {outlook.base_rate:.1%}, and it alerts above about "
            f"{outlook.alert_threshold:.1%}. "
        )
        limits += " A low probability does not mean that the site is safe. A row with no probability is no forecast."
    lengths = [[words, duration_words(scales[key])] for key, words in _SCALES.items() if key in scales]
    blocks = [
        f"# {markdown_text(f'{record.name}: {name}')}",
        f"**{markdown_text(verdict)}**",
        "**Trained on simulated data. It says nothing about a real site.**" if simulated else "",
        markdown_text(purpose + summary),
        "## Time scales",
        markdown_table(pd.DataFrame(lengths, columns=["Scale", "Length"])),
        "## Input",
        markdown_text(_input(model, record)),
        *(_evidence(evidence) if evidence else []),
        "## Limits",
        markdown_text(limits),
        markdown_text(record.credit or ""),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def forecaster_card(forecaster: Forecaster, record: Record, evidence: Evidence) -> str:
    """The card of a forecaster that was backtested at its own site."""
    preparation, fitted = forecaster.fitted.preparation, forecaster.fitted.predictor.parameters
    scales = dict(preparation.scales) | {"interval": preparation.native}
    return model_card(
        forecaster,
        record,
        name=f"{forecaster.fitted.settings.model.name} forecaster",
        verdict=evidence.verdict,
        summary=f"It learnt from {counted(fitted.n_eruptions, 'eruption')}, up to "
        f"{format_time(fitted.trained_until)} UTC.",
        limits="The evidence is of models fitted in the same way on less data. It holds for this site, these "
        "instruments and eruptions like those in the catalogue.",
        scales=scales if forecaster.stream_names else {key: scales[key] for key in ("step", "horizon")},
        evidence=evidence,
    )


def _input(model: Model, record: Record) -> str:
    columns = listed(["time", *model.stream_names, *[ERUPTION_COLUMN] * model.uses_history])
    units = record.recipe["units"] if record.recipe else "the units of the training data"
    history = model.history_words
    return f"The columns {columns}{f', with the streams in {units}' * bool(model.stream_names)}. {history}"


def _evidence(evidence: Evidence) -> list[str]:
    blocks = ["## Out-of-sample evidence", markdown_table(comparison(evidence.metrics))]
    if len(horizons := horizon_table(evidence.metrics)):
        blocks.append(markdown_table(horizons))
    blocks.append(markdown_text(alert_summary(evidence.metrics)))
    if evidence.waits:
        timing = markdown_text(onset_summary(evidence)), markdown_table(onset_table(evidence))
        blocks += ["## The time of the next onset", *timing]
    return blocks
