"""Time a template search of Steamboat's size beside a NumPy and SciPy loop, on simulated feature series.

`--full` adds the shifted catalogues. `--recovery` instead counts how often a simulated precursor is found.
"""

import argparse
import itertools
import resource
from collections import Counter
from datetime import timedelta
from functools import partial

import joblib
import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import ks_2samp
from threadpoolctl import threadpool_limits

from benchmarks.timing import timed
from eruptcast.config.simulation import SimulationSettings
from eruptcast.data.record import Record
from eruptcast.data.sources.simulation import simulate_site
from eruptcast.feature_extraction.scales import HOUR, Scales
from eruptcast.schema import FullConfig
from eruptcast.studies.templates.plan import SearchPlan, feature_series, period, plan_lengths, prepare_search
from eruptcast.studies.templates.search import background_rows, ranked_table, search, search_shifted
from eruptcast.studies.templates.settings import TemplateSettings
from eruptcast.studies.templates.study import TemplateStudy, study_templates

DAYS, ERUPTIONS, FEATURES, CORES = 305, 31, 2800, 2
LOOP_FEATURES = 24


def template_loop(
    series: np.ndarray, background: np.ndarray, anchors: np.ndarray, points: int, stride: int
) -> np.ndarray:
    """The KS statistic and p-value of each anchor's template in one series. All its correlations are one product."""
    offsets = stride * np.arange(1 - points, 1)

    def unit_stretches(ends: np.ndarray) -> np.ndarray:
        stretches = series[(ends[:, None] + offsets).clip(0)].astype(float)
        stretches[ends + offsets[0] < 0] = np.nan
        with np.errstate(invalid="ignore"):
            stretches -= stretches.mean(axis=1, keepdims=True)
            return stretches / np.linalg.norm(stretches, axis=1, keepdims=True)

    templates, found = unit_stretches(anchors), np.full((len(anchors), 2), np.nan)
    at_onsets, elsewhere = templates @ templates.T, templates @ unit_stretches(background).T
    for own, end in enumerate(anchors):
        one = at_onsets[own, np.isfinite(at_onsets[own]) & (np.abs(anchors - end) > -offsets[0])]
        other = elsewhere[own, np.isfinite(elsewhere[own]) & (np.abs(background - end) > -offsets[0])]
        if len(one) >= 3 and len(other) >= 20:
            test = ks_2samp(one, other, method="asymp")
            found[own] = test.statistic, test.pvalue
    return found


def loop_over_lengths(plan: SearchPlan, series: np.ndarray) -> tuple[np.ndarray, float]:
    """The loop's results for one feature, and its CPU seconds."""
    task = partial(template_loop, series, background_rows(plan), plan.training.anchors)
    with threadpool_limits(1):
        found, _, cpu = timed(lambda: np.array([task(one.points, one.stride) for one in plan.lengths]))
    return found, cpu


