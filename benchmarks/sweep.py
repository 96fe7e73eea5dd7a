"""Time one trial of a sweep beside the same trial in tsfresh and scikit-learn, on a simulation of Steamboat's size.

The peer would take hours, so it does a sample of the windows and members, and its time is scaled up.
With --full, also run a whole time-scale sweep. With --direction, sweep sites with a short and a long precursor.
"""

import argparse
import itertools
import warnings
from typing import Any

import tsfresh

import eruptcast
from benchmarks import peers
from benchmarks.timing import fresh_folder, seconds, timed
from eruptcast.config.compose import with_values
from eruptcast.schema import compose_config
from eruptcast.tuning.datasets import forget_datasets
from eruptcast.tuning.plan import SweepPlan, plan_sweep

PAPER = [
    *("model=consensus", "scales.window=24h", "scales.horizon=18h", "n_jobs=1"),
    *("sweep=time_scales", "sweep.trial_classifiers=null"),
]
SMALL_SITE = [
    *("site.simulation.length=240d", "site.simulation.interval=2min", "site.simulation.mean_repose=6d"),
    *("site.simulation.precursor_strength=2", "site.columns=[mf]", "model.n_classifiers=25"),
]


def our_trial(plan: SweepPlan, changes: dict[str, Any]) -> float:
    return seconds(lambda: list(plan.trial(with_values(plan.config, changes))()))


def trials() -> None:
    warm_up = [*SMALL_SITE, "site.simulation.length=90d", "scales.step=6h", "cache.enabled=false"]
    our_trial(plan_sweep(compose_config([*PAPER, *warm_up])), {})  # loads the compiled kernels
    with fresh_folder():
        plan = plan_sweep(compose_config(PAPER))
        cold, smaller = our_trial(plan, {}), our_trial(plan, {"model.n_classifiers": 50})
        forget_datasets()
        cached = our_trial(plan, {})
        data = plan.trial(plan.config).dataset()
    assert data.history.block is not None
    features, forests = peers.all_features(tsfresh, data, 3), peers.forests(data, plan.folds, plan.config.model)
    print(f"Simulated: {len(data.times):,} windows, {len(data.history.block.columns):,} features, 4 folds. Per core.")
    print(f"{'trial':<36}{'s':>8}{'trials/h':>10}{'peer s':>12}{'peer trials/h':>15}{'ratio':>9}")
    for name, ours, peer in (
        ("new window, nothing cached", cold, features + forests),
        ("features kept, on both sides", cached, forests),
        ("50 classifiers after 100", smaller, forests / 2),
    ):
        print(f"{name:<36}{ours:8.1f}{3600 / ours:10,.0f}{peer:12,.0f}{3600 / peer:15.2f}{peer / ours:8,.0f}x")


def whole_sweep(name: str, overrides: list[str]) -> None:
    with fresh_folder():
        result, wall, _ = timed(lambda: eruptcast.sweep("sweep=time_scales", *overrides))
    count, metrics = result["trials_complete"] + result["trials_pruned"], result["metrics"]
    print(
        f"{name}: {count} trials ({result['trials_pruned']} pruned) and the winner's test in {wall:,.0f} s, "
        f"{3600 * count / wall:,.0f} trials/h\n  {result['best_params']}\n  Brier skill "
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
        for seed, length in itertools.product((1, 2, 3), ("6h", "36h")):
            site = [*SMALL_SITE, f"site.simulation.precursor_length={length}", f"seed={seed}"]
            whole_sweep(f"Simulated precursor of {length}", site + arguments.overrides)
        return
    trials()
    if arguments.full:
        whole_sweep("Time-scale sweep", arguments.overrides)


if __name__ == "__main__":
    main()
