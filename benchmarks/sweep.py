"""Time one trial of a sweep beside the same trial in tsfresh and scikit-learn, on a simulation of Steamboat's size.

The peer would take hours, so it does a sample of the windows and members, and its time is scaled up.
With --full, also run a whole time-scale sweep. With --direction, sweep sites with a short and a long precursor.
"""

import argparse
import contextlib
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import tsfresh
from scipy.stats import mannwhitneyu
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.tree import DecisionTreeClassifier
from tsfresh.feature_extraction.settings import from_columns

import eruptcast
from eruptcast.models.dataset import Dataset
from eruptcast.models.members import PAPER_GRID
from eruptcast.studies.tuning import forget_datasets
from eruptcast.workflows.compose import compose_config, with_values
from eruptcast.workflows.sweep_plan import Plan, plan_sweep

PEER_WINDOWS, PEER_MEMBERS = 3, 1
PAPER = ["model=consensus", "scales.window=24h", "scales.horizon=18h", "sweep=time_scales", "n_jobs=1"]
SMALL_SITE = [
    *("site.simulation.length=240d", "site.simulation.interval=2min", "site.simulation.mean_repose=6d"),
    *("site.simulation.precursor_strength=2", "site.columns=[mf]", "model.n_classifiers=25"),
]


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def our_trial(plan: Plan, changes: dict[str, Any]) -> float:
    return cpu_seconds(lambda: list(plan.trial(with_values(plan.config, changes))()))


def peer_features(data: Dataset) -> float:
    """The same columns, of the windows that have enough data."""
    streams, samples = data.preparation.scaled(data.clean).dropna(), data.scales.window // data.scales.interval
    starts = np.linspace(0, len(streams) - samples, PEER_WINDOWS).astype(int)
    windows = pd.concat([streams.iloc[start : start + samples].assign(id=start) for start in starts], ignore_index=True)
    options = {"kind_to_fc_parameters": from_columns(data.inputs.columns), "n_jobs": 0, "disable_progressbar": True}
    spent = cpu_seconds(partial(tsfresh.extract_features, windows, column_id="id", **options))
    return spent / PEER_WINDOWS * int((data.inputs.coverage >= data.preparation.min_coverage).sum())


def peer_forests(data: Dataset, plan: Plan) -> float:
    """Undersample, rank by Mann-Whitney, search the paper's grid, and vote. Calibration is left out, in its favour."""
    model, rng, spent = plan.config.model, np.random.default_rng(0), 0.0
    matrix = np.nan_to_num(data.inputs.values.T, posinf=0, neginf=0)
    for fold in plan.periods.folds * PEER_MEMBERS:
        rows, start = fold.training_rows(data, need_streams=True), time.process_time()
        before, quiet = rows[data.labels[rows] == 1], rows[data.labels[rows] == 0]
        quiet = rng.choice(quiet, round(len(before) / model.undersampling), replace=False)
        kept = np.argsort(mannwhitneyu(matrix[before], matrix[quiet]).pvalue)[: model.n_features]
        sample, tree = np.r_[before, quiet], DecisionTreeClassifier(class_weight="balanced")
        search = GridSearchCV(tree, PAPER_GRID, scoring="balanced_accuracy", cv=GroupKFold(model.inner_folds))
        search.fit(matrix[np.ix_(sample, kept)], data.labels[sample], groups=data.next_eruption[sample])
        search.predict(matrix[fold.test_rows(data)][:, kept])
        spent += time.process_time() - start
    return spent / PEER_MEMBERS * model.n_classifiers


@contextlib.contextmanager
def fresh_folder() -> Iterator[str]:
    """An empty store and an empty cache. Yields the override for the cache."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield f"cache.folder={folder}/cache"


def trials() -> None:
    warm_up = [*SMALL_SITE, "site.simulation.length=90d", "scales.step=6h", "cache.enabled=false"]
    our_trial(plan_sweep(compose_config([*PAPER, *warm_up])), {})  # loads the compiled kernels
    with fresh_folder() as cache:
        plan = plan_sweep(compose_config([*PAPER, cache]))
        cold, smaller = our_trial(plan, {}), our_trial(plan, {"model.n_classifiers": 50})
        forget_datasets()
        cached = our_trial(plan, {})
        data, _ = plan.trial(plan.config).dataset()
    features, forests = peer_features(data), peer_forests(data, plan)
    print(f"Simulated: {len(data.times):,} windows, {len(data.inputs.columns):,} features, 4 folds. Per core.")
    print(f"{'trial':<36}{'CPU s':>8}{'trials/h':>10}{'peer CPU s':>12}{'peer trials/h':>15}{'ratio':>9}")
    for name, ours, peer in (
        ("new window, nothing cached", cold, features + forests),
        ("features kept, on both sides", cached, forests),
        ("50 classifiers after 100", smaller, forests / 2),
    ):
        print(f"{name:<36}{ours:8.1f}{3600 / ours:10,.0f}{peer:12,.0f}{3600 / peer:15.2f}{peer / ours:8,.0f}x")


def whole_sweep(name: str, overrides: list[str]) -> None:
    with fresh_folder() as cache:
        wall, cpu = time.perf_counter(), time.process_time()
        result = eruptcast.sweep("sweep=time_scales", cache, *overrides)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    count, metrics = result["trials_complete"] + result["trials_pruned"], result["metrics"]
    print(
        f"{name}: {count} trials ({result['trials_pruned']} pruned) and the winner's test in {wall:,.0f} s "
        f"({cpu:,.0f} CPU s), {3600 * count / wall:,.0f} trials/h\n  {result['best_params']}\n  Brier skill "
        f"{metrics['inner/winner/brier_skill']:.2f} inner, {metrics['brier_skill']:.2f} test",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--direction", action="store_true")
    parser.add_argument("overrides", nargs="*", help="for those sweeps, such as your own site, with absolute paths")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.direction:
        for length in ("6h", "36h"):
            site = [*SMALL_SITE, f"site.simulation.precursor_length={length}", "sweep.trials=25", "n_jobs=1"]
            whole_sweep(f"Simulated precursor of {length}", site + arguments.overrides)
        return
    trials()
    if arguments.full:
        whole_sweep("Time-scale sweep", arguments.overrides)


if __name__ == "__main__":
    main()
