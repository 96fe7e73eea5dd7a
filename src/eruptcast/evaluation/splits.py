"""Divide a record into training and test periods. No training label or window reaches into a test period."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.validation import ValidationSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import format_time
from eruptcast.errors import UserError
from eruptcast.feature_extraction.preprocessing import scales_for
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.dataset import FEWEST_ERUPTIONS, Dataset
from eruptcast.forecasting.folds import refit_counts

_REFITS_PER_DOUBLING = 25
_MOST_LEFT_OUT_FOLDS = 60
_WINDOWS_TRIED = 25


@dataclass(frozen=True)
class Fold:
    """Forecasts issued in ``[start, end)``, by a model that learns from the past, or from both sides."""

    start: pd.Timestamp
    end: pd.Timestamp
    learns_from: Literal["past", "both sides"] = "past"

    def training_rows(self, data: Dataset) -> np.ndarray:
        """The rows that its model learns from."""
        if self.learns_from == "past":
            return data.training_rows(self.start)
        rows = data.training_rows(data.end)
        times, reach = data.times[rows], data.scales.window + data.scales.horizon
        return rows[(times + reach <= self.start) | (times - reach >= self.end)]

    def test_rows(self, data: Dataset) -> np.ndarray:
        """The times of this fold whose label is known by the end of the record."""
        known = data.times.searchsorted(data.end - data.scales.horizon, side="right")
        return np.arange(
            max(data.first, data.times.searchsorted(self.start)), min(known, data.times.searchsorted(self.end))
        )


def plan_folds(
    catalogue: Catalogue,
    start: pd.Timestamp,
    end: pd.Timestamp,
    scales: Scales,
    settings: ValidationSettings,
    recorded: pd.DatetimeIndex | None = None,
    delay: timedelta | None = None,
) -> list[Fold]:
    """The folds of a record that runs from ``start`` to ``end``. It needs no features, so it can refuse early.

    With ``recorded``, the onsets that have data before them, the test waits for enough of those to train on.
    ``delay`` is the catalogue's.
    """
    onsets = catalogue.between(start + scales.window + scales.step, end - scales.horizon).onsets
    if len(onsets) <= FEWEST_ERUPTIONS:
        raise UserError(_too_few(catalogue, len(onsets), start, end))
    settled = settled_times(onsets, scales, delay)
    test_start = _test_start(onsets, settled, end, settings)
    if recorded is not None:
        enough = settled[onsets.isin(recorded)][FEWEST_ERUPTIONS - 1 :][:1]
        test_start = max([test_start, *enough[enough <= onsets[-1]]])
    if settings.name == "holdout":
        return [Fold(test_start, end)]
    if settings.name == "walk_forward":
        return walk_forward(settled, test_start, end, scales.horizon)
    first = pd.Timestamp(settings.test_start or start)
    later = onsets[onsets >= first]
    gaps = (later[1:] - scales.horizon - later[:-1]).to_numpy().clip(np.timedelta64(0))
    cuts = list((later[:-1] + gaps / 2).floor(scales.step) + scales.step)
    cuts = list(dict.fromkeys(cuts[:: -(-len(later) // _MOST_LEFT_OUT_FOLDS)]))
    return [Fold(a, b, "both sides") for a, b in zip([first, *cuts], [*cuts, end], strict=True)]


def settled_times(onsets: pd.DatetimeIndex, scales: Scales, delay: timedelta | None = None) -> pd.DatetimeIndex:
    """When every pre-eruptive label of each eruption is known: one horizon after it, and the catalogue's delay."""
    return (onsets.floor(scales.step) + scales.horizon + (delay or timedelta(0))).ceil(scales.step)


def walk_forward(
    settled: pd.DatetimeIndex,
    start: pd.Timestamp,
    end: pd.Timestamp,
    horizon: timedelta,
    per_doubling: int = _REFITS_PER_DOUBLING,
) -> list[Fold]:
    """Refit after each eruption at first; in a long catalogue, whenever it has grown by a few percent."""
    counts = refit_counts(int(settled.searchsorted(start, side="right")), len(settled), per_doubling)
    starts = [
        time for time in dict.fromkeys([start, *(settled[count - 1] for count in counts[1:])]) if time <= end - horizon
    ]
    return [Fold(a, b) for a, b in zip(starts, [*starts[1:], end], strict=False)]


def folds_for(
    streams: pd.DataFrame, catalogue: Catalogue, settings: ForecastSettings, validation: ValidationSettings
) -> list[Fold]:
    """The folds of a record. A catalogue alone has streams with no column."""
    scales, native = scales_for(streams, settings)
    planned = scales if streams.shape[1] else scales.model_copy(update={"window": scales.step * 0})
    recorded = None
    if streams.shape[1] and validation.test_start is None:
        rows = settings.features.min_coverage * (scales.window / native)
        recorded = recorded_onsets(streams, catalogue.onsets, scales, rows)
    start, end = streams.index[0], streams.index[-1] + native
    return plan_folds(catalogue, start, end, planned, validation, recorded, settings.site.catalogue_delay)


