"""Set a tuned forecast beside the untuned one, on the test times at which both were issued."""

import numpy as np
import pandas as pd

from eruptcast.evaluation.baselines import CLIMATOLOGY
from eruptcast.evaluation.bootstrap import CycleBootstrap, interval
from eruptcast.evaluation.evidence import quick_metrics, scored_rows


def compare(
    winner: pd.DataFrame, default: pd.DataFrame, onsets: pd.DatetimeIndex, *, n_bootstrap: int, seed: int
) -> dict[str, float]:
    """Each is scored against the climatology of its own horizon. The draws are paired, so the lead has an interval."""
    tables = {"winner": scored_rows(winner), "default": scored_rows(default)}
    times = pd.DatetimeIndex(tables["winner"]["time"]).intersection(pd.DatetimeIndex(tables["default"]["time"]))
    found: dict[str, float] = {"n_forecasts": len(times)}
    if not len(times):
        return found
    cycles, draws = onsets.searchsorted(times.as_unit("ns")), {}
    for name, table in tables.items():
        shared = table[table["time"].isin(times)]
        labels, probability, climatology = (shared[key].to_numpy() for key in ("label", "probability", CLIMATOLOGY))
        draws[name] = CycleBootstrap(labels, cycles, n_bootstrap, seed).brier_skill(probability, climatology)
        scores = quick_metrics(shared)
        found |= {f"{name}/{key}": scores[key] for key in ("brier_skill", "auc") if key in scores}
        found |= interval(f"{name}/brier_skill", draws[name])
    found["lead"] = found["winner/brier_skill"] - found["default/brier_skill"]
    found |= interval("lead", draws["winner"] - draws["default"])
    return {key: float(value) for key, value in found.items() if np.isfinite(value)}
