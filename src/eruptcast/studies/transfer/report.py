"""A transfer study in words: whether pooling helps, the sections of its report, and its model's card."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import t as student

from eruptcast.data.grid import format_time
from eruptcast.data.record import Record
from eruptcast.evaluation.verdict import FEWEST_TO_JUDGE, SIGNIFICANCE
from eruptcast.reporting.card import model_card
from eruptcast.reporting.pages import Section
from eruptcast.reporting.report import score_sections
from eruptcast.reporting.summaries import every
from eruptcast.studies.transfer.model import PooledForecaster
from eruptcast.studies.transfer.scores import PoolEvidence
from eruptcast.studies.transfer.study import CHOSEN, POOL, TAILORED, TransferStudy
from eruptcast.studies.transfer.tables import choice_table, pool_table, record_table, site_table
from eruptcast.words import counted, duration_words, listed

TERMS = {
    "Pool": "Volcanoes that one model learns from: all of them (world), or those with one tag.",
    "Withheld": "Of a volcano: the model that forecasts it learnt from the rest of its pool alone.",
    "Source": "A volcano that a model learnt from.",
    "Chosen": "A model of those sources that best forecast the other sources.",
    "Tailored": "A volcano's own model, which learnt from all of its eruptions but the one that it forecasts.",
    "Blended": "The pooled forecast, mixed with a model of the volcano's own earlier eruptions.",
    "Best amplitude": "The best, in hindsight, of a stream's last row and its medians over 6 hours and 2 days.",
    "Mean AUC": "The mean of the volcanoes' AUCs. The plain AUC takes all times together, so favours a long record.",
}
_RECORD_COLUMNS = ["Volcano", "Pools", "Start", "Tested from", "End", "Interval", "Test eruptions", "Base rate"]


def pooling_finding(study: TransferStudy, evidence: Mapping[str, PoolEvidence]) -> str:
    """Whether many sources beat one, and how the smaller pools and the volcanoes' own models compare."""
    whole, pool = evidence[study.main].whole, study.plan.transfer.pool
    curve = study.curve[study.curve["pool"] == pool].pivot(index="site", columns="n_sources", values="auc")
    one, many = curve.iloc[:, 0], curve.iloc[:, -1]
    sign = clear_sign(many - one) if whole.metrics["p_value"] < SIGNIFICANCE and not whole.warnings else 0
    sentences = [
        f"{('There is no clear evidence that pooling helps', 'Pooling helps', 'Pooling does harm')[sign]}: the mean "
        f"AUC at a withheld volcano is {one.mean():.2f} with one source and {many.mean():.2f} with "
        f"{curve.columns[-1]}, on sampled windows."
    ]
    rivals = {f"The {name} pool is": POOL + name for name in study.plan.pools if name != pool}
    for words, name in (rivals | {"Tailored models are": TAILORED}).items():
        both = pd.DataFrame({key: _aucs(evidence.get(key)) for key in (name, study.main)}).dropna()
        if len(both):
            how = ("not clearly better or worse", "better", "worse")[clear_sign(both[name] - both[study.main])]
            sentences.append(
                f"{words} {how} ({both[name].mean():.2f} against {both[study.main].mean():.2f}, at "
                f"{counted(len(both), 'volcano', 'volcanoes')})."
            )
    return " ".join(sentences)


def clear_sign(gains: pd.Series) -> int:
    """1 or -1 if Student's 95% interval for the mean of the volcanoes' gains leaves out 0, and else 0."""
    margin = student.ppf(1 - SIGNIFICANCE / 2, len(gains) - 1) * gains.sem() if len(gains) > 2 else np.inf
    return int(np.sign(gains.mean())) if abs(gains.mean()) > margin else 0


def subject(study: TransferStudy) -> str:
    """What was forecast, and from what."""
    scales = study.plan.scales
    return (
        f"Each volcano's chance of an onset within {duration_words(scales.horizon)} was forecast {every(scales.step)}, "
        f"from a window of {duration_words(scales.window)} of {listed(study.plan.methods)}. Its model never saw it, "
        "but may have learnt from eruptions elsewhere that came later."
    )


def transfer_sections(
    study: TransferStudy, evidence: Mapping[str, PoolEvidence], images: Mapping[str, bytes]
) -> list[Section]:
    """The report's body."""
    main = evidence[study.main]
    *skill, alerts = score_sections(main.whole, images)
    sections = [
        Section(
            "Each forecast, over its volcanoes",
            "Climatology here is the base rate of the other volcanoes.",
            pool_table(study, evidence),
            {"Skill against the size of the pool, for untuned forests on sampled windows.": images["pool_size"]},
        ),
        Section(
            "Each volcano",
            "Each score is an AUC, and p is that of the first. The best pool is picked in hindsight, which flatters "
            f"it. Fewer than {FEWEST_TO_JUDGE} test eruptions say little, and get no interval.",
            site_table(study, evidence),
            {
                "The AUC at each volcano. A line is the first forecast's 95% interval.": images["volcanoes"],
                "Each volcano, forecast by the model that never saw it.": images["timelines"],
            },
        ),
        *skill,
        replace(alerts, table=pd.concat([main.whole.outcomes["site"].rename("Volcano"), alerts.table], axis=1)),
    ]
    if CHOSEN in study.withheld:
        text = "For each volcano, a loop over the others alone chose which of them to learn from."
        table = choice_table(study).set_axis(["Volcano", "Sources", "Left out"], axis=1)
        sections.append(Section("Chosen sources", text, table))
    text = "Each station is scaled on the start of its record, which is not tested. Times are UTC."
    return [*sections, Section("The records", text, record_table(study, main).set_axis(_RECORD_COLUMNS, axis=1))]


def pooled_card(model: PooledForecaster, record: Record) -> str:
    """The card of a pooled model, bound to a site or not."""
    station, learnt = model.station, counted(model.pooled.parameters.n_eruptions, "eruption")
    scaling = (
        f"Its scaling is frozen on this site's data up to {format_time(pd.Timestamp(station.ready))} UTC, so the "
        "station and its units must not change."
        if station
        else f"The first {duration_words(model.lineage.settings.features.baseline)} of a record set the scaling, and "
        "get no forecast. To serve it, bind it to a site with the transfer command."
    )
    local = f" It blends in {model.n_local_eruptions} of this site's own." * bool(model.local)
    return model_card(
        model,
        record,
        name="pooled forecaster",
        verdict=f"At withheld volcanoes: {model.about['verdict']}",
        summary=f"It learnt from {learnt} at {listed(model.lineage.sources)}.{local} {scaling}",
        limits=f"The probability is {model.calibration}. Its level follows how often the pool's volcanoes erupted "
        "while they were recorded, which may be far from this volcano's rate. The evidence is the pool's.",
        scales=dict(model.scales) | ({"interval": station.preparation.native} if station else {}),
    )


def _aucs(evidence: PoolEvidence | None) -> dict[str, float]:
    return {site: own.metrics["auc"] for site, own in evidence.sites.items()} if evidence else {}