def tuning_test_start(times: pd.DatetimeIndex) -> pd.Timestamp:
    """Two thirds of the way through, by the clock, so that no value or onset of the test period moves it."""
    return (times[0] + (times[-1] - times[0]) * 2 / 3).floor("h")


def tuning_folds(times: pd.DatetimeIndex, catalogue: Catalogue, longest: Scales, count: int) -> list[Fold]:
    """At most ``count`` folds of the ``times`` before a test period, for trials whose scales are up to ``longest``.

    A third of the eruptions only train, and the rest are shared among the folds, which meet halfway between onsets.
    """
    end = times[-1] - longest.horizon - longest.interval
    onsets = catalogue.between(times[0] + longest.window, end).onsets
    if len(onsets) <= FEWEST_ERUPTIONS:
        raise UserError(
            f"Trials would have {len(onsets)} eruptions before the test period (up to {format_time(times[-1])}), given "
            f"a window of up to {format_duration(longest.window)} and a horizon of up to "
            f"{format_duration(longest.horizon)}. They need {FEWEST_ERUPTIONS + 1}. Set a later validation.test_start, "
            "shorten those scales, or give more data."
        )
    scored = np.arange(max(FEWEST_ERUPTIONS, len(onsets) // 3), len(onsets))
    firsts = [block[0] for block in np.array_split(scored, min(count, len(scored)))]
    starts = [onsets[i - 1] + (onsets[i] - onsets[i - 1]) / 2 for i in firsts]
    return [Fold(a, b) for a, b in zip(starts, [*starts[1:], end], strict=True)]


def recorded_onsets(streams: pd.DataFrame, onsets: pd.DatetimeIndex, scales: Scales, rows: float) -> pd.DatetimeIndex:
    """The onsets with a pre-eruptive window that holds at least so many rows of data."""
    present = streams.index[streams.notna().any(axis=1)]
    held = np.zeros(len(onsets), bool)
    for back in np.unique(np.linspace(0, scales.horizon // scales.step - 1, _WINDOWS_TRIED).astype(int)):
        ends = onsets.floor(scales.step) - int(back) * scales.step
        held |= present.searchsorted(ends) - present.searchsorted(ends - scales.window) >= rows
    return onsets[held]


def _test_start(
    onsets: pd.DatetimeIndex, settled: pd.DatetimeIndex, end: pd.Timestamp, settings: ValidationSettings
) -> pd.Timestamp:
    if settings.test_start is None:
        half = max(FEWEST_ERUPTIONS, len(onsets) // 2)
        count = (
            max(FEWEST_ERUPTIONS, 2 * len(onsets) // 3)
            if settings.name == "holdout"
            else min(settings.first_eruptions, half)
        )
        test_start = settled[count - 1]
    else:
        test_start = pd.Timestamp(settings.test_start).as_unit("ns")
    span = f"Choose one from {format_time(settled[FEWEST_ERUPTIONS - 1])} to {format_time(onsets[-1])}."
    n_train = int(settled.searchsorted(test_start, side="right"))
    if n_train < FEWEST_ERUPTIONS and settings.name != "leave_eruption_out":
        raise UserError(
            f"validation.test_start={format_time(test_start)} leaves {n_train} eruptions to train on, "
            f"and {FEWEST_ERUPTIONS} are needed. {span}"
        )
    if test_start > onsets[-1]:
        raise UserError(
            f"No eruption follows validation.test_start={format_time(test_start)} in a record that ends "
            f"{format_time(end)}, so skill cannot be measured. {span}"
        )
    return test_start


def _too_few(catalogue: Catalogue, usable: int, start: pd.Timestamp, end: pd.Timestamp) -> str:
    record = f"the record ({format_time(start)} to {format_time(end)})"
    if len(catalogue) and not len(catalogue.between(start, end)):
        return (
            f"All {len(catalogue)} eruptions ({format_time(catalogue.onsets[0])} to "
            f"{format_time(catalogue.onsets[-1])}) lie outside {record}. Check that site.eruptions and "
            "site.streams are of the same site and period."
        )
    return (
        f"Too few eruptions: {usable} of the catalogue's {len(catalogue)} have a whole window before them and a "
        f"horizon after them in {record}. A backtest needs {FEWEST_ERUPTIONS} to train on and 1 to test on. Give a "
        "longer record, shorten scales.window, or borrow from other volcanoes with `eruptcast transfer`."
    )
