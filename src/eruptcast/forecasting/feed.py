"""Read a site's record in the form that a stored model was trained on."""

from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from eruptcast.config.compose import with_values
from eruptcast.config.core import Config
from eruptcast.data.record import Record, is_simulation, load_record
from eruptcast.errors import UserError
from eruptcast.forecasting.dataset import empty_streams
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.forecasting.kinds import Model

AnyConfig = TypeVar("AnyConfig", bound=Config)


def read_feed(model: Model, config: Config, **reading: Any) -> Record:
    """Waveforms go through the model's own recipe. ``reading`` goes to `load_record`.

    A model with no streams runs to `site.end`, or else to now, or until its catalogue is clearly out of date.
    """
    if is_simulation(config.site) and not model.about.get("simulated"):
        raise UserError(
            f"The model was trained on {model.about.get('site', 'a real record')}, and no record was given. "
            "Add site.streams=FILE and site.eruptions=FILE, or the site's preset."
        )
    trained = model.about.get("recipe")
    if trained and not config.site.streams:
        config = with_values(config, {"ingest": trained["ingest"], "scales.interval": trained["interval"]})
    record = load_record(with_conditions(model, config), **reading)
    if trained and record.recipe:
        for key in ("units", "ingest"):
            if trained[key] != record.recipe[key]:
                raise UserError(
                    f"The model's streams were made with {key} {trained[key]}, and these with {record.recipe[key]}. "
                    "Ingest them in the same way; site.inventory turns counts into nm/s."
                )
    if record.streams is not None:
        return record
    if model.stream_names or not record.catalogue:
        needs = f"the streams {', '.join(model.stream_names)}; give site.streams" if model.stream_names else ""
        raise UserError(f"The model needs {needs or 'at least one past eruption; give site.eruptions'}=FILE.")
    if config.site.end is None and isinstance(model, Forecaster):
        return replace(record, streams=model.timeline(record.catalogue).loc[config.site.start :])
    end, step = config.site.end or pd.Timestamp.now("UTC"), model.scales.step
    start = config.site.start or min(record.catalogue.onsets[0], end - 2 * step)
    return replace(record, streams=empty_streams(start, end, model.scales.interval))


def with_conditions(model: Model, config: AnyConfig) -> AnyConfig:
    """The config, with the zones that the model was trained with wherever it gives none."""
    return config.model_copy(update={"site": config.site.filled_from(model.conditions)})
