"""Intervals from resampling whole eruption cycles. Windows overlap, so the sample size is the number of eruptions."""

import numpy as np

_MOST_BLOCKS = 500


class CycleBootstrap:
    """One set of draws, so that the scores of different forecasts are paired.

    ``cycles`` numbers each row's eruption cycle. Past 500 cycles, neighbours are drawn together.
    """

    def __init__(self, labels: np.ndarray, cycles: np.ndarray, n_draws: int, seed: int) -> None:
        self.labels = labels
        block = np.unique(cycles, return_inverse=True)[1]
        self.block = block // -(-(block.max() + 1) // _MOST_BLOCKS)
        self.count = int(self.block.max()) + 1
        rng = np.random.default_rng(seed)
        self.draws = rng.multinomial(self.count, np.full(self.count, 1 / self.count), n_draws).astype(float)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum of ``values`` in each draw."""
        return self.draws @ np.bincount(self.block, values, self.count)

    def ratio(self, above: np.ndarray, below: np.ndarray) -> np.ndarray:
        """The sum of ``above`` over that of ``below``, in each draw."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.total(above) / self.total(below)

    def brier_skill(self, probability: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """The Brier skill in each draw."""
        return 1 - self.ratio((probability - self.labels) ** 2, (reference - self.labels) ** 2)

    def auc(self, forecast: np.ndarray) -> np.ndarray:
        """The AUC in each draw; NaN in one that lacks a kind of label."""
        before = self.labels == 1
        order = np.argsort(forecast[before])
        values, blocks = forecast[before][order], self.block[before][order]
        # A quiet time loses half to the pre-eruptive times from `tied` on, and the other half from `above` on.
        tied, above = (values.searchsorted(forecast[~before], side=side) for side in ("left", "right"))
        quiet_blocks, wins = self.block[~before], np.empty((self.count, self.count))
        for block in range(self.count):
            own = quiet_blocks == block
            halves = np.bincount(np.r_[tied[own], above[own]], minlength=len(values) + 1)[:-1].cumsum()
            wins[block] = np.bincount(blocks, halves / 2, self.count)
        with np.errstate(invalid="ignore"):
            return ((self.draws @ wins) * self.draws).sum(axis=1) / (self.total(before) * self.total(~before))


def interval(name: str, draws: np.ndarray) -> dict[str, float]:
    """The central 95% of the draws, as the metrics ``name_low`` and ``name_high``."""
    draws = draws[np.isfinite(draws)]
    low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (np.nan, np.nan)
    return {f"{name}_low": float(low), f"{name}_high": float(high)}
