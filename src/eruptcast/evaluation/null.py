"""What a forecast would score if it had nothing to do with the eruptions.

Shifting it round the test period keeps its own memory and rhythm, and breaks only its timing.
"""

import numpy as np

from eruptcast.evaluation.metrics import latched_auc, outranked

_LATCHED_SHIFTS = 200


def shift_p_value(labels: np.ndarray, forecast: np.ndarray) -> float:
    """The share of all circular shifts, the true one among them, whose AUC is at least the true one's."""
    ranks = outranked(np.sort(forecast), forecast) - len(forecast) / 2
    rank_sums = np.fft.irfft(np.fft.rfft(ranks) * np.fft.rfft(labels.astype(float)).conj(), len(labels))
    return float(np.mean(rank_sums >= rank_sums[0] - 0.25))  # true sums differ by at least a half


def latched_null(labels: np.ndarray, score: np.ndarray, cycles: np.ndarray) -> float:
    """The mean latched AUC over evenly spaced shifts."""
    shifts = np.linspace(0, len(labels), _LATCHED_SHIFTS + 2)[1:-1].astype(int)
    return float(np.mean([latched_auc(labels, np.roll(score, shift), cycles) for shift in shifts]))
