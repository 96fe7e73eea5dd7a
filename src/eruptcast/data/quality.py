"""What is wrong with a record, found before a model learns from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.config.forecast import FeatureSettings
from eruptcast.data import faults
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import format_time, infer_interval, nanoseconds, regularise
from eruptcast.data.holes import find_holes
from eruptcast.data.io.times import DAY, swap_days
from eruptcast.data.junk import fit_junk_limits, mask_junk
from eruptcast.data.leaks import clock_offset
from eruptcast.data.record import Record

MAX_FINDINGS = 200
_LISTED = 5
"""How many findings of one kind a stream gets, before the rest are summed up in one."""
_HOUR = timedelta(hours=1)
BASELINE = FeatureSettings.model_fields["baseline"].default


@dataclass(frozen=True)
class Finding:
    """One thing that `inspect` found in a record: its kind, severity, place and words."""

    kind: Literal[
        "coverage", "sampling", "dates", "gap", "junk", "flat", "ramp", "step", "catalogue", "holes", "timezone"
    ]
    severity: Literal["info", "warning"]
    stream: str | None
    """None for what concerns every stream, or none."""
    start: pd.Timestamp | None
    end: pd.Timestamp | None
    message: str

    def as_json(self) -> dict[str, Any]:
        times = {"start": self.start, "end": self.end}
        return vars(self) | {key: time and f"{time:%Y-%m-%dT%H:%M:%SZ}" for key, time in times.items()}


@dataclass(frozen=True, eq=False)
class Survey:
    """Streams on their own grid, with the junk taken out and marked."""

    interval: timedelta
    clean: pd.DataFrame
    junk: pd.DataFrame
    limits: dict[str, tuple[float, float]]


def survey(streams: pd.DataFrame, baseline: timedelta = BASELINE) -> Survey:
    """The record as the quality checks and figures read it."""
    interval = infer_interval(streams.index)
    limits = fit_junk_limits(streams.iloc[: streams.index.searchsorted(streams.index[0] + baseline)])
    masked = mask_junk(streams, limits)
    clean = regularise(masked, native=interval)
    raw = clean if masked is streams else regularise(streams, native=interval)
    return Survey(interval, clean, clean.isna() & raw.notna(), limits)


def inspect_record(
    record: Record, baseline: timedelta = BASELINE, keep_junk: bool = False, longest_repose: timedelta | None = None
) -> list[Finding]:
    """The findings on a record, warnings first. ``baseline`` sets the junk limits; the others are the site's keys."""
    findings: list[Finding] = []
    seen = None if record.streams is None else survey(record.streams, baseline)
    if record.catalogue is not None:
        findings += _on_catalogue(record.catalogue, seen)
        if holes := find_holes(record.catalogue, longest_repose):
            findings.append(Finding("holes", "warning", None, None, None, holes.removesuffix(".")))
    if record.streams is not None and seen is not None:
        findings += _on_sampling(record.streams.index, seen)
        findings += _on_dates(record.streams.index)
        absent = (seen.clean.isna() & ~seen.junk).to_numpy()
        findings += _spans("gap", None, faults.runs(absent.all(axis=1)), seen, "No data")
        for name, own in zip(seen.clean.columns, absent.T, strict=True):
            findings += _on_stream(name, seen, own & ~absent.all(axis=1), keep_junk)
            findings += _steps(name, seen, record.catalogue)
    # A record with very many streams loses the later findings of each, not the later streams.
    rank = pd.Series([f"{item.kind} {item.stream}" for item in findings], dtype=object)
    order = np.argsort(rank.groupby(rank).cumcount().to_numpy(), kind="stable")[:MAX_FINDINGS]
    return sorted((findings[place] for place in sorted(order)), key=lambda item: item.severity != "warning")


