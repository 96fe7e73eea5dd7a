"""Waveforms on disk: a file, a glob, a folder or an SDS archive."""

import calendar
import contextlib
import functools
import glob
import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from obspy import UTCDateTime

from eruptcast.config.site import SiteSettings
from eruptcast.data.sources.waveforms.channels import channel_pattern, choose_channel
from eruptcast.data.sources.waveforms.days import Loaded, days_of, digest, workers_for
from eruptcast.data.sources.waveforms.reading import read_traces, segments_of
from eruptcast.data.sources.waveforms.segments import DAY, SECOND, Span
from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.parallel import map_tasks

_SDS_NAME = re.compile(r"(.*)\.D\.(\d{4})\.(\d{3})")
_SHORTEST_RECORD = 128
_LOG = logging.getLogger(__name__)
Entry = dict[str, Any]
"""What the headers of a file say: its `format`, and the `spans` of each channel; `state` dates the entry."""


class Archive:
    """One channel's files. Their headers are read once, and again when a file changes."""

    def __init__(self, site: SiteSettings, period: Span, cache: Path, n_jobs: int) -> None:
        self.where = f"site.waveforms={site.waveforms}"
        root = Path(str(site.waveforms)).expanduser().absolute()
        self.key = str(root)
        paths = _sds_files(root, site.channel, period, self.where) if root.is_dir() else None
        if paths is None:
            paths = _plain_files(root, site.inventory, self.where)
        self._entries = _index(paths, cache / f"headers-{digest(self.key, site.channel)}.json", n_jobs)
        spans = [
            (path, name, start, end)
            for path, entry in self._entries.items()
            for name, held in entry["spans"].items()
            for start, end in held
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
        self.extent = (min(self._by_day) * DAY, (max(self._by_day) + 1) * DAY)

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

    def is_open(self, span: Span, asked: int | None, unfinished: bool) -> bool:
        """Late data changes `contents`, so a kept day is never in doubt."""
        return False

    def loader(self, span: Span, spool: Path) -> Callable[[], Loaded]:
        return functools.partial(_load, self.contents(span) or [], self.channel, span)


def _sds_files(root: Path, channel: str | None, period: Span, where: str) -> list[Path] | None:
    """The chosen channel's files near the period, by their names alone. None if the folder is not SDS."""

    def named(pattern: str) -> list[tuple[Path, str, int]]:
        network, station, _, code = pattern.split(".")
        paths = root.glob(f"[12][0-9][0-9][0-9]/{network or '*'}/{station or '*'}/{code}.D/{pattern}.D.*")
        return [
            (path, match[1], calendar.timegm((int(match[2]), 1, int(match[3]), 0, 0, 0)) * SECOND)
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
            _LOG.warning(scan)
            del states[name]
        else:
            known[name] = scan | {"state": states[name]}
    if any(name in states for name in new):
        with contextlib.suppress(FileNotFoundError), replacing(store) as temporary:
            temporary.write_text(json.dumps(known))
    return {name: known[name] for name in states}


def _scan(path: str) -> Entry | str:
    try:
        traces, _ = read_traces(path, headonly=True)
    except Exception as error:  # noqa: BLE001 - ObsPy's readers raise every kind, Exception itself included.
        return _unreadable(path, error)
    spans: dict[str, list[list[int]]] = defaultdict(list)
    for trace in sorted(traces, key=lambda trace: trace.stats.starttime.ns):
        start, end, held = trace.stats.starttime.ns, trace.stats.endtime.ns + 1, spans[trace.id]
        if held and start < held[-1][1] + DAY:
            held[-1][1] = max(held[-1][1], end)
        else:
            held.append([start, end])
    return {"format": traces[0].stats._format if traces else None, "spans": dict(spans)}


def _load(files: list[Any], channel: str, span: Span) -> Loaded:
    segments, problems, unread = [], [], False
    start, end = UTCDateTime(ns=span[0] - SECOND), UTCDateTime(ns=span[1] + SECOND)
    for path, kind, (size, _) in files:
        only = {"sourcename": channel} if kind == "MSEED" and re.fullmatch(r"[A-Z0-9.]+", channel) else {}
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
