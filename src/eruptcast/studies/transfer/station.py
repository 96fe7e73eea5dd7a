"""What a pooled model must learn of a station before it can forecast there. It needs a baseline and no eruption."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.config.base import Moment, Settings, format_duration
from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.catalogue import utc_index
from eruptcast.data.grid import format_time, infer_interval
from eruptcast.errors import UserError
from eruptcast.feature_extraction.preprocessing import Preparation, fit_preparation
from eruptcast.forecasting.inputs import Inputs, build_inputs, observe
from eruptcast.forecasting.predictor import Familiar, Predictor

BASELINE = "baseline"
"""The status of a time before the scaling could have been known."""
_NO_CEILING = 1e300


class Station(Settings):
    preparation: Preparation
    familiar: Familiar
    """It has no upper limits: a baseline holds no unrest, and a forecast must not fall silent when that comes."""
    ready: Moment
    """The end of the baseline, and the first time that can be forecast."""

    @property
    def fingerprint(self) -> tuple[float, ...]:
        """The same for two stations only if they were fitted on the same data."""
        return tuple(x for scale in self.preparation.streams.values() for x in (scale.mean, scale.deviation))

    def host(self, predictor: Predictor) -> Predictor:
        """A predictor from anywhere, with this station's range of believable values."""
        return replace(predictor, parameters=predictor.parameters.model_copy(update={"familiar": self.familiar}))

    def without_baseline(self, table: pd.DataFrame) -> pd.DataFrame:
        early = table["time"] < self.ready
        table.loc[early, ["probability", "score", "status", "alert"]] = (np.nan, np.nan, BASELINE, False)
        return table

    def inputs(
        self, clean: pd.DataFrame, columns: Sequence[str], since: pd.Timestamp | None = None, *, n_jobs: int
    ) -> Inputs:
        past = observe(clean, utc_index([]), self.preparation, at_end=True)
        return build_inputs(clean, past, self.preparation, columns, since=since, n_jobs=n_jobs)


def fit_station(
    streams: pd.DataFrame, settings: ForecastSettings, methods: Mapping[str, Any], *, keep_junk: bool = False
) -> Station:
    """Fit on the record's first ``features.baseline``, and look at nothing later. ``methods`` scales each stream."""
    if missing := [name for name in methods if name not in streams.columns or streams[name].isna().all()]:
        held = ", ".join(map(str, streams.columns[streams.notna().any()])) or "none"
        raise UserError(f"The model needs the streams {', '.join(missing)}, but the data has {held}.")
    ready = max(streams[name].first_valid_index() for name in methods) + settings.features.baseline
    baseline = streams.iloc[: streams.index.searchsorted(ready)]
    native, interval = infer_interval(baseline.index), settings.scales.interval
    if interval and interval % native:
        raise UserError(
            f"The data has a row every {format_duration(native)}, and the pooled model reads one every "
            f"{format_duration(interval)}. Give data at that interval, or at one that divides it."
        )
    parts = [_fit_stream(baseline[[name]], settings, method, keep_junk) for name, method in methods.items()]
    scaled = {name: scale for part in parts for name, scale in part.streams.items()}
    junk = {name: limits for part in parts for name, limits in (part.junk or {}).items()}
    preparation = parts[0].model_copy(update={"streams": scaled, "junk": None if keep_junk else junk})

    clean = preparation.clean(baseline)
    inputs = build_inputs(clean, observe(clean, utc_index([]), preparation), preparation, (), n_jobs=1)
    covered = np.flatnonzero(inputs.coverage >= preparation.min_coverage)
    if not len(covered):
        raise _thin_baseline(baseline, settings)
    low = Familiar.of(inputs, covered).low
    familiar = Familiar(low=low, high=[_NO_CEILING] * len(low))
    return Station(preparation=preparation, familiar=familiar, ready=ready.ceil("s").to_pydatetime())


def _fit_stream(baseline: pd.DataFrame, settings: ForecastSettings, method: str, keep_junk: bool) -> Preparation:
    features = settings.features.model_copy(update={"scaling": method})
    try:
        fitted = fit_preparation(baseline, settings.model_copy(update={"features": features}), keep_junk=keep_junk)
    except UserError:
        raise _thin_baseline(baseline, settings) from None
    ((name, scale),) = fitted.streams.items()
    if method not in ("auto", scale.method):
        raise UserError(
            f"{name} is scaled by {method}, which needs positive values, and its baseline has others. Begin the "
            "record after them with site.start, or train the pool with features.scaling=standard."
        )
    return fitted


def _thin_baseline(baseline: pd.DataFrame, settings: ForecastSettings) -> UserError:
    return UserError(
        f"The baseline ({format_time(baseline.index[0])} to {format_time(baseline.index[-1])}) holds too few whole "
        f"windows of {', '.join(baseline.columns)}. The record must begin with "
        f"{format_duration(settings.features.baseline)} of ordinary data: give more, or move its start (site.start)."
    )
