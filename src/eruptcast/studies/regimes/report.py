"""A regime study in words: its verdict, the sections of its report, and the card of its model."""

from collections.abc import Mapping

import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.data.grid import format_time
from eruptcast.data.record import Record
from eruptcast.reporting.pages import Section, markdown_text
from eruptcast.studies.regimes.hindsight import Hindsight
from eruptcast.studies.regimes.model import RegimeModel
from eruptcast.studies.regimes.replay import Replay

_UNSTABLE = 0.8
HINDSIGHT = "The map and the density see the whole record, so no date here could have been known at the time."


def verdict(study: Hindsight) -> str:
    scores, shortest = study.metrics, format_duration(study.map.settings.min_length)
    if not study.members:
        return f"No cluster dominates for {shortest} of data, so there is no regime."
    found = f"{scores['n_regimes']:.0f} regimes, with {scores['n_changes']:.0f} changes of cluster"
    if not scores["n_changes"]:
        found = "one regime throughout" + (", apart from gaps" if len(study.members) > 1 else "")
    caution = " That is low: another sample of windows gives other regimes." * (scores["stability"] < _UNSTABLE)
    return f"Retrospective: {found}. Stability across seeds is {scores['stability']:.2f}.{caution}"


def regime_sections(
    study: Hindsight, regimes: pd.DataFrame, causal: Replay | None, why_not: str, images: Mapping[str, bytes]
) -> list[Section]:
    timeline = {
        "Regimes over the streams. Letters are types; white is no regime.": images["timeline"],
        "The share of each cluster through time.": images["densities"],
    }
    sections = [Section("Regimes (retrospective)", HINDSIGHT, regimes.round({"days": 1}), timeline)]
    if causal is None:
        sections.append(Section("Changes (causal)", why_not))
    else:
        text = (
            f"A map fitted before {format_time(causal.start)} followed the rest of the record, with its own clusters. "
            "A change could first have been known when it was flagged. When it began is an estimate made then."
        )
        sections += [
            Section("Changes (causal)", text, causal.changes, {"The causal replay.": images["causal"]}),
            Section("Windows unlike anything in training", f"{len(causal.unfamiliar)} spells.", causal.unfamiliar),
        ]
    scores = pd.DataFrame(study.metrics.items(), columns=["score", "value"])
    figures = {"The self-organising map.": images["map"], "The vote on k; the chosen one is dotted.": images["vote"]}
    return [*sections, Section("The map", "", scores, figures)]


def regime_card(model: RegimeModel, record: Record, study: Hindsight) -> str:
    fitted = model.map
    lines = [
        f"# {markdown_text(record.name)}: regime model",
        "**Trained on simulated data. It says nothing about a real site.**\n" if record.simulated else "",
        f"**{verdict(study)}**",
        "",
        f"Every {format_duration(model.step)} it gives the regime, from past data alone, and an alert for a window "
        f"unlike anything up to {format_time(fitted.trained_until)} UTC. Its regimes are "
        f"{markdown_text(', '.join(model.names))}.",
        "",
        "## Input",
        f"The columns {markdown_text(', '.join(['time', *model.stream_names]))}, in the units of the training data, a "
        f"row every {format_duration(model.preparation.native)}, for the last {format_duration(model.needed_data)}.",
        "",
        "## Limits",
        "It is not a forecast. Weather, people and a change of instrument make regimes too, and an eruption can come "
        f"with no change of regime. A new regime takes {format_duration(fitted.settings.min_length)} to confirm.",
        markdown_text(record.credit or ""),
    ]
    return "\n".join(lines).rstrip() + "\n"
