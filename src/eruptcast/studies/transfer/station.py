"""What a pooled model must learn of a station before it can forecast there. It needs a baseline and no eruption."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.config.base import Moment, Settings, format_duration
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.site import SiteConditions
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import format_time, infer_interval
from eruptcast.errors import UserError
from eruptcast.feature_extraction.preprocessing import Preparation, fit_preparation
from eruptcast.forecasting.checks import Checks
from eruptcast.forecasting.dataset import build_dataset
from eruptcast.forecasting.predictor import Predictor
from eruptcast.forecasting.table import withhold

BASELINE = "baseline"
"""The status of a time before the scaling could have been known."""


class Station(Settings):
    """A station's scaling and range of believable values, from its baseline."""

    preparation: Preparation
    checks: Checks
    ready: Moment
    """The end of the baseline, and the first time that can be forecast."""
    conditions: SiteConditions = SiteConditions()

    @property
    def fingerprint(self) -> tuple[float, ...]:
        """The same for two stations only if they were fitted on the same data."""
        return tuple(x for scale in self.preparation.streams.values() for x in (scale.mean, scale.deviation))

    def host(self, predictor: Predictor) -> Predictor:
        """A predictor from anywhere, with this station's checks of its inputs."""
        return replace(predictor, parameters=predictor.parameters.model_copy(update={"checks": self.checks}))

    def without_baseline(self, table: pd.DataFrame) -> pd.DataFrame:
        """Blank the forecasts from before the scaling could have been known."""
        return withhold(table, (table["time"] < self.ready).to_numpy(), BASELINE, "The station's baseline is not over.")


def fit_station(streams: pd.DataFrame, settings: ForecastSettings, methods: Mapping[str, Any]) -> Station:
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
    parts = [_fit_stream(baseline[[name]], settings, method) for name, method in methods.items()]
    scaled = {name: scale for part in parts for name, scale in part.streams.items()}
    junk = {name: limits for part in parts for name, limits in (part.junk or {}).items()}
    preparation = parts[0].model_copy(update={"streams": scaled, "junk": None if settings.site.keep_junk else junk})

    data = build_dataset(baseline, Catalogue.of([]), preparation, settings, features=False)
    rows = np.arange(data.first, len(data.times))
    if not (data.history.coverage[rows] >= preparation.min_coverage).all(axis=1).any():
        raise _thin_baseline(baseline, settings)
    checks = Checks.of_baseline(data.history, rows)
    return Station(
        preparation=preparation, checks=checks, ready=ready.ceil("s").to_pydatetime(), conditions=settings.site
    )


def _fit_stream(baseline: pd.DataFrame, settings: ForecastSettings, method: str) -> Preparation:
    features = settings.features.model_copy(update={"scaling": method})
    try:
        fitted = fit_preparation(baseline, settings.model_copy(update={"features": features}))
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
