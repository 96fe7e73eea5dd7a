"""The evidence of a transfer study, for each volcano and for them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.alerts import eruption_outcomes
from eruptcast.evaluation.evidence import Evidence, evaluate, find_warnings
from eruptcast.evaluation.null import joint_shift_p_value
from eruptcast.evaluation.rows import columns_of, is_issued, scored_rows
from eruptcast.evaluation.verdict import verdict
from eruptcast.parallel import map_tasks
from eruptcast.studies.transfer.plan import TransferPlan
from eruptcast.studies.transfer.sites import PoolSite
from eruptcast.studies.transfer.study import TransferStudy

_SHORT = ("auc", "brier_skill", "p_value")


@dataclass(frozen=True, eq=False)
class PoolEvidence:
    """The scores of one forecast, over all of its volcanoes and at each."""

    whole: Evidence
    sites: dict[str, Evidence]
    """A volcano that has forecasts of only one kind of time has none."""


def pool_warnings(sites: Sequence[PoolSite], plan: TransferPlan) -> dict[str, str]:
    """The first `leak`, and the first `holes`, among the records that are pooled."""
    pooled = {volcano.name for volcano in plan.volcanoes}
    warnings: dict[str, str] = {}
    for site in reversed(sites):
        if site.name in pooled:
            found = find_warnings(
                site.streams[list(plan.methods)], site.catalogue, site.record.conditions.longest_repose
            )
            warnings |= {kind: f"At {site.name}: {sentence}" for kind, sentence in found.items()}
    return warnings


def evaluate_study(
    study: TransferStudy, warnings: Mapping[str, str], *, n_bootstrap: int, n_jobs: int
) -> dict[str, PoolEvidence]:
    """The evidence of each of the study's forecasts."""
    task = partial(_evaluate_pool, study.plan, warnings, n_bootstrap)
    found = map_tasks(task, list(study.tables.values()), n_jobs=n_jobs, label="scoring")
    return dict(zip(study.tables, found, strict=True))


def _evaluate_pool(
    plan: TransferPlan, warnings: Mapping[str, str], n_bootstrap: int, forecasts: Mapping[str, pd.DataFrame]
) -> PoolEvidence:
    """The whole is scored with the records laid end to end, where a long one counts for more.

    So it also gets `auc_site_mean`, in which each volcano counts once, and `p_value` must hold for both.
    """
    scales, seed = plan.scales, plan.settings.seed
    onsets = {volcano.name: volcano.data.catalogue.onsets for volcano in plan.volcanoes}

    def score(table: pd.DataFrame, times: pd.DatetimeIndex) -> Evidence:
        return evaluate(table, Catalogue.of(times), scales, n_bootstrap=n_bootstrap, seed=seed, retrospective=True)

    # The wait for an onset, and a longer horizon, would reach from one record into the next.
    tables = {
        name: table.drop(columns=columns_of(table, "onset_", "probability_")) for name, table in forecasts.items()
    }
    scored = {name: scored_rows(table) for name, table in tables.items()}
    sites = {
        name: score(tables[name], onsets[name])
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
    whole = score(pd.concat(laid, ignore_index=True), marks[0].append(marks[1:]))
    metrics = whole.metrics | {"n_volcanoes": float(len(sites))}
    if sites:
        records = [(scored[name]["label"].to_numpy(), scored[name]["probability"].to_numpy()) for name in sites]
        within = joint_shift_p_value(records, seed)
        metrics |= {
            "auc_site_mean": float(np.mean([site.metrics["auc"] for site in sites.values()])),
            "p_value_within_sites": within,
            "p_value": max(within, metrics["p_value"]),
        }
    outcomes = [eruption_outcomes(table, onsets[name], scales.step).assign(site=name) for name, table in tables.items()]
    finding = verdict(metrics, retrospective=True, warnings=warnings)
    return PoolEvidence(Evidence(metrics, pd.concat(outcomes, ignore_index=True), finding, warnings), sites)


def flat_metrics(study: TransferStudy, evidence: Mapping[str, PoolEvidence]) -> dict[str, float]:
    """The main forecast under the usual names, and the rest under prefixes."""
    metrics = dict(evidence[study.main].whole.metrics)
    for name, found in evidence.items():
        metrics |= {f"{name}/{key}": value for key, value in found.whole.metrics.items()}
    for site, own in evidence[study.main].sites.items():
        metrics |= {f"site/{site}/{key}": own.metrics[key] for key in _SHORT}
    for (pool, size), value in study.curve.groupby(["pool", "n_sources"])["auc"].mean().items():
        metrics[f"curve/{pool}/{size}/auc"] = value
    return metrics
