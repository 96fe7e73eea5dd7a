"""One channel of an FDSN web service, downloaded once and then only where it has gaps.

Downloads run in this process, so workers need neither credentials nor the network.
"""

import functools
import itertools
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import joblib
import obspy

from eruptcast.data.sources import DataConfig
from eruptcast.data.sources.polling import is_polling, note
from eruptcast.data.sources.waveforms.channels import ALWAYS, channel_pattern, channels_of, choose_channel
from eruptcast.data.sources.waveforms.client import USER, Client, CutShortError, ServiceError, forbids_polling
from eruptcast.data.sources.waveforms.days import Loaded, digest
from eruptcast.data.sources.waveforms.downloads import TRIES_AT_ONCE, Gap, RawDay, trim
from eruptcast.data.sources.waveforms.metadata import fetch_inventory
from eruptcast.data.sources.waveforms.reading import read_traces, segments_of
from eruptcast.data.sources.waveforms.recipe import LEAD_S
from eruptcast.data.sources.waveforms.segments import DAY, SECOND, Epoch, Span, time_words
from eruptcast.errors import UserError
from eruptcast.parallel import progress

_MOST_CONNECTIONS = 4  # Data centres turn away clients that open many.
_MOST_REQUESTS = 16  # for the gaps of one day
_NEAR = 300 * SECOND  # Gaps this close are asked for together.
_BATCH_DAYS = 16


