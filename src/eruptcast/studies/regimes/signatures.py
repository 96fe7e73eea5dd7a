"""What sets each regime apart from the rest of the record, in words, and the types of regime that follow."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import false_discovery_control, norm, rankdata

from eruptcast.feature_extraction.descriptions import family
from eruptcast.feature_extraction.preprocessing import Preparation
from eruptcast.feature_extraction.vocabulary import split_column
from eruptcast.studies.regimes.hindsight import Hindsight
from eruptcast.studies.regimes.windows import feature_words

SIGNATURE_SIZE, FALSE_DISCOVERY_RATE = 30, 0.05
_LIKE_SIGNATURES = 0.8
_PHRASES, _MUCH = 3, 0.8
_PLAIN = (
    "median",
    "standard_deviation",
    "skewness",
    "kurtosis",
    "autocorrelation__lag_1",
    "autocorrelation__lag_5",
    "mean_abs_change",
    "cid_ce__normalize_True",
    "sample_entropy",
    "number_peaks__n_1",
    'linear_trend__attr_"slope"',
)


@dataclass(frozen=True, eq=False)
class Signatures:
    """What sets each regime apart: the features, those in words, and the type that they give it."""

    features: pd.DataFrame
    """Up to 30 rows for each regime, best first."""
    words: list[str]
    types: list[str | None]
    """A letter for each regime, from the quietest type on. None where no feature sets a regime apart."""


def find_signatures(study: Hindsight, preparation: Preparation) -> Signatures:
    """Test each regime's windows against all the others. ``preparation`` is how the streams were scaled."""
    usable, columns = study.windows.usable, study.map.space.columns
    scaled, rows = study.map.scaled(study.windows)[usable], usable.cumsum() - 1
    groups = [rows[places] for places in study.members]
    effects, p_values = mann_whitney(scaled, groups)
    chosen, found, words, mean = [], [], [], scaled.mean(axis=0)
    for number, (group, effect, p) in enumerate(zip(groups, effects, p_values, strict=True)):
        # Benjamini-Yekutieli, as the features depend on each other. Many can part a regime from the rest perfectly.
        q, shift = false_discovery_control(p, method="by"), np.abs(scaled[group].mean(axis=0) - mean)
        best = np.lexsort((-shift, -np.abs(effect)))
        best = best[q[best] <= FALSE_DISCOVERY_RATE]
        chosen.append(best[:SIGNATURE_SIZE])
        words.append(in_words([columns[place] for place in best], effect[best], preparation))
        found += [(number, columns[place], effect[place], q[place]) for place in chosen[-1]]
    table = pd.DataFrame(found, columns=["regime", "feature", "effect", "q_value"])
    table.insert(2, "words", [feature_words(column, preparation) for column in table["feature"]])
    levels = np.array([np.median(study.windows.level[places]) for places in study.members])
    return Signatures(table, words, group_types(effects, chosen, levels))


def mann_whitney(values: np.ndarray, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each group of rows against all the others, for each column: the rank-biserial effect, and the p-value."""
    n = len(values)
    ranks = rankdata(values, axis=0) - (n + 1) / 2
    sums = np.array([ranks[group].sum(axis=0) for group in groups]).reshape(len(groups), values.shape[1])
    pairs = np.array([max(1, len(group) * (n - len(group))) for group in groups])[:, None]
    deviation = np.sqrt(pairs * ranks.var(axis=0) / (n - 1))  # the ranks' own variance allows for ties
    return 2 * sums / pairs, (2 * norm.sf((np.abs(sums) - 0.5) / deviation.clip(1e-12))).clip(max=1)


def in_words(columns: list[str], effects: np.ndarray, preparation: Preparation) -> str:
    """Significant features, best first, as in "much higher RSAM median; lower sample entropy of log RSAM".

    Each family speaks once, and through a feature that is easy to picture, if any is significant.
    """
    plain = [place for place, column in enumerate(columns) if split_column(column)[1] in _PLAIN]
    phrases: dict[tuple[str, str], str] = {}
    for place in plain or range(len(columns)):
        column, effect = columns[place], effects[place]
        how = f"{'much ' * bool(abs(effect) > _MUCH)}{'higher' if effect > 0 else 'lower'}"
        phrase = f"{how} {feature_words(column, preparation)}"
        phrases.setdefault((split_column(column)[0], family(column)), phrase)
    return "; ".join(list(phrases.values())[:_PHRASES]) or "no feature sets it apart"


def group_types(effects: np.ndarray, chosen: list[np.ndarray], levels: np.ndarray) -> list[str | None]:
    """Regimes are of one type if their effects point the same way, over the features of all the signatures."""
    types: list[str | None] = [None] * len(chosen)
    marked = [number for number, places in enumerate(chosen) if len(places)]
    groups = np.ones(len(marked), int)
    if len(marked) > 1:
        tree = linkage(effects[marked][:, np.unique(np.concatenate(chosen))], "average", "cosine")
        groups = fcluster(tree, 1 - _LIKE_SIGNATURES, "distance")
    order = pd.Series(levels[marked]).groupby(groups).median().sort_values(kind="stable").index
    for number, rank in zip(marked, order.get_indexer(groups), strict=True):
        types[number] = chr(ord("A") + rank % 26) * (1 + rank // 26)
    return types


def with_signatures(study: Hindsight, signatures: Signatures, names: Mapping[str, str]) -> pd.DataFrame:
    """The regimes, each under the user's name for its type if there is one."""
    table = study.regimes.assign(type=signatures.types, signature=signatures.words)
    return table.assign(name=[names.get(row.type, row.name) for row in table.itertuples()])


def cluster_names(usual: list[str], regimes: pd.DataFrame) -> list[str]:
    """For each cluster, the name under which it spent most days."""
    days = regimes.groupby(["cluster", "name"])["days"].sum().sort_values(kind="stable")
    commonest = dict(days.index.to_list())
    return [commonest.get(number, name) for number, name in enumerate(usual)]
