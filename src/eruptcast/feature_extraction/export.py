"""The feature matrix of a whole record, in which no provider's column knows anything after its row's time."""

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings
from eruptcast.errors import UserError
from eruptcast.feature_extraction.preprocessing import Preparation, fit_preparation
from eruptcast.feature_extraction.windows import issue_times


def causal_matrix(
    streams: pd.DataFrame, settings: ForecastSettings, before: pd.Timestamp | None, n_jobs: int, cache: CacheSettings
) -> tuple[Preparation, pd.DataFrame]:
    """A provider, such as a regime map, is fitted on the rows ``before`` a time, and its columns are empty until then.

    With no time given, that is the end of the baseline, doubled until the provider has enough to learn from.
    """
    if before is None and settings.features.providers:
        preparation, before = _fit_early(streams, settings)
    else:
        preparation = fit_preparation(streams, settings, before=before)
    clean, scales = preparation.clean(streams), preparation.scales
    times = issue_times(clean.index, scales.interval, scales.window, scales.step)
    columns = preparation.feature_columns(settings)
    matrix = preparation.features(clean, times, columns, n_jobs=n_jobs, cache=cache, dtype=float)
    for provider in preparation.providers:
        matrix.loc[times < before, provider.columns] = np.nan
    return preparation, matrix


def _fit_early(streams: pd.DataFrame, settings: ForecastSettings) -> tuple[Preparation, pd.Timestamp]:
    start, length = streams.index[streams.notna().any(axis=1).argmax()], settings.features.baseline
    if start + length > streams.index[-1]:
        raise UserError(
            "The record is no longer than features.baseline, on which features.regimes is fitted, so no time would be "
            "left to describe. Shorten features.baseline, or say where the fit ends with validation.test_start."
        )
    while True:
        try:
            return fit_preparation(streams, settings, before=start + length), start + length
        except UserError:
            if start + (length := 2 * length) > streams.index[-1]:
                raise
