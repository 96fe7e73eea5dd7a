"""The tables of a transfer study."""

from collections.abc import Mapping

import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.reporting.summaries import with_interval
from eruptcast.studies.transfer.baselines import SPANS
from eruptcast.studies.transfer.scores import PoolEvidence
from eruptcast.studies.transfer.study import CHOSEN, GENERALISED, POOL, TransferStudy

_AMPLITUDE = "best amplitude"


def pool_table(study: TransferStudy, evidence: Mapping[str, PoolEvidence]) -> pd.DataFrame:
    """Each forecast over all its volcanoes, the main one first."""
    rows = []
    for name in _main_first(study, evidence):
        metrics = evidence[name].whole.metrics
        rows.append(
            {
                "Forecast": _words(name),
                "Volcanoes": int(metrics["n_volcanoes"]),
                "Test eruptions": int(metrics["n_test_eruptions"]),
                "AUC": with_interval(metrics, "auc"),
                "Mean AUC": metrics.get("auc_site_mean"),
                "Brier skill": metrics["brier_skill"],
                "p": f"{metrics['p_value']:.2g}",
                "AUC of the best amplitude": _best_amplitude(metrics),
                "AUC of the main pool": metrics.get(f"{GENERALISED}/auc"),
            }
        )
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def site_aucs(study: TransferStudy, evidence: Mapping[str, PoolEvidence]) -> pd.DataFrame:
    """Volcanoes by forecasts: every pool that holds a volcano, its own models, and its best amplitude."""
    main = evidence[study.main].sites
    columns = {
        _words(name): {site: own.metrics["auc"] for site, own in evidence[name].sites.items()}
        for name in _main_first(study, evidence)
    }
    columns[_AMPLITUDE] = {site: _best_amplitude(own.metrics) for site, own in main.items()}
    return pd.DataFrame(columns, index=list(main))


def site_table(study: TransferStudy, evidence: Mapping[str, PoolEvidence]) -> pd.DataFrame:
    """`site_aucs` for reading. The other pools share one column, which names each volcano's best."""
    aucs, main = site_aucs(study, evidence), evidence[study.main].sites
    pools = aucs[[_words(name) for name in evidence if name.startswith(POOL)]]
    table = aucs.drop(columns=pools.columns.difference([_words(study.main), _words(POOL + study.plan.transfer.pool)]))
    table.insert(0, "test eruptions", [int(own.metrics["n_test_eruptions"]) for own in main.values()])
    table = table.rename(columns=lambda name: name[0].upper() + name[1:])
    table.insert(2, "p", [f"{own.metrics['p_value']:.2g}" for own in main.values()])
    if pools.shape[1] > 1:
        best = [f"{row.max():.3f}, {row.idxmax().removesuffix(' pool')}" for _, row in pools.iterrows()]
        table.insert(3, "Best pool", best)
    return table.reset_index(names="Volcano")


def site_scores(evidence: Mapping[str, PoolEvidence]) -> pd.DataFrame:
    """Every metric, with a row for each `site` and `forecast`."""
    return pd.DataFrame(
        {"site": site, "forecast": name, **own.metrics}
        for name, found in evidence.items()
        for site, own in found.sites.items()
    )


def record_table(study: TransferStudy, main: PoolEvidence) -> pd.DataFrame:
    """Each volcano's record. Its `eruptions` are its test eruptions, and are blank outside the main pool."""
    plan, counts = study.plan, main.whole.outcomes["site"].value_counts()
    return pd.DataFrame(
        {
            "site": volcano.name,
            "pools": ", ".join(name for name, members in plan.pools.items() if place in members),
            "start": volcano.data.history.clean.index[0],
            "baseline_end": pd.Timestamp(volcano.station.ready),
            "end": volcano.data.end,
            "interval": format_duration(volcano.station.preparation.native),
            "eruptions": counts.get(volcano.name),
            "base_rate": volcano.base_rate,
        }
        for place, volcano in enumerate(plan.volcanoes)
    ).astype({"eruptions": "Int64"})


def choice_table(study: TransferStudy) -> pd.DataFrame:
    """The sources that the nested loop left out, for each volcano."""
    names = [volcano.name for volcano in study.plan.volcanoes]
    rows = [
        (site, len(model.chosen), ", ".join(names[other] for other in model.sources if other not in model.chosen))
        for site, model in study.withheld.get(CHOSEN, {}).items()
    ]
    return pd.DataFrame(rows, columns=["site", "n_chosen", "left_out"])


def _words(forecast: str) -> str:
    return f"{forecast.removeprefix(POOL)} pool" if forecast.startswith(POOL) else forecast


def _best_amplitude(metrics: Mapping[str, float]) -> float:
    return max(metrics[f"baseline/{name}/auc"] for name in SPANS)


def _main_first(study: TransferStudy, evidence: Mapping[str, PoolEvidence]) -> list[str]:
    return sorted(evidence, key=lambda name: name != study.main)
