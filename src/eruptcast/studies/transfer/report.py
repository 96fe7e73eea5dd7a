"""The tables, report and model card of a transfer study."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.data.grid import format_time
from eruptcast.data.record import Record
from eruptcast.reporting.pages import Section, markdown_text, render_study
from eruptcast.reporting.report import score_sections
from eruptcast.reporting.summaries import with_interval
from eruptcast.studies.transfer.model import PooledForecaster
from eruptcast.studies.transfer.scores import PoolEvidence
from eruptcast.studies.transfer.study import BLENDED, CHOSEN, GENERALISED, POOL, TAILORED, Study

_AMPLITUDES = {"amplitude_raw": "amp. raw", "amplitude": "amp. 6h", "amplitude_2d": "amp. 2d"}
RETROSPECTIVE = (
    "Leaving one volcano out is retrospective: a model never sees its target, but it may learn from eruptions "
    "elsewhere that came later."
)


def forecast_words(name: str) -> str:
    return f"{name.removeprefix(POOL)} pool" if name.startswith(POOL) else name


def pool_table(study: Study, evidence: Mapping[str, PoolEvidence]) -> pd.DataFrame:
    """Each forecast over all its volcanoes, the main one first."""
    rows = []
    for name in _main_first(study, evidence):
        metrics = evidence[name].whole.metrics
        rows.append(
            {
                "Forecast": forecast_words(name),
                "Sites": int(metrics["n_volcanoes"]),
                "AUC": with_interval(metrics, "auc"),
                "Mean AUC": metrics.get("auc_site_mean"),
                "Brier skill": metrics["brier_skill"],
                "p": f"{metrics['p_value']:.2g}",
                "Best amp.": max(metrics[f"baseline/{key}/auc"] for key in _AMPLITUDES),
                "Generalised": metrics.get(f"{GENERALISED}/auc"),
            }
        )
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def site_aucs(study: Study, evidence: Mapping[str, PoolEvidence]) -> pd.DataFrame:
    """Volcanoes by forecasts. A volcano's tags' pools are left to `tables/sites.csv`."""
    main, wanted = evidence[study.main].sites, (POOL + study.plan.transfer.pool, CHOSEN, TAILORED, BLENDED)
    names = [name for name in _main_first(study, evidence) if name in wanted]
    columns = {forecast_words(name): {k: x.metrics["auc"] for k, x in evidence[name].sites.items()} for name in names}
    for key, words in _AMPLITUDES.items():
        columns[words] = {site: own.metrics[f"baseline/{key}/auc"] for site, own in main.items()}
    return pd.DataFrame(columns, index=list(main))


def site_table(study: Study, evidence: Mapping[str, PoolEvidence]) -> pd.DataFrame:
    aucs, main = site_aucs(study, evidence), evidence[study.main].sites
    aucs.insert(0, "Onsets", [int(own.metrics["n_test_eruptions"]) for own in main.values()])
    aucs.insert(2, "p", [f"{own.metrics['p_value']:.2g}" for own in main.values()])
    return aucs.reset_index(names="Volcano")


def record_table(study: Study) -> pd.DataFrame:
    plan = study.plan
    return pd.DataFrame(
        {
            "site": volcano.name,
            "pools": ", ".join(name for name, members in plan.pools.items() if place in members),
            "start": volcano.data.history.clean.index[0],
            "baseline_end": pd.Timestamp(volcano.station.ready),
            "end": volcano.data.end,
            "interval": format_duration(volcano.station.preparation.native),
            "eruptions": len(volcano.onsets),
            "base_rate": volcano.base_rate,
        }
        for place, volcano in enumerate(plan.volcanoes)
    )


def choice_table(study: Study) -> pd.DataFrame:
    """The sources that the nested loop left out, for each volcano."""
    names = [volcano.name for volcano in study.plan.volcanoes]
    rows = [
        (site, len(model.chosen), ", ".join(names[other] for other in model.sources if other not in model.chosen))
        for site, model in study.withheld.get(CHOSEN, {}).items()
    ]
    return pd.DataFrame(rows, columns=["site", "n_chosen", "left_out"])


def method_words(study: Study) -> str:
    plan = study.plan
    scales = ", ".join(f"{name} {format_duration(value)}" for name, value in plan.scales)
    return f"Streams: {', '.join(plan.methods)}. Time scales: {scales}. {RETROSPECTIVE}"


def render_transfer(
    study: Study, evidence: Mapping[str, PoolEvidence], record: Record, images: Mapping[str, bytes]
) -> str:
    whole = evidence[study.main].whole
    skill, alerts = score_sections(replace(whole, outcomes=whole.outcomes.drop(columns="site")), images)
    sections = [
        Section(
            "Each forecast, over its volcanoes",
            "AUC takes all times together, so a long record counts for more; in the mean AUC each volcano counts "
            "once. Brier skill is against the other volcanoes' base rate. Tailored models leave one of the "
            "volcano's own eruptions out. Blended ones add its earlier eruptions to the generalised model. The last "
            "columns are the AUC of the best amplitude, and of the generalised model on the same times.",
            pool_table(study, evidence),
        ),
        Section(
            "Each volcano",
            "Each cell is an AUC, and p is the first forecast's. With one or two eruptions, either says little. "
            "Amplitude (amp.) is a stream's last row, or its median over 6 hours or 2 days.",
            site_table(study, evidence),
            {
                "The AUC at each volcano. The line is the first forecast's 95% interval.": images.get("volcanoes"),
                "Each volcano, forecast by the model that never saw it.": images.get("timelines"),
            },
        ),
        skill,
        replace(alerts, table=pd.concat([whole.outcomes["site"].rename("Volcano"), alerts.table], axis=1)),
    ]
    if len(study.curve):
        caption = "The raw consensus of untuned forests, on each withheld volcano's sampled windows."
        sections.insert(2, Section("Skill against the size of the pool", figures={caption: images.get("pool_size")}))
    if CHOSEN in study.withheld:
        text = "For each volcano, a loop over the others alone chose which of them to learn from."
        sections.append(Section("Chosen sources", text, choice_table(study)))
    sections.append(Section("How it was tested", method_words(study), record_table(study)))
    return render_study(f"{record.name}: transfer between volcanoes", record, whole.verdict, sections)


def pooled_card(model: PooledForecaster, record: Record) -> str:
    fitted, lineage = model.pooled.parameters, model.lineage
    if model.station:
        needs = (
            f"for the last {format_duration(model.needed_data)} or more. Its scaling is frozen on this site's data "
            f"up to {format_time(pd.Timestamp(model.station.ready))} UTC, so the station and its units must not change."
        )
    else:
        needs = (
            f"from the start of the record: the first {format_duration(lineage.settings.features.baseline)} set the "
            "scaling, and get no forecast. To serve it, bind it to a site with `eruptcast transfer model_uri=...`."
        )
    lines = [
        f"# {markdown_text(record.name)}: pooled forecaster",
        "**Made from simulated data. It says nothing about a real site.**\n" if model.about["simulated"] else "",
        f"**At withheld volcanoes: {markdown_text(model.about['verdict'])}**",
        "",
        f"It gives the probability of an onset within {format_duration(model.scales.horizon)}, every "
        f"{format_duration(model.scales.step)}. It learnt from {fitted.n_eruptions} eruptions at "
        f"{markdown_text(', '.join(lineage.sources))}, with a base rate of {fitted.base_rate:.2%}.",
        f"It blends in {model.local.parameters.n_eruptions} of this site's own eruptions." if model.local else "",
        "",
        "## Input",
        f"The columns {markdown_text(', '.join(['time', *model.stream_names]))}, a row every "
        f"{format_duration(model.station.preparation.native if model.station else model.scales.interval)}, {needs}",
        "",
        "## Limits",
        f"The probability is {model.calibration}. Its level follows how often the pool's volcanoes erupted while "
        "they were recorded, which may be far from this volcano's rate. The evidence is the pool's, and retrospective. "
        "A low probability does not mean that the site is safe. A row whose status is not ok has no forecast.",
        markdown_text(record.credit or ""),
    ]
    return "\n".join(lines).rstrip() + "\n"


def _main_first(study: Study, evidence: Mapping[str, PoolEvidence]) -> list[str]:
    return sorted(evidence, key=lambda name: name != study.main)
