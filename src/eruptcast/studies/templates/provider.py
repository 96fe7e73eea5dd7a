"""Choose templates on a fit's own rows, and make their correlations inputs of the forest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from eruptcast.config.model import ForestSettings
from eruptcast.forecasting.consensus.selection import Ranked
from eruptcast.forecasting.history import FeatureBlock, History
from eruptcast.studies.templates.correlations import compare_templates, trailing_correlation
from eruptcast.studies.templates.significance import ks_p_values
from eruptcast.studies.templates.template import Template

_MOST_BACKGROUND = 2000


def add_templates(
    history: History, ranked: Ranked, parts: Sequence[np.ndarray], settings: ForestSettings
) -> tuple[Ranked, list[str], list[np.ndarray], list[Template]]:
    """Search each part's rows afresh, so that a held-out eruption neither gives a template nor helps to choose one.

    Returns the features followed by every part's templates; their names; for each part, the columns that other
    parts chose, which it must not read; and the first part's templates.
    """
    assert history.block is not None
    chosen = [choose_templates(history, history.block, rows, settings) for rows in parts]
    pairs = [pair for part in chosen for pair in part]
    added = Ranked.of(np.array([values for _, values in pairs]).reshape(len(pairs), len(history.times)))
    owner = np.repeat(np.arange(len(parts)), [len(part) for part in chosen])
    return (
        Ranked(np.vstack([ranked.values, added.values]), np.vstack([ranked.ranks, added.ranks])),
        [*history.block.columns, *(template.name for template, _ in pairs)],
        [len(ranked.values) + np.flatnonzero(owner != part) for part in range(len(parts))],
        [template for template, _ in chosen[0]],
    )


def choose_templates(
    history: History, block: FeatureBlock, rows: np.ndarray, settings: ForestSettings
) -> list[tuple[Template, np.ndarray]]:
    """The templates that recur best before the eruptions of ``rows``, one to a feature, and their correlations."""
    if not len(rows):
        return []
    step, known = history.scales.step, _known(history, rows)
    series = np.where(known, block.values, np.float32("nan"))
    anchors = np.intersect1d(history.index.get_indexer(history.cycles.catalogue.onsets.floor(step)), rows)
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
            column=block.columns[feature],
            end=history.index[ends[0]].to_pydatetime(),
            step=step,
            shape=series[feature, ends[0] - sizes[size] + 1 : ends[0] + 1].tolist(),
        )
        chosen.append((template, _training_values(history, block.values[feature], known, ends, sizes[size])))
    return chosen


def _known(history: History, rows: np.ndarray) -> np.ndarray:
    """The times that a stretch may span: the rows, and any eruption that begins among them and is over by the last."""
    known = np.isin(np.arange(len(history.index)), rows).astype(float)
    known[history.cycles.catalogue.erupting(history.index)] = np.nan
    return ((pd.Series(known).ffill() == 1) & (pd.Series(known).bfill() == 1)).to_numpy()


def _training_values(
    history: History, whole: np.ndarray, known: np.ndarray, ends: np.ndarray, points: int
) -> np.ndarray:
    """Correlations with the template that ends at ``ends[0]``, except around its own eruption.

    There it would match itself, and a blank would mark the eruption just as well. So the same feature's next best
    template, from another eruption, stands in.
    """
    rows = np.arange(len(known))
    seen = np.where(known, whole, np.nan)
    reach = max(points, -(-history.scales.horizon // history.scales.step))
    values, waiting = np.full(len(rows), np.nan, np.float32), np.ones(len(rows), bool)
    for end in ends[np.isfinite(trailing_correlation(seen, np.arange(points), ends))]:
        apart = waiting & (np.abs(rows - end) > reach)
        for series, here in ((seen, apart & known), (whole, apart & ~known)):
            values[here] = trailing_correlation(series, seen[end - points + 1 : end + 1], rows[here])
        waiting &= ~apart
    return values
