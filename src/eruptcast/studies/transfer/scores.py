"""The evidence of a transfer study, for each volcano and for them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import numpy as np
import pandas as pd

from eruptcast.evaluation.evidence import Evidence, scored_rows, weigh
from eruptcast.evaluation.metrics import outranked
from eruptcast.evaluation.verdict import verdict
from eruptcast.parallel import map_tasks
from eruptcast.studies.transfer.study import Study

_NULL_DRAWS = 10_000
_SHORT = ("auc", "brier_skill", "p_value")


@dataclass(frozen=True, eq=False)
class PoolEvidence:
    whole: Evidence
    sites: dict[str, Evidence]
    """A volcano that has forecasts of only one kind of time has none."""


def weigh_study(study: Study, *, n_bootstrap: int, n_jobs: int) -> dict[str, PoolEvidence]:
    """The evidence of each of the study's forecasts."""
    plan = study.plan
    onsets = {volcano.name: volcano.data.catalogue.onsets for volcano in plan.volcanoes}
    task = partial(weigh_pool, onsets=onsets, step=plan.scales.step, n_bootstrap=n_bootstrap, seed=plan.settings.seed)
    found = map_tasks(task, list(study.tables.values()), n_jobs=n_jobs, label="scoring")
    return dict(zip(study.tables, found, strict=True))


def weigh_pool(
    tables: Mapping[str, pd.DataFrame],
    onsets: Mapping[str, pd.DatetimeIndex],
    step: timedelta,
    *,
    n_bootstrap: int,
    seed: int,
) -> PoolEvidence:
    """The whole is scored with the records laid end to end, where a long one counts for more.

    So it also gets `auc_site_mean`, in which each volcano counts once, and `p_value` must hold for both.
    """
    score = partial(weigh, step=step, n_bootstrap=n_bootstrap, seed=seed, retrospective=True)
    scored = {name: scored_rows(table) for name, table in tables.items()}
    sites = {name: score(tables[name], onsets[name]) for name, rows in scored.items() if rows["label"].nunique() == 2}
    laid, marks, start = [], [], pd.Timestamp(0, tz="UTC").as_unit("ns")
    for name, table in tables.items():
        first, last = table["time"].iloc[0], table["time"].iloc[-1]
        ahead = onsets[name][onsets[name] >= first]
        laid.append(table.assign(time=table["time"] + (start - first)))
        marks.append(ahead + (start - first))
        start += max([last, *ahead[-1:]]).ceil(step) - first + 2 * step
    whole = score(pd.concat(laid, ignore_index=True), marks[0].append(marks[1:]))
    metrics = whole.metrics | {"n_volcanoes": float(len(sites))}
    if sites:
        within = within_site_p_value([scored[name] for name in sites], seed)
        metrics |= {
            "auc_site_mean": float(np.mean([site.metrics["auc"] for site in sites.values()])),
            "p_value_within_sites": within,
            "p_value": max(within, metrics["p_value"]),
        }
    outcomes = [site.outcomes.assign(site=name) for name, site in sites.items()] or [whole.outcomes[:0].assign(site="")]
    evidence = Evidence(metrics, pd.concat(outcomes, ignore_index=True), verdict(metrics, retrospective=True))
    return PoolEvidence(evidence, sites)


def within_site_p_value(scored: Sequence[pd.DataFrame], seed: int) -> float:
    """How often the volcanoes' mean AUC is matched when each forecast is shifted round its own record.

    A forecast that only knows which volcanoes erupt often scores nothing here.
    """
    rng, gains = np.random.default_rng(seed), np.zeros(_NULL_DRAWS)
    for table in scored:
        labels, forecast = table["label"].to_numpy(float), table["probability"].to_numpy()
        ranks = outranked(np.sort(forecast), forecast)
        sums = np.fft.irfft(np.fft.rfft(ranks - ranks.mean()) * np.fft.rfft(labels).conj(), len(labels))
        gains += (rng.choice(sums, _NULL_DRAWS) - sums[0]) / (labels.sum() * (1 - labels).sum())
    return float((1 + (gains >= -1e-9).sum()) / (1 + _NULL_DRAWS))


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
