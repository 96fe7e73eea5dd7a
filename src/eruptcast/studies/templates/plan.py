"""Lay out a template search: the step of each length, the held-out period, and the feature series."""

import logging
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.config.cache import CacheSettings
from eruptcast.config.checking import with_values
from eruptcast.config.model import MOST_POINTS
from eruptcast.data.grid import format_time
from eruptcast.data.record import Record
from eruptcast.errors import UserError
from eruptcast.evaluation.splits import folds_for
from eruptcast.feature_extraction.limits import MAX_MATRIX_BYTES
from eruptcast.feature_extraction.matrix import feature_matrix
from eruptcast.feature_extraction.preprocessing import Preparation, fit_preparation
from eruptcast.feature_extraction.scales import Scales
from eruptcast.feature_extraction.windows import issue_times, window_coverage
from eruptcast.studies.templates.correlations import FEWEST_ONSETS
from eruptcast.studies.templates.settings import TemplateConfig, TemplateSettings

MAX_TEMPLATES, MAX_ERUPTIONS = 5_000_000, 500

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Length:
    """A template of this ``duration`` is ``points`` values, ``stride`` rows of the search's grid apart."""

    duration: timedelta
    points: int
    stride: int

    def rows(self, end: int) -> np.ndarray:
        """The rows of the template that ends at ``end``."""
        return end - self.stride * np.arange(self.points)[::-1]


@dataclass(frozen=True, eq=False)
class Period:
    """Rows of the grid that have data and lie outside eruptions, and those among them that last precede an onset."""

    rows: np.ndarray
    anchors: np.ndarray
    onsets: pd.DatetimeIndex


@dataclass(frozen=True, eq=False)
class SearchPlan:
    """What a search covers: its times, lengths and features, and its training and held-out periods."""

    scales: Scales
    grid: timedelta
    """The finest step of any length, at which the features are computed."""
    times: pd.DatetimeIndex
    lengths: tuple[Length, ...]
    columns: tuple[str, ...]
    test_start: pd.Timestamp
    training: Period
    held_out: Period


def prepare_search(config: TemplateConfig, record: Record) -> tuple[pd.DataFrame, Preparation, SearchPlan]:
    """Split as `validation=holdout` does, and refuse what cannot work before any feature is computed."""
    streams, catalogue = record.streams, record.catalogue
    if streams is None or catalogue is None:
        raise UserError(
            "A template is a stretch of a stream's feature before an eruption. Give both site.streams=FILE and "
            "site.eruptions=FILE."
        )
    # Regimes change too slowly to have a shape.
    config = with_values(config, {"features.regimes": None, "validation.name": "holdout"})
    test_start = folds_for(streams, catalogue, config, config.validation)[0].start
    preparation = fit_preparation(streams, config, before=test_start)
    clean = preparation.clean(streams)
    scales, columns = preparation.scales, tuple(preparation.feature_columns(config))
    grid, lengths = plan_lengths(scales, config.templates)
    times = issue_times(clean.index, scales.interval, scales.window, grid)
    if (size := 4 * len(times) * len(columns)) > MAX_MATRIX_BYTES:
        raise UserError(
            f"{len(columns):,} features every {format_duration(grid)} need {size / 1e9:,.0f} GB, and the limit is "
            f"{MAX_MATRIX_BYTES / 1e9:.0f} GB. Leave the shortest of templates.lengths out, or use fewer calculators."
        )
    covered = window_coverage(clean, times, scales.interval, scales.window).max(axis=1) >= preparation.min_coverage
    usable = covered.to_numpy() & ~catalogue.erupting(times)
    training = period(times, grid, usable & (times < test_start), catalogue.between(end=test_start).onsets)
    held_out = period(times, grid, usable & (times >= test_start), catalogue.between(test_start).onsets)
    count = len(training.anchors)
    if count <= FEWEST_ONSETS:
        raise UserError(
            f"{count} eruptions with data before them precede the held-out period, which starts at "
            f"{format_time(test_start)}. A search needs {FEWEST_ONSETS + 1}: one to give a template, and the others to "
            "test it. Set a later validation.test_start, or give a longer record."
        )
    if count > MAX_ERUPTIONS or count * len(columns) * len(lengths) > MAX_TEMPLATES:
        raise UserError(
            f"{count:,} training eruptions give {count * len(columns) * len(lengths):,} templates, and the limits are "
            f"{MAX_ERUPTIONS} and {MAX_TEMPLATES:,}. Narrow the record with site.start, or use fewer "
            "templates.lengths or features.calculators."
        )
    if min(length.points * length.stride for length in lengths) > training.anchors[-FEWEST_ONSETS - 1]:
        raise UserError("Every one of templates.lengths is too long for the training period. Shorten them.")
    return clean, preparation, SearchPlan(scales, grid, times, lengths, columns, test_start, training, held_out)


def plan_lengths(scales: Scales, settings: TemplateSettings) -> tuple[timedelta, tuple[Length, ...]]:
    """Give each length the longest step that divides `scales.step` and leaves it enough points."""
    wanted, fewest = sorted(set(settings.lengths)), settings.min_points
    durations = [duration for duration in wanted if duration // scales.interval >= fewest]
    short = ", ".join(format_duration(duration) for duration in wanted if duration not in durations)
    reason = f"fewer than {fewest} rows of {format_duration(scales.interval)}"
    if not durations:
        raise UserError(
            f"Each of templates.lengths ({short}) holds {reason}. "
            f"Give lengths of {format_duration(fewest * scales.interval)} or more."
        )
    if durations[-1] // scales.step > MOST_POINTS:
        raise UserError(
            f"The length {format_duration(durations[-1])} holds more than {MOST_POINTS:,} steps of "
            f"{format_duration(scales.step)}. Shorten it in templates.lengths, or lengthen scales.step."
        )
    if short:
        log.warning("Leaving out the templates of %s, which would hold %s.", short, reason)

    def step_of(duration: timedelta, unit: timedelta) -> timedelta:
        most = min(scales.step, duration / fewest) // unit
        return next(count * unit for count in range(most, 0, -1) if not scales.step % (count * unit))

    grid = step_of(durations[0], scales.interval)
    steps = [step_of(duration, grid) for duration in durations]
    return grid, tuple(Length(d, d // step, step // grid) for d, step in zip(durations, steps, strict=True))


def period(times: pd.DatetimeIndex, grid: timedelta, usable: np.ndarray, onsets: pd.DatetimeIndex) -> Period:
    """Onsets within one row of the grid count as one."""
    anchors, first = np.unique(times.get_indexer(onsets.floor(grid)), return_index=True)
    kept = (anchors >= 0) & usable[anchors]
    return Period(np.flatnonzero(usable), anchors[kept], onsets[first[kept]])


def feature_series(
    clean: pd.DataFrame, preparation: Preparation, plan: SearchPlan, *, n_jobs: int, cache: CacheSettings | None = None
) -> np.ndarray:
    """Features by the times of the grid. One stream is done at a time, so that the matrix is never held twice."""
    series, scaled = np.empty((len(plan.columns), len(plan.times)), np.float32), preparation.scaled(clean)
    for rows in np.split(np.arange(len(plan.columns)), len(preparation.streams)):
        matrix = feature_matrix(
            scaled,
            plan.times,
            interval=plan.scales.interval,
            window=plan.scales.window,
            columns=[plan.columns[row] for row in rows],
            min_coverage=preparation.min_coverage,
            n_jobs=n_jobs,
            cache=cache,
            dtype=np.float32,
        )
        series[rows] = matrix.to_numpy().T
    return series
