"""When a forecast is an alert: the one rule for backtests, `predict`, serving and the monitor."""

from datetime import timedelta
from typing import Self

import numpy as np
from scipy.special import expit, logit

from eruptcast.config.base import Settings
from eruptcast.forecasting.cycles import ALWAYS, span

LEAST_ODDS_RATIO = 1.5
"""An alert opens only where the odds are at least this many times the base rate's."""
_RELEASE_SHARE = 0.5
_BISECTIONS = 10


class AlertRule(Settings):
    """An alert opens above `threshold`, and stays open while the probability stays above `release`.

    It closes at the latest `hold` after the probability was last above the threshold, so that a forecast depends on
    a stated stretch of data and on no hidden state.
    """

    threshold: float
    release: float
    """Half the threshold, and never below the base rate."""
    hold: timedelta

    @classmethod
    def at(cls, threshold: float, base_rate: float, hold: timedelta) -> Self:
        """The rule with this threshold, or with the least that means a raised probability."""
        threshold = max(threshold, float(expit(logit(base_rate) + np.log(LEAST_ODDS_RATIO))))
        return cls(threshold=threshold, release=max(base_rate, _RELEASE_SHARE * threshold), hold=hold)

    @classmethod
    def fit(
        cls,
        times: np.ndarray,
        probability: np.ndarray,
        weights: np.ndarray,
        *,
        base_rate: float,
        time_share: float,
        hold: timedelta,
    ) -> Self:
        """The lowest threshold that puts at most ``time_share`` of the weighted times in alert."""
        candidates = np.unique(np.nan_to_num(probability)) + 1e-12
        low, high = 0, len(candidates) - 1
        for _ in range(_BISECTIONS):
            middle = (low + high) // 2
            alerts = cls.at(candidates[middle], base_rate, hold).alerts(times, probability)
            if np.average(alerts, weights=weights) <= time_share:
                high = middle
            else:
                low = min(middle + 1, high)
        return cls.at(candidates[high], base_rate, hold)

    def alerts(self, times: np.ndarray, probability: np.ndarray) -> np.ndarray:
        """Whether each time is in alert. One with no probability is not, and does not close an alert either."""
        opened = np.maximum.accumulate(np.where(probability > self.threshold, times, ALWAYS))
        closed = np.maximum.accumulate(np.where(probability <= self.release, times, ALWAYS))
        return (probability > self.release) & (opened > closed) & (opened >= times - span(self.hold))
