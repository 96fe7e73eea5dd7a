"""Check a record against the settings of a map, and scale its streams."""

from dataclasses import dataclass

import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings, ScaleSettings
from eruptcast.config.regime_map import MapSettings
from eruptcast.data.grid import format_time, infer_interval
from eruptcast.errors import UserError
from eruptcast.feature_extraction.preprocessing import Preparation, fit_preparation
from eruptcast.studies.regimes.map import check_length
from eruptcast.studies.regimes.soundness import Soundness
from eruptcast.studies.regimes.windows import Cutter, Windows


@dataclass(frozen=True, eq=False)
class Prepared:
    """A record that has been checked against the settings, before any feature is computed."""

    preparation: Preparation
    cutter: Cutter
    standard: pd.DataFrame
    columns: list[str]
    soundness: Soundness

    def usable_after(self, start: pd.Timestamp) -> int:
        """How many windows with data end after a time."""
        times = self.cutter.times(self.standard.index)
        return self.cutter.count_usable(self.standard, times[times > start])

    def windows(self, n_jobs: int, cache: CacheSettings | None = None) -> Windows:
        """Every window, with its features computed."""
        times = self.cutter.times(self.standard.index)
        return self.cutter.cut(self.standard, times, self.columns, n_jobs=n_jobs, cache=cache)


def prepare(
    streams: pd.DataFrame,
    settings: ForecastSettings,
    regimes: MapSettings,
    *,
    before: pd.Timestamp | None = None,
) -> Prepared:
    """Choose the streams and fit their grid, junk limits and scale, on no row from ``before`` onwards."""
    interval = settings.scales.interval or infer_interval(streams.index)
    cutter = Cutter.of(list(streams.columns), interval, settings, regimes)
    period = "The record" if before is None else f"The record before {format_time(before)}"
    seen = streams.index if before is None else streams.index[: streams.index.searchsorted(before)]
    check_length(len(cutter.times(seen)), regimes, cutter, period)
    scales = ScaleSettings(interval=interval, window=cutter.window, step=cutter.window)
    features = settings.features.model_copy(update={"regimes": None})
    plain = settings.model_copy(update={"scales": scales, "features": features})
    preparation = fit_preparation(streams[list(cutter.streams)], plain, before=before)
    cutter = cutter.model_copy(update={"streams": tuple(preparation.streams)})
    clean = clean_streams(preparation, streams)
    standard = preparation.standardised(clean)
    check_length(cutter.count_usable(standard, cutter.times(seen)), regimes, cutter, period)
    soundness = Soundness.fit(clean, cutter, cutter.times(clean.index))
    return Prepared(preparation, cutter, standard, cutter.columns(settings), soundness)


def clean_streams(preparation: Preparation, streams: pd.DataFrame) -> pd.DataFrame:
    """The streams on the model's grid, without junk."""
    clean = preparation.clean(streams)
    if not len(clean):
        raise UserError("The data is shorter than one of the model's intervals.")
    return clean
