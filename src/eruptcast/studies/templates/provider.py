"""Choose templates on a fit's own rows, and make their correlations inputs of the forest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eruptcast.config.forecast import ModelSettings
from eruptcast.forecasting.consensus.selection import Ranked
from eruptcast.forecasting.dataset import Dataset
from eruptcast.studies.templates.correlations import compare_templates, trailing_correlation
from eruptcast.studies.templates.significance import ks_p_values
from eruptcast.studies.templates.template import Template

_MOST_BACKGROUND = 2000


@dataclass(frozen=True, eq=False)
class WithTemplates:
    """The features, followed by the templates of the whole fit and then those of each inner split."""

    ranked: Ranked
    columns: tuple[str, ...]
    hidden: list[np.ndarray]
    """For each of those parts, the columns that other parts chose, which it must not read."""
    templates: tuple[Template, ...]
    """Those of the whole fit."""


def add_templates(data: Dataset, parts: Sequence[np.ndarray], settings: ModelSettings) -> WithTemplates:
    """Search each part's rows afresh, so that a held-out eruption neither gives a template nor helps to choose one."""
    chosen = [choose_templates(data, rows, settings) for rows in parts]
    pairs = [pair for part in chosen for pair in part]
    added = Ranked.of(np.array([values for _, values in pairs]).reshape(len(pairs), len(data.times)))
    owner = np.repeat(np.arange(len(parts)), [len(part) for part in chosen])
    return WithTemplates(
        Ranked(np.vstack([data.ranked.values, added.values]), np.vstack([data.ranked.ranks, added.ranks])),
        (*data.inputs.columns, *(template.name for template, _ in pairs)),
        [len(data.inputs.columns) + np.flatnonzero(owner != part) for part in range(len(parts))],
        tuple(template for template, _ in chosen[0]),
    )


def choose_templates(data: Dataset, rows: np.ndarray, settings: ModelSettings) -> list[tuple[Template, np.ndarray]]:
    """The templates that recur best before the eruptions of ``rows``, one to a feature, and their correlations."""
    if not len(rows):
        return []
    step, known = data.scales.step, _known(data, rows)
    series = np.where(known, data.inputs.values, np.float32("nan"))
    anchors = np.intersect1d(data.times.get_indexer(data.catalogue.onsets.floor(step)), rows)
    background, sizes = rows[:: -(-len(rows) // _MOST_BACKGROUND)].copy(), settings.template_points(step)
    statistic, _, n, m = np.stack([compare_templates(series, background, anchors[None], k, 1)[:, 0] for k in sizes], 2)
    p_values = np.where(statistic > 0, ks_p_values(statistic, n, m), np.inf)  # features by lengths by eruptions
    best = p_values.min(axis=(1, 2), initial=np.inf)
    # A mean and a sum are one series in other units, and would give one template twice.
    distinct = {p_values[feature].tobytes(): feature for feature in np.flatnonzero(np.isfinite(best))}
    chosen = []
    for feature in sorted(distinct.values(), key=best.__getitem__)[: settings.n_templates]:
        size = int(p_values[feature].min(axis=1).argmin())
        ends = anchors[np.argsort(p_values[feature, size], kind="stable")]
        template = Template(
            column=data.inputs.columns[feature],
            end=data.times[ends[0]].to_pydatetime(),
            step=step,
            shape=series[feature, ends[0] - sizes[size] + 1 : ends[0] + 1].tolist(),
        )
        chosen.append((template, _training_values(data, int(feature), known, ends, sizes[size])))
    return chosen


def _known(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """The times that a stretch may span: the rows, and any eruption that begins among them and is over by the last."""
    known = np.isin(np.arange(len(data.times)), rows).astype(float)
    known[data.catalogue.erupting(data.times)] = np.nan
    return ((pd.Series(known).ffill() == 1) & (pd.Series(known).bfill() == 1)).to_numpy()


def _training_values(data: Dataset, feature: int, known: np.ndarray, ends: np.ndarray, points: int) -> np.ndarray:
    """Correlations with the template that ends at ``ends[0]``, except around its own eruption.

    There it would match itself, and a blank would mark the eruption just as well. So the same feature's next best
    template, from another eruption, stands in.
    """
    whole, rows = data.inputs.values[feature], np.arange(len(known))
    seen = np.where(known, whole, np.nan)
    reach = max(points, -(-data.scales.horizon // data.scales.step))
    values, waiting = np.full(len(rows), np.nan, np.float32), np.ones(len(rows), bool)
    for end in ends[np.isfinite(trailing_correlation(seen, np.arange(points), ends))]:
        apart = waiting & (np.abs(rows - end) > reach)
        for series, here in ((seen, apart & known), (whole, apart & ~known)):
            values[here] = trailing_correlation(series, seen[end - points + 1 : end + 1], rows[here])
        waiting &= ~apart
    return values
