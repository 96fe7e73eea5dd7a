"""Test every template of the training eruptions (Ardid et al., 2025, section 2.1), and those of shifted catalogues."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from eruptcast.feature_extraction.descriptions import describe, family
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.feature_extraction.vocabulary import split_column
from eruptcast.parallel import map_tasks
from eruptcast.studies.templates.correlations import compare_templates
from eruptcast.studies.templates.plan import Length, SearchPlan
from eruptcast.studies.templates.significance import benjamini_yekutieli, ks_p_values

MOST_BACKGROUND = 10_000
_TASK_FEATURES = 64


@dataclass(frozen=True, eq=False)
class TemplateTests:
    """Arrays of features by lengths by eruptions, NaN for a template that could not be tested."""

    statistic: np.ndarray
    """Negative where the other onsets match worse than the background."""
    median_correlation: np.ndarray
    n_onsets: np.ndarray
    n_background: np.ndarray

    def p_values(self) -> np.ndarray:
        """The two-sided p-value of each template."""
        return ks_p_values(self.statistic, self.n_onsets, self.n_background)


def search(series: np.ndarray, plan: SearchPlan, *, n_jobs: int) -> TemplateTests:
    """Test the template of every feature and length before each training eruption."""
    task = partial(_compare, plan.lengths, background_rows(plan), plan.training.anchors[None])
    parts = map_tasks(task, _blocks(series), n_jobs=n_jobs, label="templates")
    return TemplateTests(*np.concatenate(list(parts), axis=2)[:, 0])


def ranked_table(tests: TemplateTests, plan: SearchPlan, fdr: float, best_share: float) -> pd.DataFrame:
    """A row for each tested template, smallest p-value first. Ties go to the closer match."""
    p_values = tests.p_values()
    places = np.flatnonzero(np.isfinite(p_values))
    places = places[np.lexsort((-tests.median_correlation.flat[places], p_values.flat[places]))]
    at = feature, length, eruption = np.unravel_index(places, p_values.shape)
    adjusted = benjamini_yekutieli(p_values[at])
    significant = adjusted <= fdr

    def of_feature(values: list[str]) -> pd.Categorical:
        return pd.Categorical(values).take(feature)

    return pd.DataFrame(
        {
            "rank": np.arange(1, len(places) + 1),
            "stream": of_feature([split_column(column)[0] for column in plan.columns]),
            "feature": of_feature([describe(column, plan.scales.interval) for column in plan.columns]),
            "length_hours": np.array([one.duration / HOUR for one in plan.lengths])[length],
            "eruption": plan.training.onsets[eruption],
            "ks_statistic": np.abs(tests.statistic[at]),
            "p_value": p_values[at],
            "p_adjusted": adjusted,
            "significant": significant,
            "best": np.arange(len(places)) < np.ceil(round(best_share * significant.sum(), 9)),
            "recurs": tests.statistic[at] > 0,
            "median_correlation": tests.median_correlation[at],
            "n_onsets": tests.n_onsets[at].astype(np.int32),
            "n_background": tests.n_background[at].astype(np.int32),
            "family": of_feature([family(column) for column in plan.columns]),
            "column": of_feature(list(plan.columns)),
        }
    )


def search_shifted(series: np.ndarray, plan: SearchPlan, count: int, fdr: float, *, n_jobs: int) -> pd.DataFrame:
    """What the same search finds with the catalogue turned round the training period, by each of ``count`` shifts.

    A shift keeps the reposes and the memory of every series, and breaks only their timing. Each gives new templates.
    """
    rows = plan.training.rows
    shifts = np.arange(1, count + 1) * len(rows) // (count + 1)
    anchors = rows[(rows.searchsorted(plan.training.anchors) + shifts[:, None]) % len(rows)]
    task = partial(_small_p_values, plan.lengths, background_rows(plan), anchors, fdr)
    parts = list(map_tasks(task, _blocks(series), n_jobs=n_jobs, label="shifted catalogues"))
    found = []
    for number, shift in enumerate(shifts):
        n_tested = sum(part[number][0] for part in parts)
        adjusted = benjamini_yekutieli(np.concatenate([part[number][1] for part in parts]), n_tested)
        found.append((int(shift) * plan.grid / HOUR, n_tested, int((adjusted <= fdr).sum())))
    return pd.DataFrame(found, columns=["shift_hours", "n_tested", "n_significant"])


def background_rows(plan: SearchPlan) -> np.ndarray:
    """One training time in each forecast step. Its place in the step moves on, as onsets keep to no clock."""
    rows = plan.training.rows
    stride = max(plan.scales.step // plan.grid, -(-len(rows) // MOST_BACKGROUND))
    steps = np.arange(len(rows) // stride)
    return rows[steps * stride + steps % stride]


def _blocks(series: np.ndarray) -> list[np.ndarray]:
    return [series[start : start + _TASK_FEATURES] for start in range(0, len(series), _TASK_FEATURES)]


def _compare(lengths: tuple[Length, ...], background: np.ndarray, anchors: np.ndarray, block: np.ndarray) -> np.ndarray:
    return np.stack([compare_templates(block, background, anchors, one.points, one.stride) for one in lengths], 3)


def _small_p_values(
    lengths: tuple[Length, ...], background: np.ndarray, anchors: np.ndarray, fdr: float, block: np.ndarray
) -> list[tuple[int, np.ndarray]]:
    """For each catalogue, the number of tests and the p-values that could become discoveries."""
    p_values = TemplateTests(*_compare(lengths, background, anchors, block)).p_values()
    return [(int(np.isfinite(one).sum()), one[one <= fdr]) for one in p_values]
