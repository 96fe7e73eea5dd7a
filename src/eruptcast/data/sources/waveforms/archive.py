"""Waveforms on disk: a file, a glob, a folder or an SDS archive."""

import calendar
import contextlib
import functools
import glob
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from obspy import UTCDateTime

from eruptcast.config.site import SiteSettings
from eruptcast.data.sources.polling import note
from eruptcast.data.sources.waveforms.channels import channel_name, channel_pattern, choose_channel, same_gain
from eruptcast.data.sources.waveforms.days import METHOD, Loaded, days_of, digest, workers_for
from eruptcast.data.sources.waveforms.reading import header_calib, header_gain, read_traces, segments_of
from eruptcast.data.sources.waveforms.segments import DAY, SECOND, Epoch, Span, time_words
from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.parallel import map_tasks

_SDS_NAME = re.compile(r"(.*)\.D\.(\d{4})\.(\d{3})")
_SHORTEST_RECORD = 128
Entry = dict[str, Any]
"""What the headers of a file say: its `format`, and for each channel its `spans` (start, end, calibration and
gain). `state` dates the entry."""


class _Header(NamedTuple):
    start: int
    end: int
    calib: float
    gain: float
    path: str


class Archive:
    """One channel's files. Their headers are read once, and again when a file changes."""

    def __init__(self, site: SiteSettings, period: Span, cache: Path, n_jobs: int) -> None:
        self.where = f"site.waveforms={site.waveforms}"
        root = Path(str(site.waveforms)).expanduser().absolute()
        self.key = str(root)
        paths = _sds_files(root, site.channel, period, self.where) if root.is_dir() else None
        if paths is None:
            paths = _plain_files(root, site.inventory, self.where)
        self._entries = _index(paths, cache / f"headers-{digest(METHOD, self.key, site.channel)}.json", n_jobs)
        spans = [
            (path, name, start, end)
            for path, entry in self._entries.items()
            for name, held in entry["spans"].items()
            for start, end, *_ in held
        ]
        names = {name for _, name, start, end in spans if start < period[1] and end > period[0]}
        if not names:
            limits = " between site.start and site.end" if site.start or site.end else " that ObsPy can read"
            raise UserError(f"{self.where} has no waveforms{limits}")
        self.channel = choose_channel(names, site.channel, self.where)
        self._by_day = defaultdict(list)
        for path, name, start, end in spans:
            if name == self.channel:
                for day in days_of((start, end)):
                    self._by_day[day].append((path, start, end))
        headers = sorted(
            _Header(start, end, calib, gain, path)
            for path, entry in self._entries.items()
            for start, end, calib, gain in entry["spans"].get(self.channel, ())
        )
        self._in_counts = headers[0].gain == 1  # Whatever the period, so that a model's units stay as files grow.
        self._headers = [header for header in headers if header.start < period[1] and header.end > period[0]]
        self.extent = (self._headers[0].start, max(header.end for header in self._headers))

    def units(self, epochs: Sequence[Epoch]) -> str:
        """The units of the streams. Refuses a change of calibration that would stay in them as a step."""
        # miniSEED states no calibration, so it cannot contradict the metadata.
        headers = [one for one in self._headers if not epochs or self._entries[one.path]["format"] != "MSEED"]
        for before, after in itertools.pairwise(headers):
            if same_gain(before.calib, after.calib):
                continue
            if epochs:
                unexplained = any(epoch.start <= before.start and after.end <= epoch.end for epoch in epochs)
            else:
                unexplained = any(
                    one.gain != one.calib or self._entries[one.path]["format"] == "MSEED" for one in (before, after)
                )
            if unexplained:
                raise UserError(
                    f"The calibration of {self.channel} is {before.calib:g} in {before.path} and {after.calib:g} in "
                    f"{after.path}, and it is not clear how to join them. Give as site.inventory metadata with an "
                    f"epoch from {time_words(after.start)}, or keep to one side with site.start or site.end"
                )
        if epochs:
            return "nm/s"
        return "counts" if self._in_counts else "counts times calib"

    def batches(self, spans: dict[int, Span]) -> list[dict[int, Span]]:
        """All the days at once, as nothing has to be fetched."""
        return [spans]

    def prepare(self, spans: Sequence[Span]) -> None:
        """Files are always ready to load."""

    def contents(self, span: Span) -> list[Any] | None:
        """The files that touch a span, and their states. None if there are none."""
        touching = {
            path
            for day in days_of(span)
            for path, start, end in self._by_day.get(day, ())
            if start < span[1] and end > span[0]
        }
        entries = self._entries
        return [(path, entries[path]["format"], entries[path]["state"]) for path in sorted(touching)] or None

    def loader(self, span: Span) -> Callable[[], Loaded]:
        """A function that reads the span's samples, on any worker that sees the files."""
        return functools.partial(_load, self.contents(span) or [], self.channel, span)