def steamboat_sized() -> tuple[np.ndarray, SearchPlan]:
    """Noise with a day's memory, as a feature of a 24-hour window has. Every eruption is searched."""
    rng, scales = np.random.default_rng(0), Scales(interval="1min", window="24h", step="1h", horizon="18h")
    grid, lengths = plan_lengths(scales, TemplateSettings())
    times = pd.date_range("2018-03-01", periods=timedelta(days=DAYS) // grid, freq=grid, tz="UTC", unit="ns")
    series = np.empty((FEATURES, len(times)), np.float32)
    for row in series:
        row[:] = lfilter([1], [1, grid / scales.window - 1], rng.standard_normal(len(times)))
    onsets = times[np.sort(rng.choice(np.arange(200, len(times)), ERUPTIONS, replace=False))]
    whole = period(times, grid, np.ones(len(times), bool), onsets)
    columns = tuple(f"simulated{number}__mean" for number in range(FEATURES))
    return series, SearchPlan(scales, grid, times, lengths, columns, times[-1], whole, whole)


def speed(full: bool) -> None:
    series, plan = steamboat_sized()
    search(series[:1], plan, n_jobs=1).p_values()
    table, wall, cpu = timed(lambda: ranked_table(search(series, plan, n_jobs=CORES), plan, 0.05, 0.05))
    print(f"{len(table):,} templates of simulated series, on {CORES} cores")
    print(f"{'search and ranked table':<36}{wall:8.1f} s{cpu:8.1f} CPU s")

    sample, scale = series[:LOOP_FEATURES], FEATURES / LOOP_FEATURES
    task = joblib.delayed(partial(loop_over_lengths, plan))
    with joblib.Parallel(CORES) as pool:
        pool(task(row) for row in series[-CORES:])
        results, loop_wall, _ = timed(lambda: pool(task(row) for row in sample))
    expected, loop_cpu = np.array([found for found, _ in results]), sum(spent for _, spent in results)
    print(
        f"{f'loop, scaled from {expected[..., 0].size:,} templates':<36}{loop_wall * scale:8.1f} s"
        f"{loop_cpu * scale:8.1f} CPU s   {loop_wall * scale / wall:.0f}x wall, {loop_cpu * scale / cpu:.0f}x CPU"
    )
    tests = search(sample, plan, n_jobs=1)
    gaps, p_gaps = np.abs(np.abs(tests.statistic) - expected[..., 0]), np.abs(tests.p_values() / expected[..., 1] - 1)
    print(
        f"{np.mean(gaps < 1e-6):.1%} of the statistics equal the loop's, and the rest are within {gaps.max():.1e}; "
        f"p-values are within {p_gaps.max():.1%}"
    )
    if full:
        shifted, wall, cpu = timed(lambda: search_shifted(series, plan, 19, 0.05, n_jobs=CORES))
        print(f"{f'{len(shifted)} shifted catalogues':<36}{wall:8.1f} s{cpu:8.1f} CPU s")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB, the series included")


def simulated_study(seed: int, window: str, **precursor: object) -> TemplateStudy:
    site = SimulationSettings(length="200d", interval="5min", mean_repose="4d", **precursor)
    calculators = {
        "autocorrelation": [{"lag": lag} for lag in range(1, 8)],
        "number_peaks": [{"n": n} for n in (1, 3, 5)],
        "mean": None,
        "standard_deviation": None,
    }
    config = FullConfig(scales={"window": window}, features={"calculators": calculators}, templates={"n_shifts": 1})
    clean, preparation, plan = prepare_search(config, Record("simulated", *simulate_site(site, seed)))
    return study_templates(feature_series(clean, preparation, plan, n_jobs=CORES), plan, config.templates, n_jobs=CORES)


def recovery() -> None:
    seeds, planted, empty = itertools.count(1000), Counter[str](), Counter[str]()
    for window, hours, stream in itertools.product(("6h", "24h"), (6, 12, 18, 24), ("rsam", "mf", "hf")):
        settings = {"precursor_strength": 1.5, "precursor_length": f"{hours}h", "precursor_stream": stream}
        study, length = simulated_study(next(seeds), window, **settings), hours * HOUR
        found = {
            "sites": True,
            "with significant templates": study.n_significant > 0,
            "with a confirmed template": len(study.confirmed) > 0,
            "best_stream is the planted one": study.best_stream == stream,
            "precursor_length is the planted one": study.precursor_length == length,
            "recommended_horizon is the planted one": study.recommended_horizon == length,
            "recommended_horizon is another": study.recommended_horizon not in (None, length),
            "best_length is the planted one": study.best_length == length,
            "best_length is longer": (study.best_length or length) > length,
        }
        planted.update({name: int(holds) for name, holds in found.items()})
        study = simulated_study(next(seeds), window, precursor_strength=0)
        empty.update({"sites": 1, "with significant templates": int(study.n_significant > 0)})
        empty["with a confirmed template"] += len(study.confirmed) > 0
    print(pd.DataFrame({"simulated precursor": planted, "none": empty}, dtype="Int64").to_string(na_rep=""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--recovery", action="store_true")
    arguments = parser.parse_args()
    if arguments.recovery:
        recovery()
    else:
        speed(arguments.full)
