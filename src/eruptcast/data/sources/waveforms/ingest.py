"""A site's streams, made day by day from what the cache lacks."""

import contextlib
import itertools
import logging
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.data.io.tables import select_columns
from eruptcast.data.sources import DataConfig
from eruptcast.data.sources.polling import is_polling, note
from eruptcast.data.sources.waveforms.archive import Archive
from eruptcast.data.sources.waveforms.channels import ALWAYS, gain_epochs, read_inventory
from eruptcast.data.sources.waveforms.days import METHOD, Day, DayTask, date_of, days_of, digest, workers_for
from eruptcast.data.sources.waveforms.fdsn import Service
from eruptcast.data.sources.waveforms.recipe import Recipe
from eruptcast.data.sources.waveforms.segments import SECOND, Epoch, Span, time_words
from eruptcast.errors import UserError
from eruptcast.parallel import map_tasks
from eruptcast.words import counted

_MOST_ROWS = 100_000_000
_LONGEST_SILENCE_DAYS = 3650  # A clock that has lost its fix jumps further than this.
_LOG = logging.getLogger(__name__)


def ingest_site(config: DataConfig) -> pd.DataFrame:
    """The streams of ``site.waveforms`` or ``site.fdsn``, up to the last interval that the data has finished.

    ``attrs["recipe"]`` holds what it takes to make the same streams again.
    """
    return ingest_with_coverage(config).drop(columns="coverage")


def ingest_with_coverage(config: DataConfig) -> pd.DataFrame:
    """The streams, and a `coverage` column: the share of each interval that has usable samples."""
    interval = config.scales.interval or config.ingest.default_interval
    if not 10 <= interval.total_seconds() <= 86_400:
        raise UserError(f"scales.interval={format_duration(interval)}: waveforms need one from 10s to 24h")
    recipe = Recipe(round(interval.total_seconds()), config.ingest)
    period = (_nanoseconds(config.site.start, ALWAYS[0]), _nanoseconds(config.site.end, ALWAYS[1]))
    if period[0] >= period[1]:
        raise UserError("site.end must be later than site.start")
    streams = config.ingest.streams
    names = list(select_columns(pd.DataFrame(columns=streams), config.site.columns))
    columns = [*map(streams.index, names), -2, -1]  # The last two say whether a row is clipped, and its coverage.
    enabled, root = config.cache.enabled, config.cache.root
    with contextlib.nullcontext(str(root)) if enabled else tempfile.TemporaryDirectory() as cache:
        source, epochs = _open(config, period, Path(cache))
        units = source.units(epochs)
        made = _gather(source, epochs, recipe, period, Path(cache, "streams"), config.n_jobs)
        days = dict(sorted((number, replace(day, values=day.values[:, columns])) for number, day in made))
    if not epochs and not is_polling():
        _LOG.warning("%s has no metadata, so its streams are in %s. site.inventory gives nm/s", source.channel, units)
    clipped_rows = _report(days, recipe, period, source.channel)
    frame = _without_impossible(_assemble(days, names, recipe, period, source), days, recipe, source.channel)
    frame.attrs["clipped_rows"] = clipped_rows
    frame.attrs["recipe"] = {
        "interval": format_duration(interval),
        "channel": source.channel,
        "units": units,
        "ingest": config.ingest.model_dump(mode="json"),
    }
    return frame


def _nanoseconds(moment: datetime | None, default: int) -> int:
    return default if moment is None else min(max(round(moment.timestamp()) * SECOND, ALWAYS[0]), ALWAYS[1])


def _open(config: DataConfig, period: Span, cache: Path) -> tuple[Archive | Service, list[Epoch]]:
    site = config.site
    inventory = read_inventory(site.inventory) if site.inventory else None
    source: Archive | Service
    if site.waveforms:
        source = Archive(site, period, cache / "streams", config.n_jobs)
    elif site.fdsn:
        source = Service(config, period, cache, inventory)
        inventory = source.inventory
    else:
        raise UserError("Give the waveforms as site.waveforms or site.fdsn.service, or choose site=steamboat")
    where = f"site.inventory={site.inventory}" if site.inventory else source.where
    used = (max(period[0], source.extent[0]), min(period[1], source.extent[1]))
    epochs = gain_epochs(inventory, source.channel, used, where) if inventory else []
    if site.inventory and not epochs:
        raise UserError(f"{where} has no sensitivity for {source.channel}; leave it out to work in counts")
    return source, epochs


