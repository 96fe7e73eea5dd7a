"""Read a site's record in the form that a stored model was trained on."""

import time
from dataclasses import replace

import pandas as pd

from eruptcast.config.compose import with_values
from eruptcast.config.core import Config
from eruptcast.config.site import SiteSettings
from eruptcast.data.record import Record, is_simulation, load_record, stream_files
from eruptcast.errors import UserError
from eruptcast.forecasting.dataset import empty_streams
from eruptcast.forecasting.kinds import Model

_READS, _WRITING_S, _TEXT = 3, 60, (".csv", ".tsv", ".txt", ".dat")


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


def read_growing_feed(model: Model, config: Config, now: pd.Timestamp) -> Record:
    """The record up to ``now``, less empty rows at its end and a last line that is still being written."""
    config = with_values(config, {"site.end": min(now, config.site.end or now)})
    for _ in range(_READS):
        before = _endings(config.site)
        record = read_feed(model, config)
        if _endings(config.site) == before:
            break
    else:
        raise UserError("site.streams changed during every attempt to read it.")
    streams = record.streams
    assert streams is not None
    if any(unfinished for _, unfinished in before):
        streams = streams.iloc[:-1]
    if model.stream_names:
        streams = streams.loc[: streams.filter(model.stream_names).last_valid_index()]
    return replace(record, streams=streams)


def _endings(site: SiteSettings) -> list[tuple[int, bool]]:
    """Each table's size, and whether it is text that has just been written and does not end its last line."""
    endings = []
    for path in stream_files(site):
        status = path.stat()
        unfinished = False
        if status.st_size and time.time() - status.st_mtime < _WRITING_S and path.suffix.lower() in _TEXT:
            with path.open("rb") as file:
                file.seek(status.st_size - 1)
                unfinished = file.read(1) not in b"\r\n"
        endings.append((status.st_size, unfinished))
    return endings
