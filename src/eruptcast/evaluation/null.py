"""What a forecast would score if it had nothing to do with the eruptions.

Shifting it round the test period keeps its own memory and rhythm, and breaks only its timing.
"""

from collections.abc import Iterable

import numpy as np

from eruptcast.evaluation.metrics import outranked

_LATCH_THRESHOLDS = np.linspace(0, 1, 100)
_LATCHED_SHIFTS, _JOINT_DRAWS = 200, 10_000


def shift_gains(labels: np.ndarray, forecast: np.ndarray) -> np.ndarray:
    """For each circular shift of the forecast, its AUC less the true one. The first is the true one, so 0."""
    ranks = outranked(np.sort(forecast), forecast) - len(forecast) / 2
    rank_sums = np.fft.irfft(np.fft.rfft(ranks) * np.fft.rfft(labels.astype(float)).conj(), len(labels))
    gains = np.round(2 * (rank_sums - rank_sums[0])) / 2  # true sums are whole numbers of halves
    return gains / max(1, np.count_nonzero(labels) * np.count_nonzero(labels == 0))


def shift_p_value(labels: np.ndarray, forecast: np.ndarray) -> float:
    """The share of all circular shifts, the true one among them, whose AUC is at least the true one's."""
    return float(np.mean(shift_gains(labels, forecast) >= 0))


def joint_shift_p_value(records: Iterable[tuple[np.ndarray, np.ndarray]], seed: int) -> float:
    """How often the mean AUC of several pairs of labels and forecast is matched when each is shifted on its own.

    A forecast that only knows which sites erupt often scores nothing here.
    """
    rng = np.random.default_rng(seed)
    gains = sum(rng.choice(shift_gains(labels, forecast), _JOINT_DRAWS) for labels, forecast in records)
    return float((1 + np.count_nonzero(gains >= -1e-12)) / (1 + _JOINT_DRAWS))


def latched_auc(labels: np.ndarray, score: np.ndarray, cycles: np.ndarray) -> float:
    """The Steamboat paper's AUC (section 2.2.4), on 100 thresholds.

    Once the score exceeds a threshold in a pre-eruptive window, the rest of that window is a true positive.
    Quiet times get no such rule, so noise scores far above 0.5. Never report it without `latched_null`.
    """
    return _mean_latched_auc(labels, score, cycles, np.zeros(1, int))


def latched_null(labels: np.ndarray, score: np.ndarray, cycles: np.ndarray) -> float:
    """The mean latched AUC over evenly spaced shifts."""
    return _mean_latched_auc(labels, score, cycles, np.linspace(0, len(labels), _LATCHED_SHIFTS + 2)[1:-1].astype(int))


def _mean_latched_auc(labels: np.ndarray, score: np.ndarray, cycles: np.ndarray, shifts: np.ndarray) -> float:
    before = np.flatnonzero(labels)
    if len(before) in (0, len(labels)):
        return np.nan
    # Counting the thresholds exceeded turns the trapezoids under the curve into ranks with ties.
    n_levels = len(_LATCH_THRESHOLDS) + 1
    exceeded = np.searchsorted(_LATCH_THRESHOLDS, score, side="left")
    everywhere = np.bincount(exceeded, minlength=n_levels)
    lift = cycles[before] * n_levels  # so that one running maximum restarts at each eruption
    wins = []
    for shift in shifts:
        levels = exceeded[before - shift]
        quiet = everywhere - np.bincount(levels, minlength=n_levels)
        latched = np.maximum.accumulate(levels + lift) - lift
        wins.append((quiet.cumsum() - quiet / 2)[latched].sum())
    return float(np.mean(wins) / (len(before) * (len(labels) - len(before))))