class Service:
    """The channel of ``site.channel`` at ``site.fdsn.service``, with the interface of an `Archive`."""

    def __init__(self, config: DataConfig, period: Span, cache: Path, given: obspy.Inventory | None) -> None:
        site, settings = config.site, config.site.fdsn
        assert settings is not None
        self.where = f"site.fdsn.service={settings.service}"
        self.key = f"{settings.service} {os.environ.get(USER, '')}"  # Who asks decides what is sent.
        pattern, root = channel_pattern(site.channel), cache / "waveforms"
        if site.start is None or set("*?") & set(pattern.split(".")[1]):
            raise UserError(
                "An FDSN site needs a station and a start, as in site.channel=NZ.WIZ.10.HHZ site.start=2019-12-01"
            )
        if is_polling() and forbids_polling(settings.service):
            raise UserError(
                f"The terms of {self.where} forbid polling it for live data. Record its SeedLink feed into an SDS "
                "archive, as with `slinktool -SDS`, and give that as site.waveforms, with site.inventory"
            )
        self.inventory = given or fetch_inventory(settings, pattern, root / f"{digest(self.key, pattern)}.xml")
        self.channel, spans = _choose(self.inventory, site.channel, period, self.where)
        self.extent = (min(start for start, _ in spans), min(max(end for _, end in spans), time.time_ns()))
        self._folder = root / digest(self.key, self.channel)
        self._client = Client(settings, self._folder.with_name(f"{digest(self._folder.name)}.json"))
        self._end, self._settle = min(period[1], self.extent[1]), round(settings.settle.total_seconds()) * SECOND
        self._limit = config.cache.waveforms_gb * 1e9 * config.cache.enabled
        self._connections = 1 if is_polling() else min(joblib.effective_n_jobs(config.n_jobs), _MOST_CONNECTIONS)
        self._days: dict[int, RawDay] = {}
        self._opened, self._silent_from, self._probed = time.time_ns(), 0, set[Gap]()
        self._failure: ServiceError | None = None
        self._downloaded = True  # so that a lowered limit applies at once

    def units(self, epochs: Sequence[Epoch]) -> str:
        """The units of the streams."""
        return "nm/s" if epochs else "counts"

    def batches(self, spans: dict[int, Span]) -> Iterator[dict[int, Span]]:
        """A few days at a time, each brought up to date first, so that memory and the cache stay within bounds."""
        numbers = list(spans)
        every = self._raw_days(list(spans.values()))
        self._silent_from = max((day.reached for day in every if day.size), default=0)
        if is_polling() and self._silent_from:  # The newest data first, so that a bad old day cannot hold it up.
            newest = [day for day in every if day.span[1] > self._silent_from]
            self._update(newest[:_BATCH_DAYS], newest[_BATCH_DAYS:])
        for first in progress(range(0, len(numbers), _BATCH_DAYS), "Fetching days"):
            batch = {number: spans[number] for number in numbers[first : first + _BATCH_DAYS]}
            days = self._raw_days(list(batch.values()))
            later = [day for day in every if days and day.span > days[-1].span]
            self._update(days, later)
            yield batch
            for day in days[:-2]:  # The next batch may share two.
                day.release()
            if self._downloaded:
                trim(self._folder.parent, self._limit, {day.path for day in later})
                self._downloaded = False
        if self._failure and not any(day.size for day in every):
            raise self._failure

    def prepare(self, spans: Sequence[Span]) -> None:
        """Download again whatever the spans need that was dropped from the cache."""
        dropped = [day for day in self._raw_days(spans) if day.records() is None]
        for day in dropped:
            day.forget()
        self._update(dropped, [])

    def contents(self, span: Span) -> list[Any] | None:
        """What has been downloaded for a span. None if there is nothing."""
        return [(day.size, day.checksum) for day in self._raw_days([span]) if day.size] or None

    def loader(self, span: Span) -> Callable[[], Loaded]:
        """A function that decodes the span's samples, on any worker."""
        return functools.partial(_load, [day.records() or b"" for day in self._raw_days([span])], self.channel, span)

    def _raw_days(self, spans: Sequence[Span]) -> list[RawDay]:
        ranges = (range((start + LEAD_S * SECOND) // DAY, (min(end, self._end) - 1) // DAY + 1) for start, end in spans)
        numbers = sorted(set(itertools.chain(*ranges)))
        for number in numbers:
            if number not in self._days:
                self._days[number] = RawDay(self._folder, number, self.channel, self._settle)
        return [self._days[number] for number in numbers]

    def _due(self, day: RawDay) -> list[Gap]:
        """The gaps to ask for now. The silence at the end of the record is asked for in every run."""

        def is_due(gap: Gap) -> bool:
            if gap.asked == self._opened:  # An answer can stop early with no sign of it, so confirm where it did.
                return gap.tries == 1 and gap.end < self._opened
            if gap.end == day.span[1] > self._silent_from:
                return True
            return not gap.is_final(self._settle) and gap.is_due(self._opened, self._settle)

        return [gap for gap in day.gaps if gap.start < self._end - SECOND // 10 and is_due(gap)]

    def _update(self, days: list[RawDay], later: list[RawDay]) -> None:
        """Ask until nothing is due. If the service fails, what was fetched earlier stands."""
        try:
            while self._failure is None and any(map(self._due, days)):
                self._skip_silence(days, later)
                pool = joblib.Parallel(self._connections, backend="threading")
                for problem in filter(None, pool(joblib.delayed(self._fill)(day) for day in days if self._due(day))):
                    note(problem)
        except ServiceError as error:
            self._failure = error
        if self._failure and not is_polling() and any(gap.tries == 0 for day in days for gap in day.gaps):
            raise self._failure
        if self._failure:
            note(f"Using the data fetched earlier. {self._failure}")

    def _skip_silence(self, days: list[RawDay], later: list[RawDay]) -> None:
        """Ask with one request about a silence that runs through several days, and bisect if it has ended."""
        every = days + later
        for index, day in enumerate(days):
            gaps = self._due(day)
            if not gaps or not gaps[-1].tries or gaps[-1].end != day.span[1] or gaps[-1] in self._probed:
                continue
            empty = itertools.takewhile(lambda day: not day.size and self._due(day), every[index + 1 :])
            run = [(day, gaps[-1]), *((day, day.gaps[0]) for day in empty)]
            tried = sum(gap.tries > 0 for _, gap in run)
            run = run[: tried + 2 * _BATCH_DAYS]  # What was never asked for may be large.
            if len(run) < 3:
                continue
            silent, loud, size = 0, len(run) + 1, len(run)
            while loud - silent > 1:
                if self._client.has_waveforms(self.channel, (run[silent][1].start, run[size - 1][1].end)):
                    loud = size
                else:
                    silent = size
                size = (silent + loud) // 2
            for quiet, gap in run[:silent]:
                if gap.tries >= TRIES_AT_ONCE and gap.end > self._silent_from:
                    # The waits start when the station is back, which is when it sends what it had held.
                    quiet.gaps[-1] = gap._replace(asked=self._opened)
                else:
                    quiet.add([gap], b"", self._opened)
            self._probed |= {gap for _, gap in run[silent : silent + 1]}

    def _fill(self, day: RawDay) -> str | None:
        """Ask for a day's gaps. Returns what was wrong with an answer, if anything."""
        for gaps in _grouped(self._due(day)):
            try:
                records = self._client.waveforms(self.channel, (gaps[0].start, gaps[-1].end))
            except CutShortError as error:
                day.add([gap for gap in self._due(day) if gap >= gaps[0]], error.records, self._opened, whole=False)
                return f"{error}; the rest of that day will be asked for again"
            day.add(gaps, records, self._opened)
            self._downloaded |= bool(records)
            if day.gaps == [Gap(*day.span)]:  # Its earlier records were dropped, so it starts again.
                break
        return None


def _choose(inventory: obspy.Inventory, wanted: str | None, period: Span, where: str) -> tuple[str, list[Span]]:
    """The channel, and when it ran. One that is named exactly needs no metadata."""
    pattern = channel_pattern(wanted)
    if epochs := channels_of(inventory, period):
        channel = choose_channel((name for name, *_ in epochs), wanted, where)
        return channel, [span for name, span, _ in epochs if name == channel]
    ends = [end for _, (_, end), _ in channels_of(inventory, ALWAYS)]
    if ends or set("*?") & set(pattern):
        remedy = f"it closed at {time_words(max(ends))}" if ends and max(ends) <= period[0] else "check those keys"
        raise UserError(f"{where} lists no channel {pattern} between site.start and site.end; {remedy}")
    return pattern, [period]


def _grouped(gaps: list[Gap]) -> list[list[Gap]]:
    """Join the gaps that lie close together, so that a ragged day takes few requests."""
    apart = {i: gaps[i].start - gaps[i - 1].end for i in range(1, len(gaps))}
    widest = sorted((i for i in apart if apart[i] > _NEAR), key=lambda i: -apart[i])[: _MOST_REQUESTS - 1]
    return [gaps[first:stop] for first, stop in itertools.pairwise([0, *sorted(widest), len(gaps)]) if stop]


def _load(parts: list[bytes], channel: str, span: Span) -> Loaded:
    if not any(parts):
        return Loaded([], unread=True)
    start, end = obspy.UTCDateTime(ns=span[0] - SECOND), obspy.UTCDateTime(ns=span[1] + SECOND)
    traces, damage = read_traces(b"".join(parts), format="MSEED", starttime=start, endtime=end)
    problems = [f"Some records of {channel} before {time_words(span[1])} are damaged: {damage}"] if damage else []
    return Loaded(segments_of(traces, channel), problems)
