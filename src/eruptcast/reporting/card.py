"""The model card of a registered forecaster, in Markdown."""

from eruptcast.config.base import format_duration
from eruptcast.data.grid import format_time
from eruptcast.data.record import Record
from eruptcast.evaluation.evidence import Evidence
from eruptcast.forecasting.forecaster import ERUPTION_COLUMN, Forecaster
from eruptcast.reporting.pages import markdown_text
from eruptcast.reporting.report import alert_summary, comparison


def forecaster_card(forecaster: Forecaster, record: Record, evidence: Evidence) -> str:
    preparation, fitted = forecaster.fitted.preparation, forecaster.fitted.predictor.parameters
    scales, scores = preparation.scales, comparison(evidence.metrics).map(markdown_text)
    columns = ["time", *forecaster.stream_names, *[ERUPTION_COLUMN] * forecaster.uses_history]
    units = f" in {record.recipe['units']}" if record.recipe else " in the units of the training data"
    needed = max(forecaster.needed_data, preparation.native)
    lines = [
        f"# {markdown_text(record.name)}: {forecaster.settings.model.name} forecaster",
        "**Trained on simulated data. It says nothing about a real site.**\n" if record.simulated else "",
        f"**{markdown_text(evidence.verdict)}**",
        "",
        f"It gives the probability of an onset within {format_duration(scales.horizon)}, every "
        f"{format_duration(scales.step)}. It learnt from {fitted.n_eruptions} eruptions, up to "
        f"{format_time(fitted.trained_until)} UTC, with a base rate of {fitted.base_rate:.1%}.",
        "",
        "## Input",
        f"The columns {markdown_text(', '.join(columns))}{units}, a row every {format_duration(preparation.native)}, "
        f"for the last {format_duration(needed)} or more.",
        "",
        "## Out-of-sample evidence",
        *(f"| {' | '.join(row)} |" for row in [scores.columns, ["---"] * scores.shape[1], *scores.to_numpy()]),
        "",
        f"{alert_summary(evidence.metrics)} This model alerts above a probability of {fitted.alert_threshold:.3f}.",
        "",
        "## Limits",
        "The evidence is of models fitted in the same way on less data. It holds for this site, these instruments and "
        "eruptions like those in the catalogue. A low probability does not mean that the site is safe. A row whose "
        "status is not ok has no forecast.",
        markdown_text(record.credit or ""),
    ]
    return "\n".join(lines).rstrip() + "\n"
