"""A regime study in words: its verdict, the sections of its report, and the card of its model."""

from collections.abc import Mapping

import pandas as pd

from eruptcast.data.grid import format_time
from eruptcast.data.record import Record
from eruptcast.reporting.card import model_card
from eruptcast.reporting.pages import Section
from eruptcast.reporting.summaries import every
from eruptcast.studies.regimes.hindsight import Hindsight
from eruptcast.studies.regimes.model import RegimeModel
from eruptcast.studies.regimes.replay import Replay
from eruptcast.words import counted, duration_words, listed

TERMS = {
    "Window": "One of the equal stretches, which do not overlap, into which the record is cut.",
    "Retrospective": "Found in hindsight, from the whole record.",
    "Causal": "Found from earlier data alone, as a monitor would have.",
    "Map": "A small grid of typical windows, its neurons, in which neighbours are alike.",
    "Cluster": "A group of like neurons and their windows. The quietest common one is the background.",
    "Regime": "A lasting period in which one cluster has most of the windows.",
    "Signature": "What most sets a regime apart from the rest of the record. Like signatures share a lettered type.",
    "Log": "Of a stream: it was measured on its logarithm. Scatter is then relative to the level, so it can be lower "
    "in a loud regime whose scatter in the stream's own units is higher.",
    "Unfamiliar": "Of a window: it fits none of the map's clusters, or lies in a regime of such windows.",
    "Novelty": "How far a window lies from every window of training. Above 1 it raises an alert.",
    "Stability": "How well the regimes agree when the map is refitted on other samples. 1 is fully, and 0 by chance.",
}
_SCORES = {
    "n_windows": "Windows with data",
    "k": "Clusters of neurons (k)",
    "n_clusters": "Clusters, after joining those that alternate",
    "stability": "Stability",
    "coherence": "Agreement of the windows' clusters with their regimes",
    "topographic_error": "Share of windows whose two nearest neurons are not neighbours",
    "quantisation_error": "Distance of windows from their neurons, as a share of their spread",
}
_UNSTABLE = 0.8


def verdict(study: Hindsight, regimes: pd.DataFrame, causal: Replay | None) -> str:
    """How many regimes there are, what the last is like, and when its change could have been known."""
    scores = study.metrics
    if not study.members:
        return f"No cluster dominates for {duration_words(study.map.settings.min_length)}, so there is no regime."
    found, last = "one regime throughout" + (", apart from gaps." if len(regimes) > 1 else "."), regimes.iloc[-1]
    if scores["n_changes"]:
        found = (
            f"{counted(len(regimes), 'regime')}, with {counted(scores['n_changes'], 'change')} of cluster. The last "
            f"began on {last['start']:%Y-%m-%d} ({last['name']}: {last['signature']})."
        )
    caution = " That is low: another sample of windows gives other regimes." * (scores["stability"] < _UNSTABLE)
    words = f"Retrospective: {found} Stability across seeds is {scores['stability']:.2f}.{caution}"
    if causal is None:
        return words
    flags = causal.changes["flagged"]
    latest = f", the last at {format_time(flags.iloc[-1])} UTC" if len(flags) else ""
    changes = counted(len(flags), "change")
    return f"{words} From {causal.start:%Y-%m-%d} on, a monitor would have flagged {changes}{latest}."


def subject(study: Hindsight) -> str:
    """What was studied."""
    cutter = study.map.cutter
    return (
        f"This is no forecast. It sorts windows of {duration_words(cutter.window)} of {listed(cutter.streams)} into "
        f"states that last {duration_words(study.map.settings.min_length)} or more. Times are UTC."
    )


def unfamiliar_words(causal: Replay) -> str:
    """The totals of the table of unfamiliar spells."""
    spells = causal.unfamiliar
    if not len(spells):
        return "No window was unfamiliar."
    return (
        f"Days of data that were unfamiliar: {spells['days'].sum():.1f}, in {counted(len(spells), 'spell')}. "
        f"Those that were novel enough to raise an alert: {spells['alert_days'].sum():.1f}."
    )


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """A table of regimes, changes or spells, with its columns in words."""
    days = {name: table[name].map("{:.1f}".format) for name in table.columns if name.endswith("days")}
    table = table.assign(**days).drop(columns="cluster", errors="ignore")
    return table.rename(columns={"days": "days of data", "alert_days": "days in alert"}).rename(columns=str.capitalize)


def regime_sections(
    study: Hindsight, regimes: pd.DataFrame, causal: Replay | None, why_not: str, images: Mapping[str, bytes]
) -> list[Section]:
    """The report's body. ``why_not`` says why there is no causal replay."""
    timeline = {
        "Regimes over the streams. Letters are types; white is no regime.": images["timeline"],
        "The share of each cluster through time.": images["densities"],
    }
    text = "The map sees the whole record, so no date here could have been known at the time."
    sections, heading = [Section("Regimes in hindsight", text, for_reading(regimes), timeline)], "Changes as they came"
    if causal is None:
        sections.append(Section(heading, why_not))
    else:
        text = (
            f"A map fitted before {format_time(causal.start)} followed the rest of the record, with its own clusters. "
            "A change could first have been known when it was flagged. When it began is an estimate made then."
        )
        sections += [
            Section(heading, text, for_reading(causal.changes), {"The causal replay.": images["causal"]}),
            Section("Unfamiliar spells", unfamiliar_words(causal), for_reading(causal.unfamiliar)),
        ]
    scores = [(words, f"{study.metrics[key]:,.2f}".removesuffix(".00")) for key, words in _SCORES.items()]
    figures = {"The self-organising map.": images["map"], "The vote on k; the chosen one is dotted.": images["vote"]}
    return [*sections, Section("The map", "", pd.DataFrame(scores, columns=["Measure", "Value"]), figures)]


def regime_card(model: RegimeModel, record: Record, finding: str) -> str:
    """The card of a regime model."""
    return model_card(
        model,
        record,
        name="regime model",
        verdict=finding,
        summary=f"It gives the regime {every(model.step)}, from past data alone, and an alert for a window unlike "
        f"anything up to {format_time(model.map.trained_until)} UTC. Its regimes are {listed(model.names)}.",
        limits="It is not a forecast. Weather, people and a change of instrument make regimes too, and an eruption "
        f"can come with no change of regime. A new regime takes {duration_words(model.map.settings.min_length)} to "
        "confirm.",
        scales={"interval": model.preparation.native, "window": model.step},
    )
