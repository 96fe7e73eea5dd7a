"""Streams of count and size, from a catalogue of earthquakes."""

import io
import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.config.site import SiteConditions
from eruptcast.data.grid import format_span, infer_interval, refuse_long_grid, refuse_stray_times, time_index
from eruptcast.data.io.files import expand_paths, parse_file, read_content
from eruptcast.data.io.numbers import read_numbers
from eruptcast.data.io.options import Reading, ReadOptions
from eruptcast.data.io.sheets import Sheet, frame_sheet
from eruptcast.data.io.streams import MAGNITUDE_NAMES
from eruptcast.data.io.time_columns import find_times, time_cells
from eruptcast.data.io.times import NAT, parse_times
from eruptcast.data.io.zones import to_utc
from eruptcast.data.sources import Request, Supply
from eruptcast.errors import UserError
from eruptcast.words import counted

_LONG_CATALOGUE = timedelta(days=2 * 365)


class Events:
    """The earthquakes of ``site.events``, as ``quake_count`` and ``quake_amplitude``, the sum of 10^magnitude."""

    def read(self, request: Request) -> Supply:
        site, others = request.site, request.streams
        files = expand_paths(site.events or (), "site.events")
        read = [_read_file(file, ReadOptions.of(site, "events", request.lenient)) for file in files]
        events, reading = pd.concat([table for table, _ in read]), Reading.of_all([reading for _, reading in read])
        events = events[(events["id"] == "") | ~events["id"].duplicated(keep="last")].sort_index()
        if events.empty:
            raise UserError(f"{reading.origin} lists no earthquakes; check site.events")
        times = pd.DatetimeIndex(events.index)
        refuse_stray_times(events.loc[site.start : site.end].index, "site.events")

        usual = timedelta(minutes=10 if times[-1] - times[0] < _LONG_CATALOGUE else 60)
        own = None if others is None else infer_interval(others.index)
        per = site.events_interval or request.config.scales.interval or own or usual
        width = own or per
        written = pd.Timestamp(max(file.stat().st_mtime for file in files), unit="s", tz="UTC")
        start, end = _covered(times, request, pd.Timedelta(width), written)
        streams = count_events(events["magnitude"], start, end, width) * (per / width)
        if others is not None and not others.columns.intersection(streams.columns).empty:
            streams = streams.add_prefix("events.")
        content = f"{counted(len(events), 'earthquake')}, counted per {format_duration(per)}, {format_span(times)}"
        conditions = SiteConditions(events_interval=per, events_timezone=reading.zones.zone)
        return Supply(streams, readings=[replace(reading, content=content)], conditions=conditions)


def count_events(magnitudes: pd.Series, start: pd.Timestamp, end: pd.Timestamp, interval: timedelta) -> pd.DataFrame:
    """The bins from the one that holds ``start`` to the last that is complete by ``end``, stamped at their start."""
    width = pd.Timedelta(interval).value
    first = start.value // width
    count = max(end.value // width - first, 0)
    times = pd.DatetimeIndex(magnitudes.index).asi8
    refuse_long_grid(count, times, interval)
    bins = times // width - first
    inside = (bins >= 0) & (bins < count)
    streams = {"quake_count": np.bincount(bins[inside], minlength=count).astype(float)}
    if magnitudes.notna().any():
        streams["quake_amplitude"] = np.bincount(bins[inside], np.nan_to_num(10 ** magnitudes[inside]), count)
    return pd.DataFrame(streams, time_index((first + np.arange(count)) * width))


def _covered(
    times: pd.DatetimeIndex, request: Request, width: pd.Timedelta, written: pd.Timestamp
) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The span in which no listed earthquake means that there was none.

    A catalogue does not say when it began or stopped. It is trusted beyond its first and last event only where the
    site's period or streams reach, for as long as its longest quiet spell, and never after the file was written.
    """
    site, others = request.site, request.streams
    quiet = pd.Timedelta(np.diff(times.asi8).max(initial=0))
    start = site.start or (times[0] if others is None else others.index[0])
    last_bin_end = times[-1].floor(width) + width
    end = site.end or (last_bin_end if others is None else max(last_bin_end, others.index[-1] + width))
    if request.since is not None:
        start = max(start, min(request.since, times[-1] - 2 * width))
    end = min(end, max(last_bin_end, times[-1] + quiet), max(written, times[-1]))
    return pd.Timestamp(max(start, times[0] - quiet)), pd.Timestamp(end)


def _read_file(path: Path, options: ReadOptions) -> tuple[pd.DataFrame, Reading]:
    content = read_content(path)
    if re.search(rb"<(\w+:)?quakeml", content[:2000]):
        return _sheet_events(frame_sheet(_quakeml_table(content, path), str(path), options))
    return parse_file(path, options, _sheet_events)


def _sheet_events(sheet: Sheet) -> tuple[pd.DataFrame, Reading]:
    """Each event's magnitude and id, by its time."""
    if sheet.cells.empty:
        raise UserError(f"{sheet.origin} lists no earthquakes; check site.events")
    sheet, stamps = find_times(sheet)
    written = parse_times(time_cells(sheet, stamps), sheet.refuse, sheet.options)
    sheet.refuse(written.values == NAT, f"column {stamps[0]!r} has no time; fill it in or delete the row")
    times, zones = to_utc(sheet, written, stamps, series=0)
    size, name = sheet.find(*MAGNITUDE_NAMES, "m"), sheet.find("eventid", "publicid", "evid", "id")
    magnitudes = None if size is None else read_numbers(sheet, size)
    if magnitudes is None:
        sheet.warn("no column of numbers is named `mag` or `magnitude`, so the earthquakes are only counted")
        magnitudes = np.full(len(times), np.nan)
    ids = sheet.text(name) if name else pd.Series("", sheet.cells.index)
    ids = ids.mask(ids.str.fullmatch(r"\d{1,5}"), "")  # Row numbers start again in each file.
    known = np.where(np.abs(magnitudes) < 9.8, magnitudes, np.nan)  # Beyond that it is a code for no magnitude.
    sheet.left_out.extend(repr(column) for column in sheet.cells if column not in (*stamps, size, name))
    events = pd.DataFrame({"magnitude": known, "id": ids.to_numpy()}, time_index(times))
    return events, Reading(sheet.origin, stamps, zones, "", sheet.left_out)


def _quakeml_table(content: bytes, path: Path) -> pd.DataFrame:
    """The preferred origin and magnitude of each event, under the names of the USGS's tables."""
    import obspy

    try:
        events = obspy.read_events(io.BytesIO(content), "QUAKEML")
    except Exception as error:  # noqa: BLE001  ObsPy raises the bare class.
        raise UserError(f"{path} is not valid QuakeML ({error}); download it again") from None
    rows = []
    for event in events:
        origin = event.preferred_origin() or next(iter(event.origins), None)
        magnitude = event.preferred_magnitude() or next(iter(event.magnitudes), None)
        if origin is not None and origin.time is not None and event.event_type != "not existing":
            place = {"latitude": origin.latitude, "longitude": origin.longitude}
            depth_km = None if origin.depth is None else origin.depth / 1000
            size = None if magnitude is None else magnitude.mag
            about = {"depth": depth_km, "mag": size, "type": event.event_type, "id": str(event.resource_id)}
            rows.append({"time": str(origin.time), **place, **about})
    return pd.DataFrame(rows)
