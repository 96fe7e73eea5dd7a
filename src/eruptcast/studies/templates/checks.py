"""Follow up the leading templates: score them on the held-out eruptions, and measure how long their precursor lasts."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular, toeplitz
from scipy.stats import rankdata

from eruptcast.evaluation.metrics import auc
from eruptcast.evaluation.null import shift_gains
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.studies.templates.correlations import trailing_correlation
from eruptcast.studies.templates.plan import Length, SearchPlan

_SAME_TEMPLATE = ["stream", "length_hours", "eruption", "ks_statistic", "median_correlation"]
_HIGHEST_DEGREE = 7
_SPAN_IN_LONGEST_LENGTHS, _MOST_SPAN_POINTS = 1.5, 600
_ROUNDING_SHARE = 1e-4


def leading(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Each feature's first template that recurs, for the first ``count`` features.

    Features that are one series in other units, such as a mean and a sum, count as one.
    """
    firsts = table[table["recurs"]].drop_duplicates("column")
    twins = firsts.round({"median_correlation": 4}).duplicated(_SAME_TEMPLATE)
    return firsts[~twins].head(count).reset_index(drop=True)


def locate(templates: pd.DataFrame, series: np.ndarray, plan: SearchPlan) -> Iterator[tuple[np.ndarray, Length, int]]:
    """For each row of a ranked table: its feature's series, its length, and the row at which it ends."""
    lengths = {one.duration / HOUR: one for one in plan.lengths}
    for column, hours, onset in templates[["column", "length_hours", "eruption"]].itertuples(index=False):
        yield series[plan.columns.index(column)], lengths[hours], plan.times.get_loc(onset.floor(plan.grid))


def score_held_out(templates: pd.DataFrame, series: np.ndarray, plan: SearchPlan, level: float) -> pd.DataFrame:
    """Add how each template matches the held-out eruptions, and whether that confirms it.

    `held_out_auc` is the share of the held-out period that matches worse than an onset does, averaged over the onsets.
    Its p-value is the share of all circular shifts of those onsets at which any of the templates does as well
    (Westfall and Young's maximum). So it allows for the series' memory and for the number of templates.
    """
    rows, onsets = plan.held_out.rows, plan.held_out.rows.searchsorted(plan.held_out.anchors)
    labels = np.isin(np.arange(len(rows)), onsets)
    n_onsets, aucs, true, best_of_shifts = [], [], [], np.full(len(rows), -np.inf)
    for values, length, end in locate(templates, series, plan):
        match = trailing_correlation(values, values[length.rows(end)], rows, length.stride)
        known = np.isfinite(match) & (rows - end > (length.points - 1) * length.stride)
        rank = np.full(len(rows), 0.5)  # a time with no correlation counts neither way
        rank[known] = (rankdata(match[known]) - 0.5) / max(known.sum(), 1)
        n_onsets.append(int(known[onsets].sum()))
        aucs.append(rank[known & labels].mean() if n_onsets[-1] else np.nan)
        true.append(auc(labels, rank) if n_onsets[-1] else np.nan)
        if n_onsets[-1]:
            best_of_shifts = np.maximum(best_of_shifts, true[-1] + shift_gains(labels, rank))
    p_values = np.array([np.mean(best_of_shifts >= one - 1e-9) if np.isfinite(one) else np.nan for one in true])
    confirmed = templates["significant"].to_numpy() & (p_values <= level)
    return templates.assign(held_out_onsets=n_onsets, held_out_auc=aucs, held_out_p=p_values, confirmed=confirmed)


def precursor_fits(templates: pd.DataFrame, series: np.ndarray, plan: SearchPlan) -> pd.Series:
    """For each length, how well a precursor of it explains the features' mean course before the training onsets.

    A correlation needs some quiet before a change to see it, so the best template is often longer than its precursor.
    Here a precursor is nothing until that long before the onset and a polynomial from then on, and a feature is its
    mean over the window. The fit is by generalised least squares under the feature's own autocovariance. Its score is
    the gain in chi-square less Schwarz's penalty, at the best degree, averaged over the features.
    """
    durations, anchors = [one.duration for one in plan.lengths], plan.training.anchors
    n_rows = min(int(_SPAN_IN_LONGEST_LENGTHS * durations[-1] / plan.grid), anchors[-1])
    stride = -(-n_rows // _MOST_SPAN_POINTS)
    lags, scores = np.arange(0, n_rows, stride), []
    designs = [_responses(duration, lags, plan) for duration in durations]
    for values, _, _ in locate(templates, series, plan):
        tamed = _tamed(values[: plan.training.rows[-1] + 1])
        covariance = np.array([tamed[lag:] @ tamed[: len(tamed) - lag] for lag in lags]) / len(tamed)
        if covariance[0] > 0:
            covariance[0] *= 1 + _ROUNDING_SHARE
            whiten = partial(solve_triangular, np.linalg.cholesky(toeplitz(covariance)), lower=True)
            course = whiten(tamed[(anchors[:, None] - lags).clip(0)].mean(axis=0)) * np.sqrt(len(anchors))
            gains = np.array([(course @ np.linalg.qr(whiten(design))[0])[1:] ** 2 for design in designs])
            scores.append((gains - np.log(len(lags))).cumsum(axis=1).max(axis=1))
    return pd.Series(np.mean(scores, axis=0) if scores else np.nan, pd.Index(durations, object), float)


def _tamed(values: np.ndarray) -> np.ndarray:
    """Centred, with its outliers clipped and its gaps bridged."""
    known = np.flatnonzero(np.isfinite(values))
    present = values[known].astype(float)
    bridged = np.interp(np.arange(len(values)), known, present.clip(*np.quantile(present, [0.01, 0.99])))
    return bridged - bridged.mean()


def _responses(duration: timedelta, lags: np.ndarray, plan: SearchPlan) -> np.ndarray:
    """A constant, and the integral over each window of each power of the time since the precursor began."""
    ends = 1 - (lags[:, None] + 0.5) * (plan.grid / duration)  # on average an onset is half a row after its anchor
    starts, powers = ends - plan.scales.window / duration, np.arange(1, _HIGHEST_DEGREE + 2)
    return np.column_stack([np.ones(len(lags)), ends.clip(0) ** powers - starts.clip(0) ** powers])
