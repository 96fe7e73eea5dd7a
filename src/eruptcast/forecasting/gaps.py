"""Gaps that leave a window covered, and still change a forecast. Each function gives times by streams."""

import numpy as np

from eruptcast.feature_extraction.cycle import level_span
from eruptcast.feature_extraction.windows import window_coverage
from eruptcast.forecasting.cycles import span
from eruptcast.forecasting.history import History

WHOLE_WINDOW = 0.95
_MOST_OF_A_CYCLE = 0.2


def gaps_in_window(history: History) -> np.ndarray:
    """Where over a twentieth of the window is missing, or all of the newest sixth of a level's span."""

    def compute() -> np.ndarray:
        interval = history.scales.interval
        newest = max(3, level_span(history.scales) // interval // 6) * interval
        is_late = window_coverage(history.clean, history.index, interval, newest).to_numpy() == 0
        return np.asarray(is_late | (history.coverage < WHOLE_WINDOW))

    return history.memo.get("gaps in window", compute)


def gaps_in_cycle(history: History) -> np.ndarray:
    """Where the level is missing at the start of the cycle, for a fifth of it so far, or within the last horizon."""

    def compute() -> np.ndarray:
        rows, first = np.arange(len(history.times)), np.searchsorted(history.cycle, history.cycle)
        missing = np.isnan(history.levels)
        total = np.cumsum(missing, axis=0)
        share = (total - total[first]) / (rows - first + 1)[:, None]
        horizon_ago = np.searchsorted(history.times, history.times - span(history.scales.horizon), side="right") - 2
        lately = total > total[horizon_ago.clip(0)]
        return np.asarray(lately | ((missing[first] | (share > _MOST_OF_A_CYCLE)) & (history.cycle > 0)[:, None]))

    return history.memo.get("gaps in cycle", compute)