def _gather(
    source: Archive | Service, epochs: list[Epoch], recipe: Recipe, period: Span, cache: Path, n_jobs: int
) -> Iterator[tuple[int, Day]]:
    """Each day that has samples: from the cache if it is up to date, or else made and kept."""
    folder = cache / digest(METHOD, source.key, source.channel, recipe.interval_s, recipe.settings.model_dump())
    interval = recipe.interval_s * SECOND
    start, end = max(period[0], source.extent[0] // interval * interval), min(period[1], source.extent[1])

    def gains_and_stamp(span: Span) -> tuple[list[Epoch] | None, str]:
        inside = (Epoch(max(first, span[0]), min(last, span[1]), gain) for first, last, gain in epochs)
        gains = [epoch for epoch in inside if epoch.start < epoch.end] if epochs else None
        return gains, digest(source.contents(span), gains)

    for batch in source.batches({number: recipe.span(number) for number in days_of((start, end))}):
        lacking = {}
        for number, span in batch.items():
            if source.contents(span) is None:
                continue
            if kept := Day.load(folder / f"{date_of(number)}.npz", gains_and_stamp(span)[1]):
                yield number, kept
            else:
                lacking[number] = span
        source.prepare(list(lacking.values()))
        tasks = [DayTask(n, recipe, *gains_and_stamp(span), source.loader(span)) for n, span in lacking.items()]
        label = "Ingesting days" if isinstance(source, Archive) else None
        outcomes = map_tasks(DayTask.run, tasks, n_jobs=n_jobs, label=label, prefer=workers_for(len(tasks)))
        for task, (day, sound) in zip(tasks, outcomes, strict=True):
            if sound:
                day.save(folder / f"{date_of(task.number)}.npz")
            yield task.number, day


def _report(days: dict[int, Day], recipe: Recipe, period: Span, channel: str) -> int:
    """Note what was wrong with the samples, and count the clipped rows. A polling caller hears of two days only."""
    if is_polling():
        days = dict(list(days.items())[-2:])
    for problem in dict.fromkeys(problem for day in days.values() for problem in day.problems):
        note(problem)
    if dates := [date_of(number) for number, day in days.items() if day.uncalibrated]:
        note(
            f"The metadata gives no sensitivity for some of {channel} from {dates[0]} to {dates[-1]}; "
            "those times are missing"
        )
    interval = recipe.interval_s * SECOND
    rows = (recipe.rows(number)[row] for number, day in days.items() for row in np.flatnonzero(day.values[:, -2]))
    clipped = [row * interval for row in rows if period[0] <= row * interval <= period[1] - interval]
    if clipped:
        note(
            f"{channel} is clipped in {counted(len(clipped), 'row')} from {time_words(clipped[0])} to "
            f"{time_words(clipped[-1] + interval)}, where the ground moved more than was recorded"
        )
    return len(clipped)


def _assemble(
    days: dict[int, Day], names: list[str], recipe: Recipe, period: Span, source: Archive | Service
) -> pd.DataFrame:
    """From the first interval with data to the last that is over, as a later one could still change."""
    interval = recipe.interval_s * SECOND
    filled = {number: day for number, day in days.items() if day.values[:, -1].any()}
    first = stop = 0
    if filled:
        earliest = min(filled)
        first = recipe.rows(earliest)[np.flatnonzero(filled[earliest].values[:, -1])[0]]
        first = max(first, -(-period[0] // interval))
        stop = min(max(day.reached or 0 for day in days.values()) + 1000, period[1]) // interval
    if stop <= first:
        raise UserError(
            f"{source.where} has no whole interval of usable data for {source.channel}; "
            "check site.start, site.end, site.inventory and scales.interval"
        )
    for before, after in itertools.pairwise(filled):
        if after - before > _LONGEST_SILENCE_DAYS:
            raise UserError(
                f"{source.channel} has nothing between {date_of(before)} and {date_of(after)}, so its clock "
                "was probably wrong; choose the true period with site.start and site.end"
            )
    if stop - first > _MOST_ROWS:
        raise UserError(
            f"{source.channel} runs from {date_of(min(filled))} to {date_of(max(filled))}, which is over "
            f"{_MOST_ROWS:,} rows; narrow it with site.start and site.end, or raise scales.interval"
        )
    values = np.full((stop - first, len(names) + 1), np.nan)
    values[:, -1] = 0
    for number, day in filled.items():
        rows = np.arange(len(day.values)) + recipe.rows(number).start - first
        inside = (rows >= 0) & (rows < len(values))
        values[rows[inside]] = np.delete(day.values[inside], -2, axis=1)
    index = pd.DatetimeIndex(np.arange(first, stop) * interval, dtype="datetime64[ns, UTC]", name="time")
    return pd.DataFrame(values, index, [*names, "coverage"], copy=False)


def _without_impossible(frame: pd.DataFrame, days: dict[int, Day], recipe: Recipe, channel: str) -> pd.DataFrame:
    rates = sorted({rate for day in days.values() for rate in day.rates})
    names = list(frame)[:-1]
    sometimes, never = ([name for name in names if name not in recipe.possible(rates[end])] for end in (0, -1))
    if never == names:
        raise UserError(
            f"{channel} is sampled at {rates[-1]:g} Hz, so every band reaches above its Nyquist frequency; "
            "choose a faster channel with site.channel, or name lower bands in ingest.bands"
        )
    if sometimes and not is_polling():
        _LOG.warning(
            "No values for %s where %s is sampled at %g Hz: above the Nyquist frequency",
            *(", ".join(sometimes), channel, rates[0]),
        )
    return frame.drop(columns=never)
