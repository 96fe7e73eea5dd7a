"""Turn streams into a feature matrix: a row for each issue time, a column for each stream and feature."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import DTypeLike

from eruptcast.config.base import format_duration, parse_duration
from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import FeatureSettings
from eruptcast.data.grid import infer_interval, regularise
from eruptcast.errors import UserError
from eruptcast.feature_extraction.cache import StreamCache, trim
from eruptcast.feature_extraction.engine import batch_size, compute_features
from eruptcast.feature_extraction.limits import check_size
from eruptcast.feature_extraction.vocabulary import feature_names, is_standard, split_column
from eruptcast.feature_extraction.windows import cut_windows, issue_times, window_ends, window_samples, window_sums
from eruptcast.parallel import map_tasks

_TASK_SAMPLES = 200_000


@dataclass(frozen=True)
class _Part:
    """Windows of one stream that are computed, and stored, together."""

    values: np.ndarray
    names: list[str]
    columns: np.ndarray
    rows: np.ndarray
    store: StreamCache | None = None
    places: np.ndarray | None = None


def feature_matrix(
    streams: pd.DataFrame,
    times: pd.DatetimeIndex,
    *,
    interval: timedelta,
    window: timedelta,
    columns: Sequence[str],
    min_coverage: float,
    n_jobs: int,
    cache: CacheSettings | None = None,
    dtype: DTypeLike = np.float64,
) -> pd.DataFrame:
    """The features of the window before each of the sorted times, for streams on a regular grid.

    Gaps are filled from inside the window. A stream's columns are NaN where it covers less than
    ``min_coverage`` of the window.
    """
    if not times.is_monotonic_increasing:
        raise ValueError("the issue times must be sorted")
    samples = window_samples(interval, window)
    check_size(len(times), len(columns), samples, dtype)
    ends = window_ends(streams.index, times, interval)
    matrix = np.full((len(columns), len(times)), np.nan, dtype)  # a feature to a row, as pandas and models hold them
    parts: list[_Part] = []
    for (stream, standard), wanted in _by_stream(columns, streams).items():
        values = np.ascontiguousarray(streams[stream].to_numpy(np.float64))
        present = window_sums(np.isfinite(values), ends, samples)
        rows = np.flatnonzero((present / samples >= min_coverage) & (present > 0))
        part = _Part(values, list(wanted.values()), np.array(list(wanted)), rows)
        # A user's calculator can change without its name changing, so its values are never stored.
        if cache is not None and cache.enabled and standard and len(rows):
            first_row = streams.index[0].value // pd.Timedelta(interval).value
            store = StreamCache(cache, stream, values, first_row, ends[rows], samples, part.names, matrix.dtype)
            parts += _load(matrix, part, store)
        else:
            parts.append(part)
    _compute(matrix, parts, ends, samples, n_jobs)
    if cache is not None and any(part.store for part in parts):
        trim(cache)
        pa.default_memory_pool().release_unused()
    return pd.DataFrame(matrix.T, index=times, columns=list(columns), copy=False)


def extract_features(
    frame: pd.DataFrame,
    window: str | timedelta = "24h",
    step: str | timedelta = "1h",
    n_jobs: int = -1,
    calculators: str | Mapping[Any, Any] = "comprehensive",
) -> pd.DataFrame:
    """tsfresh's features of each column's values as given, for the window before each issue time.

    The frame has a ``DatetimeIndex`` or a ``time`` column; times without a zone are UTC. The columns of the
    result are tsfresh's, ``stream__feature``, and are NaN where too much of a window is missing.
    """
    from eruptcast.data.io.tables import as_streams

    span, stride, names = parse_duration(window), parse_duration(step), feature_names(calculators)
    streams = regularise(as_streams(pd.DataFrame(frame)))
    interval = infer_interval(streams.index)
    length = streams.index[-1] - streams.index[0] + interval
    if span > length:
        raise UserError(
            f"the window ({format_duration(span)}) is longer than the record ({format_duration(length)}); "
            "shorten the window or give more data"
        )
    columns = [f"{stream}__{name}" for stream in streams.columns for name in names]
    check_size((length - span) // stride, len(columns), window_samples(interval, span))
    return feature_matrix(
        streams,
        issue_times(streams.index, interval, span, stride),
        interval=interval,
        window=span,
        columns=columns,
        min_coverage=FeatureSettings().min_coverage,
        n_jobs=n_jobs or 1,  # 0 is tsfresh's word for no parallelism
    )


def _by_stream(columns: Sequence[str], streams: pd.DataFrame) -> Mapping[tuple[str, bool], dict[int, str]]:
    """Each stream's features by column, tsfresh's apart from the user's own."""
    groups: dict[tuple[str, bool], dict[int, str]] = defaultdict(dict)
    for place, column in enumerate(columns):
        stream, feature = split_column(column)
        groups[stream, is_standard(feature)][place] = feature
    for stream, _ in groups:
        if stream not in streams.columns:
            held = ", ".join(map(str, streams.columns))
            raise UserError(f"the features need the stream {stream!r}, but the record has only {held}")
    return groups


def _load(matrix: np.ndarray, part: _Part, store: StreamCache) -> list[_Part]:
    """Fill in what is stored, and return what is left to compute, file by file."""
    left = []
    for places in store.by_file():
        found, features = store.load(places)
        matrix[_cells(part.columns, part.rows[places[found]])] = features.T
        if not found.all():
            left.append(replace(part, rows=part.rows[places[~found]], store=store, places=places[~found]))
    return left


def _compute(matrix: np.ndarray, parts: list[_Part], ends: np.ndarray, samples: int, n_jobs: int) -> None:
    size = batch_size(samples)
    chunks = [[part.rows[start : start + size] for start in range(0, len(part.rows), size)] for part in parts]
    tasks = []
    for part, pieces in zip(parts, chunks, strict=True):
        for rows in pieces:
            start = max(0, ends[rows[0]] - samples)  # a task carries only the rows that it needs
            tasks.append((part.values[start : ends[rows[-1]]], ends[rows] - start, samples, part.names, matrix.dtype))
    # Starting threads costs more than a live forecast's few windows do.
    small = sum(len(part.rows) for part in parts) * samples <= _TASK_SAMPLES
    results = map_tasks(_run, tasks, n_jobs=1 if small else n_jobs, label="features")
    for part, pieces in zip(parts, chunks, strict=True):
        for rows in pieces:
            matrix[_cells(part.columns, rows)] = next(results).T
        if part.store is not None and part.places is not None:
            part.store.save(part.places, matrix[_cells(part.columns, part.rows)].T)
    next(results, None)  # lets the pool and the progress bar close


def _run(task: tuple[np.ndarray, np.ndarray, int, list[str], np.dtype]) -> np.ndarray:
    values, ends, samples, names, dtype = task
    with np.errstate(over="ignore"):  # past float32's range a value becomes infinite
        return compute_features(cut_windows(values, ends, samples), names).astype(dtype, copy=False)


def _cells(columns: np.ndarray, rows: np.ndarray) -> tuple[Any, ...]:
    """An index of these rising columns and rows, which copies nothing if neither has a gap."""
    runs = [slice(one[0], one[-1] + 1) if len(one) and one[-1] - one[0] < len(one) else one for one in (columns, rows)]
    return tuple(runs) if any(isinstance(run, slice) for run in runs) else np.ix_(columns, rows)
