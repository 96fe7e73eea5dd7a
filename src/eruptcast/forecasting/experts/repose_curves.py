"""The distribution of each cycle's repose, as a table that gives the survival at any time and lead."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from eruptcast.forecasting.experts.student import tail

# Knots lie at sinh(k * _SPACING) bandwidths from the centre: dense near it, and reaching far into both tails.
_SPACING, _REACH = 0.05, 150
_KNOTS = np.sinh(np.arange(-_REACH, _REACH + 1) * _SPACING)
_WIDENING = 0.1


@dataclass(frozen=True, eq=False)
class ReposeCurves:
    """The log survival of the log repose in hours, with a row for each cycle. A row of NaN says nothing."""

    centre: np.ndarray
    bandwidth: np.ndarray
    log_survival: np.ndarray

    @classmethod
    def smooth(
        cls,
        log_reposes: np.ndarray,
        weights: np.ndarray,
        centre: np.ndarray,
        bandwidth: np.ndarray,
        surprise: np.ndarray | float,
    ) -> Self:
        """A kernel estimate from each row of weighted log reposes.

        ``surprise`` is the share kept for a repose unlike any of them, such as a pause or a missed onset. It is
        spread over a factor of e either side of the centre, so that a long-overdue cycle is no longer "due".
        """
        below, beyond = _place((log_reposes - centre[:, None]) / bandwidth[:, None])
        weights = weights / weights.sum(axis=1, keepdims=True).clip(1e-300)
        cells, size = (below + np.arange(len(centre))[:, None] * len(_KNOTS)).ravel(), len(centre) * len(_KNOTS)
        binned = np.bincount(cells, (weights * (1 - beyond)).ravel(), size)
        binned += np.bincount(cells + 1, (weights * beyond).ravel(), size)
        # Not a matrix product: BLAS rounds by the size of the batch, and a live forecast must equal its replay.
        usual = np.einsum("cj,kj->ck", binned.reshape(-1, len(_KNOTS)), _kernels())
        share = np.reshape(surprise, (-1, 1))
        return cls(centre, bandwidth, np.log((1 - share) * usual + share * tail(_KNOTS * bandwidth[:, None])))

    def survival(self, row: np.ndarray, elapsed: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Times by leads: the chance that a repose of ``elapsed`` hours so far lasts each lead longer."""
        log_hours = np.log((elapsed[:, None] + np.r_[0, leads]).clip(1e-12))
        deviations = (log_hours - self.centre[row, None]) / self.bandwidth[row, None]
        below, beyond = _place(deviations)
        below += row[:, None] * len(_KNOTS)
        logs = self.log_survival.take(below) * (1 - beyond) + self.log_survival.take(below + 1) * beyond
        return np.where(np.isnan(deviations[:, :1]), np.nan, np.exp(np.minimum(logs[:, 1:] - logs[:, :1], 0)))


def _place(deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The knot below each deviation from the centre, and the share of the way from it to the next."""
    position = np.fmin(np.fmax(np.arcsinh(deviations) / _SPACING + _REACH, 0), 2 * _REACH - 1e-9)
    below = position.astype(np.intp)
    return below, position - below


@cache
def _kernels() -> np.ndarray:
    """The survival at each knot, of a kernel centred on each knot. One far out is wider, as it stands alone."""
    return tail((_KNOTS[:, None] - _KNOTS) / np.hypot(1, _WIDENING * _KNOTS))
