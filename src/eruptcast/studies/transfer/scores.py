"""The evidence of a transfer study, for each volcano and for them all."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.evidence import Evidence, evaluate
from eruptcast.evaluation.null import joint_shift_p_value
from eruptcast.evaluation.rows import is_issued, scored_rows
from eruptcast.evaluation.verdict import verdict
from eruptcast.feature_extraction.scales import Scales
from eruptcast.parallel import map_tasks
from eruptcast.studies.transfer.study import Study

_SHORT = ("auc", "brier_skill", "p_value")


@dataclass(frozen=True, eq=False)
class PoolEvidence:
    whole: Evidence
    sites: dict[str, Evidence]
    """A volcano that has forecasts of only one kind of time has none."""


def evaluate_study(study: Study, *, n_bootstrap: int, n_jobs: int) -> dict[str, PoolEvidence]:
    """The evidence of each of the study's forecasts."""
    plan = study.plan
    onsets = {volcano.name: volcano.data.catalogue.onsets for volcano in plan.volcanoes}
    task = partial(evaluate_pool, onsets=onsets, scales=plan.scales, n_bootstrap=n_bootstrap, seed=plan.settings.seed)
    found = map_tasks(task, list(study.tables.values()), n_jobs=n_jobs, label="scoring")
    return dict(zip(study.tables, found, strict=True))


def evaluate_pool(
    tables: Mapping[str, pd.DataFrame],
    onsets: Mapping[str, pd.DatetimeIndex],
    scales: Scales,
    *,
    n_bootstrap: int,
    seed: int,
) -> PoolEvidence:
    """The whole is scored with the records laid end to end, where a long one counts for more.

    So it also gets `auc_site_mean`, in which each volcano counts once, and `p_value` must hold for both.
    """
    score = partial(evaluate, scales=scales, n_bootstrap=n_bootstrap, seed=seed, retrospective=True)
    scored = {name: scored_rows(table) for name, table in tables.items()}
    sites = {
        name: score(tables[name], Catalogue.of(onsets[name]))
        for name, rows in scored.items()
        if rows["label"].nunique() == 2 and is_issued(rows).any()
    }
    laid, marks, start = [], [], pd.Timestamp(0, tz="UTC").as_unit("ns")
    for name, table in tables.items():
        first, last = table["time"].iloc[0], table["time"].iloc[-1]
        ahead = onsets[name][onsets[name] >= first]
        laid.append(table.assign(time=table["time"] + (start - first)))
        marks.append(ahead + (start - first))
        start += max([last, *ahead[-1:]]).ceil(scales.step) - first + 2 * scales.horizon
    whole = score(pd.concat(laid, ignore_index=True), Catalogue.of(marks[0].append(marks[1:])))
    metrics = whole.metrics | {"n_volcanoes": float(len(sites))}
    if sites:
        records = [(scored[name]["label"].to_numpy(), scored[name]["probability"].to_numpy()) for name in sites]
        within = joint_shift_p_value(records, seed)
        metrics |= {
            "auc_site_mean": float(np.mean([site.metrics["auc"] for site in sites.values()])),
            "p_value_within_sites": within,
            "p_value": max(within, metrics["p_value"]),
        }
    outcomes = [site.outcomes.assign(site=name) for name, site in sites.items()] or [whole.outcomes[:0].assign(site="")]
    evidence = Evidence(metrics, pd.concat(outcomes, ignore_index=True), verdict(metrics, retrospective=True))
    return PoolEvidence(evidence, sites)


def flat_metrics(study: Study, evidence: Mapping[str, PoolEvidence]) -> dict[str, float]:
    """The main forecast under the usual names, and the rest under prefixes."""
    metrics = dict(evidence[study.main].whole.metrics)
    for name, found in evidence.items():
        metrics |= {f"{name}/{key}": value for key, value in found.whole.metrics.items()}
    for site, own in evidence[study.main].sites.items():
        metrics |= {f"site/{site}/{key}": own.metrics[key] for key in _SHORT}
    for (pool, size), value in study.curve.groupby(["pool", "n_sources"])["auc"].mean().items():
        metrics[f"curve/{pool}/{size}/auc"] = value
    return metrics


def site_scores(evidence: Mapping[str, PoolEvidence]) -> pd.DataFrame:
    """Every metric, with a row for each `site` and `forecast`."""
    return pd.DataFrame(
        {"site": site, "forecast": name, **own.metrics}
        for name, found in evidence.items()
        for site, own in found.sites.items()
    )
