"""Check a record against a model, and fill in the time scales, before any long work."""

import logging
from dataclasses import dataclass
from typing import Any

import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.config.forecast import ForecastSettings, ScaleSettings
from eruptcast.config.site import SiteConditions
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import infer_interval
from eruptcast.data.record import as_record
from eruptcast.errors import UserError
from eruptcast.feature_extraction.limits import check_size
from eruptcast.feature_extraction.preprocessing import scales_for
from eruptcast.feature_extraction.scales import suit_scales
from eruptcast.feature_extraction.vocabulary import feature_names
from eruptcast.forecasting.consensus.forest import fitting_bytes
from eruptcast.forecasting.dataset import timeline
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.served import ERUPTION_COLUMN

log = logging.getLogger(__name__)

_BYTES_PER_FORECAST = 5000
"""What a backtest of the default model holds for each time, as measured on a record of 141,000."""


@dataclass(frozen=True, eq=False)
class FitPlan:
    """A record and a model that suit each other."""

    expert: Expert
    settings: ForecastSettings
    """With every time scale and the site's zones filled in."""
    streams: pd.DataFrame
    """With no column, for a catalogue alone."""
    catalogue: Catalogue


def plan_fit(
    expert: Expert,
    settings: ForecastSettings,
    streams: pd.DataFrame | None,
    eruptions: Any,
    *,
    training: tuple[pd.Timestamp | None, int | None] = (None, None),
    period: tuple[pd.Timestamp | None, pd.Timestamp | None] = (None, None),
) -> FitPlan:
    """Refuse what cannot work. Scales follow from the ``training`` onsets: those before a time, or the first few.

    A catalogue alone is forecast over ``period``, or else from its first onset to its last.
    """
    table, catalogue, conditions = as_record(streams, eruptions, settings.site)
    if catalogue is None:
        raise UserError(
            "There are no eruptions to learn from. Give site.eruptions=FILE, or see `eruptcast regimes` and "
            "`eruptcast transfer`, which need none at this site."
        )
    if table is not None:
        table = table.drop(columns=ERUPTION_COLUMN, errors="ignore")
    alone = table is None or table.columns.empty
    if alone and expert.required.reads_streams:
        raise UserError(
            f"model={settings.model.name} needs streams. Give site.streams=FILE, or choose a model that needs only the "
            "catalogue, such as the default. An expert of your own says so with Needs(levels=False)."
        )
    settings = forecast_settings(settings).model_copy(update={"site": conditions})
    settings = _with_scales(settings, _suited(settings.scales, table, catalogue, training))
    table = timeline(catalogue, settings, *period) if table is None else table
    scales, _ = scales_for(table, settings)
    if expert.needs.features and not alone:
        n_columns = table.shape[1] * len(feature_names(settings.features.calculators))
        n_times = (table.index[-1] - table.index[0]) // scales.step
        besides = fitting_bytes(n_times, n_columns) + n_times * _BYTES_PER_FORECAST
        check_size(n_times, n_columns, scales.window // scales.interval, "float32", besides)
    return FitPlan(expert, _with_scales(settings, settings.scales.model_copy(update=dict(scales))), table, catalogue)


def forecast_settings(settings: ForecastSettings) -> ForecastSettings:
    """Of a command's whole config, only what decides a forecaster."""
    site = SiteConditions(**{name: getattr(settings.site, name) for name in SiteConditions.model_fields})
    return ForecastSettings(
        **{name: getattr(settings, name) for name in ForecastSettings.model_fields} | {"site": site}
    )


def calculator_modules(settings: ForecastSettings) -> list[str]:
    """The modules of the calculators that are named by import path."""
    named = settings.features.calculators
    paths = [name.replace(":", ".") for name in named] if isinstance(named, dict) else []
    return [path.rpartition(".")[0] for path in paths if "." in path]


def _with_scales(settings: ForecastSettings, scales: ScaleSettings) -> ForecastSettings:
    return settings.model_copy(update={"scales": scales})


def _suited(
    asked: ScaleSettings, table: pd.DataFrame | None, catalogue: Catalogue, training: tuple[Any, int | None]
) -> ScaleSettings:
    times = catalogue.onsets if table is None else table.index
    if len(times) < 2:
        return asked
    native = None if table is None or table.columns.empty else infer_interval(times)
    onsets = catalogue.between(times[0], training[0]).onsets[: None if training[0] else training[1]]
    suited = suit_scales(asked, native, times[-1] - times[0], onsets)
    if chosen := [f"scales.{name}={format_duration(value)}" for name, value in suited if value != getattr(asked, name)]:
        log.info("To suit this record, the time scales that were left out are %s.", " ".join(chosen))
    return suited
