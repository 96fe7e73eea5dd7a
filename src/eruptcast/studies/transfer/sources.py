"""Which volcanoes, and how many, are worth learning from. These forests are scored on the pool's sampled windows."""

from functools import partial

import numpy as np
import pandas as pd

from eruptcast.evaluation.metrics import auc
from eruptcast.parallel import map_tasks
from eruptcast.studies.transfer.pooling import Members, Pool, SourceChoice

_SHARES = (0.75, 0.5, 0.25)
_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)


def quick_aucs(pool: Pool, split: tuple[Members, Members]) -> np.ndarray:
    """The AUC at each of the second volcanoes, of a forest that learnt from the first."""
    sources, targets = split
    labels = pool.windows.labels[pool.rows(targets)].reshape(len(targets), -1)
    return np.array([auc(*pair) for pair in zip(labels, pool.quick_votes(sources, targets), strict=True)])


def pairwise_aucs(pool: Pool, members: Members, *, n_jobs: int) -> np.ndarray:
    """As `SourceChoice.pairwise`. An entry depends on its own two volcanoes and on no other."""
    found = np.zeros((len(pool.volcanoes),) * 2)
    splits = [([member], members) for member in members]
    found[np.ix_(members, members)] = list(map_tasks(partial(quick_aucs, pool), splits, n_jobs=n_jobs, label="pairs"))
    np.fill_diagonal(found, 0)
    return found


def choose_sources(pool: Pool, sources: Members, pairwise: np.ndarray) -> SourceChoice:
    """The share of sources that does best in a loop over the sources themselves, each held out of the ranking too.

    Leaving volcanoes out has to gain more than its standard error, since there are few to judge by.
    """
    folds = pool.inner_folds(sources)

    def aucs(choice: SourceChoice) -> np.ndarray:
        return np.concatenate([quick_aucs(pool, (choice.of(train), held)) for train, held in folds])

    best, most, of_all = SourceChoice(), 0.0, aucs(SourceChoice())
    for choice in (SourceChoice(share, pairwise) for share in _SHARES):
        gains = aucs(choice) - of_all
        if gains.mean() > max(most, gains.std(ddof=1) / np.sqrt(len(gains))):
            best, most = choice, gains.mean()
    return best


def size_curve(pool: Pool, members: Members, *, whole: bool, n_jobs: int) -> pd.DataFrame:
    """Each volcano's mean `auc` by `n_sources`: the ``whole`` curve, or only its ends.

    The sets of each size are the runs of a shuffled ring, so every volcano is a source, and a target, equally often.
    """
    count, splits = len(members), []
    for size in [*(size for size in (_SIZES if whole else [1]) if size < count - 1), count - 1]:
        ring = np.random.default_rng([pool.windows.settings.seed, size]).permutation(members)
        turns = (np.roll(ring, turn).tolist() for turn in range(count))
        splits += [(sorted(turn[:size]), turn[size:]) for turn in turns]
    found = map_tasks(partial(quick_aucs, pool), splits, n_jobs=n_jobs, label="pool sizes")
    rows = [
        (len(sources), pool.volcanoes[target].name, value)
        for (sources, targets), aucs in zip(splits, found, strict=True)
        for target, value in zip(targets, aucs, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["n_sources", "site", "auc"])
    return table.groupby(["n_sources", "site"], as_index=False).mean()