def _sds_files(root: Path, channel: str | None, period: Span, where: str) -> list[Path] | None:
    """The chosen channel's files near the period, by their names alone. None if the folder is not SDS."""

    def named(pattern: str) -> list[tuple[Path, str, int]]:
        network, station, _, code = pattern.split(".")
        paths = root.glob(f"[12][0-9][0-9][0-9]/{network or '*'}/{station or '*'}/{code}.D/*.{code}.D.*")
        return [
            (path, channel_name(match[1]), calendar.timegm((int(match[2]), 1, int(match[3]), 0, 0, 0)) * SECOND)
            for path in paths
            if (match := _SDS_NAME.fullmatch(path.name))
        ]

    files = named(re.sub(r"\*+", "*", channel_pattern(channel))) or named("*.*.*.*")
    if not files:
        return None
    near = [(path, name, day) for path, name, day in files if period[0] - 2 * DAY < day < period[1] + 2 * DAY]
    inside = [name for _, name, day in near if period[0] - DAY < day < period[1]]
    chosen = choose_channel(inside, channel, where) if inside else None
    return [path for path, name, _ in near if chosen in (name, None)]


def _plain_files(root: Path, inventory: str | None, where: str) -> list[Path]:
    pattern = glob.escape(str(root)) if root.exists() else str(root)
    names = glob.glob(pattern, recursive=True)  # noqa: PTH207 - pathlib takes no absolute pattern.
    inner = (glob.glob(f"{glob.escape(name)}/**", recursive=True) for name in names)  # noqa: PTH207
    paths = {Path(name) for found in (names, *inner) for name in found} - {Path(inventory or "").absolute()}
    if files := [path for path in paths if path.is_file()]:
        return files
    raise UserError(f"{where} matches no file; give a file, a glob, a folder or the root of an SDS archive")


def _index(paths: list[Path], store: Path, n_jobs: int) -> dict[str, Entry]:
    known: dict[str, Entry] = {}
    with contextlib.suppress(OSError, ValueError):
        known = json.loads(store.read_text())
    # A state is taken before its file is read, so what is appended meanwhile is noticed next time.
    states = {}
    for path in sorted(paths):
        with contextlib.suppress(FileNotFoundError):
            status = path.stat()
            states[str(path)] = [status.st_size, status.st_mtime_ns]
    new = [name for name, state in states.items() if known.get(name, {}).get("state") != state]
    scans = map_tasks(_scan, new, n_jobs=n_jobs, label="Reading headers", prefer=workers_for(len(new) // 10))
    for name, scan in zip(new, scans, strict=True):
        if isinstance(scan, str):
            note(scan)
            del states[name]
        else:
            known[name] = scan | {"state": states[name]}
    if any(name in states for name in new):
        with contextlib.suppress(OSError), replacing(store) as temporary:
            temporary.write_text(json.dumps(known))
    return {name: known[name] for name in states}


def _scan(path: str) -> Entry | str:
    try:
        traces, _ = read_traces(path, headonly=True)
    except Exception as error:  # noqa: BLE001 - ObsPy's readers raise every kind, Exception itself included.
        return _unreadable(path, error)
    spans: dict[str, list[list[float]]] = defaultdict(list)
    for trace in sorted(traces, key=lambda trace: trace.stats.starttime.ns):
        start, end, held = trace.stats.starttime.ns, trace.stats.endtime.ns + 1, spans[channel_name(trace.id)]
        if held and start < held[-1][1] + DAY and held[-1][2] == header_calib(trace):
            held[-1][1] = max(held[-1][1], end)
        else:
            held.append([start, end, header_calib(trace), header_gain(trace)])
    return {"format": traces[0].stats._format if traces else None, "spans": dict(spans)}


def _load(files: list[Any], channel: str, span: Span) -> Loaded:
    segments, problems, unread = [], [], False
    start, end = UTCDateTime(ns=span[0] - SECOND), UTCDateTime(ns=span[1] + SECOND)
    for path, kind, (size, _) in files:
        plain = kind == "MSEED" and re.fullmatch(r"[A-Z0-9.]+", channel)
        only = {"sourcename": channel.replace("..", ".*.")} if plain else {}  # A blank location may be written `--`.
        try:
            traces, damage = read_traces(path, format=kind, starttime=start, endtime=end, **only)
        except Exception as error:  # noqa: BLE001
            problems.append(_unreadable(path, error))
            unread = True
            continue
        segments += segments_of(traces, channel)
        if kind == "MSEED" and size % _SHORTEST_RECORD and not path.endswith((".gz", ".bz2", ".zip", ".tgz")):
            damage = damage or "it ends in the middle of a record"
        if damage:
            problems.append(f"{path} is damaged, and only its readable part is used: {damage}")
    return Loaded(segments, problems, unread)


def _unreadable(path: str, error: Exception) -> str:
    return f"Skipped {path}, which cannot be read as waveforms: {' '.join(str(error).split())[:300]}"