def _on_sampling(times: pd.Index, seen: Survey) -> Iterator[Finding]:
    width = pd.Timedelta(seen.interval).value
    off_grid = (np.abs((nanoseconds(times) + width // 2) % width - width // 2) > width // 20).mean()
    every = format_duration(seen.interval)
    message = f"{len(times):,} rows, one every {every}, from {format_time(times[0])} to {format_time(times[-1])}"
    if off_grid > 0.01:
        message += f". {off_grid:.0%} lie between multiples of {every}, and count from the next one"
    yield Finding("sampling", "warning" if off_grid > 0.01 else "info", None, times[0], times[-1], message)


def _on_dates(times: pd.Index) -> Iterator[Finding]:
    """A table that was sorted with days and months swapped has months that stop at the 12th."""
    days = pd.DatetimeIndex(np.unique(nanoseconds(times) // DAY).astype("datetime64[D]"), tz="UTC")
    months = days.year * 12 + days.month
    whole = months[days.day > 12]
    odd = days[~months.isin(whole) & (months < months[-1])]
    elsewhere = (odd.year * 12 + odd.day).isin(whole) & ~swap_days(odd).isin(days)
    if elsewhere.sum() >= max(4, 0.6 * len(odd)) and odd.month.nunique() > 1:
        message = (
            f"{elsewhere.sum()} days lie in months with no data after the 12th, and would fill gaps if "
            "day and month changed places. Check the dates, or leave these out with site.start"
        )
        yield Finding("dates", "warning", None, odd[0], odd[-1] + timedelta(days=1), message)


def _on_stream(name: str, seen: Survey, absent: np.ndarray, keep_junk: bool) -> Iterator[Finding]:
    values = seen.clean[name].to_numpy()
    share = np.isfinite(values).sum() / max(len(values), 1)
    message = f"{share:.1%} of the rows hold a usable value" + ("" if share else "; leave it out with site.columns")
    yield Finding("coverage", "info" if share >= 0.9 else "warning", name, None, None, message)
    junk = "Junk, kept as site.keep_junk asks," if keep_junk else "Junk, counted as missing,"
    yield from _spans("junk", name, faults.runs(seen.junk[name].to_numpy()), seen, junk)
    yield from _spans("gap", name, faults.runs(absent), seen, "No data")
    yield from _spans("flat", name, faults.flat_lines(values), seen, "A flat line, as from a stuck sensor,")
    yield from _spans("ramp", name, faults.ramps(values), seen, "A straight line, as across a filled gap,")


def _spans(kind: Any, stream: str | None, spans: np.ndarray, seen: Survey, what: str) -> Iterator[Finding]:
    """The longest few, and one finding for all the others."""
    lengths = spans[:, 1] - spans[:, 0]
    longest = np.argsort(-lengths, kind="stable")
    groups = [longest[place : place + 1] for place in range(min(_LISTED, len(spans)))] + [longest[_LISTED:]]
    for group in filter(len, groups):
        rows = int(lengths[group].sum())
        length = rows * seen.interval
        start, end = (seen.clean.index[row] for row in (spans[group].min(), spans[group].max() - 1))
        brief = kind == "gap" and (lengths[group].max() < 3 or lengths[group].max() * seen.interval < _HOUR)
        where = f" in {len(group):,} more stretches" if len(group) > 1 else ""
        message = f"{what} for {_about(length)}{where}"
        yield Finding(kind, "info" if brief else "warning", stream, start, end + seen.interval, message)


def _steps(name: str, seen: Survey, catalogue: Catalogue | None) -> Iterator[Finding]:
    values = seen.clean[name].to_numpy()
    if seen.limits[name][0] > 0 or (np.nan_to_num(values) % 1 == 0).all():
        gains = faults.gain_steps(values, max(2 * _HOUR // seen.interval, 1))
        steps = [(abs(np.log(gain)), row, f"by a factor of {gain:.2g}, as when a gain") for row, gain in gains]
    else:
        steps = [(abs(size), row, f"by {size:+.3g}, as when an offset") for row, size in faults.offset_steps(values)]
    found: list[Finding] = []
    for _, row, how in sorted(steps, reverse=True):
        time, near = seen.clean.index[row], max(3 * _HOUR, 2 * seen.interval)
        if len(found) < _LISTED and (catalogue is None or not _near_eruption(catalogue, time, near)):
            found.append(Finding("step", "warning", name, time, time, f"The level steps {how} changes"))
    return iter(found)


def _near_eruption(catalogue: Catalogue, time: pd.Timestamp, near: timedelta) -> bool:
    return bool(
        len(catalogue.between(time - near, time + near)) or catalogue.erupting(pd.DatetimeIndex([time - near]))[0]
    )


def _on_catalogue(catalogue: Catalogue, seen: Survey | None) -> Iterator[Finding]:
    onsets = catalogue.onsets
    first, last = (onsets[0], onsets[-1]) if len(onsets) else (None, None)
    if seen is None or len(seen.clean) < 2:
        yield Finding("catalogue", "info" if first else "warning", None, first, last, f"{len(onsets)} eruptions")
        return
    times = seen.clean.index
    inside = catalogue.between(times[0], times[-1] + seen.interval).onsets
    message = f"{len(inside)} of {len(onsets)} eruptions fall inside the streams"
    few = len(inside) < 5
    message += ", which is too few to measure skill" if few else ""
    yield Finding("catalogue", "warning" if few else "info", None, first, last, message)
    if len(inside) >= 5:
        longest = (inside[1:] - inside[:-1]).max()
        for start, end in ((times[0], onsets[0]), (onsets[-1], times[-1])):
            if end - start > 3 * longest:
                message = (
                    f"No eruption is listed for {_about(end - start)}, over three times the longest repose. "
                    "If the catalogue does not cover this time, leave it out with site.start or site.end"
                )
                yield Finding("catalogue", "warning", None, start, end, message)
    unseen = inside[seen.clean.iloc[times.searchsorted(inside, "right") - 1].isna().all(axis=1).to_numpy()]
    if len(unseen):
        yield Finding("catalogue", "warning", None, unseen[0], unseen[-1], f"Onsets in gaps: {len(unseen)}")
    if found := clock_offset(seen.clean, inside):
        yield Finding("timezone", "warning" if found.offset else "info", found.stream, None, None, found.message)


def _about(length: timedelta) -> str:
    if length < 2 * _HOUR:
        return format_duration(length)
    return f"{length / _HOUR:.3g}h" if length < 48 * _HOUR else f"{length / _HOUR / 24:,.1f} days"
