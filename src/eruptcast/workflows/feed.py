"""Read a site's record in the form that a stored model was trained on."""

from dataclasses import replace

import pandas as pd

from eruptcast.errors import UserError
from eruptcast.models.dataset import empty_streams
from eruptcast.models.kinds import Model
from eruptcast.records.site import Record, is_simulation, load_record
from eruptcast.settings.config import Config
from eruptcast.workflows.compose import with_values


def read_feed(model: Model, config: Config) -> Record:
    """Waveforms go through the model's own recipe. A model with no streams runs to `site.end`, or to now."""
    if is_simulation(config.site) and not model.about.get("simulated"):
        raise UserError(
            f"The model was trained on {model.about.get('site', 'a real record')}, and no record was given. "
            "Add site.streams=FILE and site.eruptions=FILE, or the site's preset."
        )
    trained = model.about.get("recipe")
    if trained and not config.site.streams:
        config = with_values(config, {"ingest": trained["ingest"], "scales.interval": trained["interval"]})
    record = load_record(config)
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
    end = config.site.end or pd.Timestamp.now("UTC")
    start = config.site.start or min(record.catalogue.onsets[0], end - 2 * model.step)
    return replace(record, streams=empty_streams(start, end, model.step))
