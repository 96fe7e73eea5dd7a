"""Intervals from resampling whole eruption cycles. Windows overlap, so the sample size is the number of eruptions."""

import numpy as np

from eruptcast.evaluation.metrics import outranked

_MOST_BLOCKS = 500


class CycleBootstrap:
    """One set of draws, so that the scores of different forecasts are paired."""

    def __init__(self, labels: np.ndarray, cycles: np.ndarray, n_draws: int, seed: int) -> None:
        self.labels = labels
        block = np.unique(cycles, return_inverse=True)[1]
        self.block = block // -(-(block.max() + 1) // _MOST_BLOCKS)
        self.count = int(self.block.max()) + 1
        self.draws = np.random.default_rng(seed).multinomial(self.count, np.full(self.count, 1 / self.count), n_draws)

    def total(self, values: np.ndarray) -> np.ndarray:
        return self.draws @ np.bincount(self.block, values, self.count)

    def brier_skill(self, probability: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return 1 - self.total((probability - self.labels) ** 2) / self.total((reference - self.labels) ** 2)

    def auc(self, forecast: np.ndarray) -> np.ndarray:
        """NaN in a draw that lacks one kind of label."""
        before = self.labels == 1
        values, blocks = forecast[before], self.block[before]
        wins = np.array(
            [
                np.bincount(blocks, outranked(np.sort(forecast[~before & (self.block == quiet)]), values), self.count)
                for quiet in range(self.count)
            ]
        )
        with np.errstate(invalid="ignore"):
            return ((self.draws @ wins) * self.draws).sum(axis=1) / (self.total(before) * self.total(~before))


def interval(name: str, draws: np.ndarray) -> dict[str, float]:
    """The central 95% of the draws, as the metrics ``name_low`` and ``name_high``."""
    draws = draws[np.isfinite(draws)]
    low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (np.nan, np.nan)
    return {f"{name}_low": float(low), f"{name}_high": float(high)}
