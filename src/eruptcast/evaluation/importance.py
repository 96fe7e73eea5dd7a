"""Which features the forests of a backtest lean on: by use, and by what shuffling them costs out of sample."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eruptcast.evaluation.backtest import Backtest
from eruptcast.evaluation.metrics import auc
from eruptcast.evaluation.rows import issued_rows
from eruptcast.feature_extraction.descriptions import describe, family
from eruptcast.feature_extraction.vocabulary import split_column

_FEATURES_SHUFFLED = 20
_MOST_ROWS = 4000
_SHIFTS = (0.29, 0.53, 0.77)


@dataclass(frozen=True, eq=False)
class Importance:
    """`use` is the share of members that read a feature; `auc_loss` is the consensus's held-out AUC lost without it."""

    features: pd.DataFrame
    groups: pd.DataFrame
    weight: float
    """The share of the forecast that rested on the forest, as a mean over the folds."""


def feature_importance(backtest: Backtest) -> Importance | None:
    """None if no fold's model holds a forest."""
    forests = [voter.forest for result in backtest.folds for voter in result.predictor.expert.voters[:1]]
    use: Counter[str] = Counter()
    for forest in forests:
        use.update(forest.use())
    if not use:
        return None
    features = pd.DataFrame(use.most_common(), columns=["column", "use"])
    features["use"] /= len(forests)
    features.insert(0, "feature", [describe(column, backtest.data.scales.interval) for column in features["column"]])
    features["stream"] = [split_column(column)[0] for column in features["column"]]
    features["family"] = [family(column) for column in features["column"]]

    members: dict[tuple[str, str], set[str]] = defaultdict(set)
    for kind in ("stream", "family"):
        for name, column in zip(features[kind], features["column"], strict=True):
            members[kind, name].add(column)
    singles = [{column} for column in features["column"][:_FEATURES_SHUFFLED]]
    losses = _auc_losses(backtest, [*singles, *members.values()])
    features["auc_loss"] = pd.Series(losses[: len(singles)])
    groups = pd.DataFrame(list(members), columns=["kind", "name"]).assign(
        share_of_use=[sum(use[column] for column in group) / use.total() for group in members.values()],
        auc_loss=losses[len(singles) :],
    )
    weight = float(np.mean([result.predictor.expert.forest_weight for result in backtest.folds]))
    return Importance(
        features, groups.sort_values(["kind", "share_of_use"], ascending=False, ignore_index=True), weight
    )


def _auc_losses(backtest: Backtest, groups: list[set[str]]) -> np.ndarray:
    """Each group's values are taken from another part of the test period, since shuffling rows would add jitter."""
    data, voters = backtest.data, [result.predictor.expert.voters[:1] for result in backtest.folds]
    scored = issued_rows(backtest.forecast)
    scored = scored[scored["fold"].isin([number for number, found in enumerate(voters) if found])]
    scored = scored.iloc[:: max(1, len(scored) // _MOST_ROWS)]
    rows, fold_of = data.times.searchsorted(pd.DatetimeIndex(scored["time"])), scored["fold"].to_numpy()
    donors = np.array([np.roll(rows, int(share * len(rows))) for share in _SHIFTS])
    votes = np.empty((1 + len(groups), len(_SHIFTS), len(rows)))
    for voter in {id(found[0]): found[0] for found in voters if found}.values():
        here = np.isin(fold_of, [number for number, found in enumerate(voters) if found and found[0] is voter])
        forest, values = voter.forest, voter.features(data.inputs(np.arange(len(data.times))))
        own, other = np.tile(values[:, rows[here]], len(_SHIFTS)), values[:, donors[:, here].ravel()]
        for place, group in enumerate([set(), *groups]):
            swapped = np.array([column in group for column in forest.columns], bool)[:, None]
            votes[place][:, here] = forest.consensus(np.where(swapped, other, own)).reshape(len(_SHIFTS), -1)
    aucs = np.array([[auc(data.labels[rows], one) for one in shifts] for shifts in votes]).mean(axis=1)
    return aucs[0] - aucs[1:]
