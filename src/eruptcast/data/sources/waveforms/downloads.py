"""The raw waveforms of a service, kept by day, with the gaps that are still to be asked for."""

import contextlib
import json
import os
import time
import zlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import obspy

from eruptcast.data.sources.polling import skipping_if_unwritable
from eruptcast.data.sources.waveforms.channels import channel_name
from eruptcast.data.sources.waveforms.days import date_of
from eruptcast.data.sources.waveforms.reading import read_traces
from eruptcast.data.sources.waveforms.recipe import LEAD_S
from eruptcast.data.sources.waveforms.segments import DAY, SECOND, Span
from eruptcast.files import replacing

_MINUTE = 60 * SECOND
_FIRST_WAIT, _LONGEST_WAIT, _LAST_WAIT = 5 * _MINUTE, 360 * _MINUTE, 60 * _MINUTE
TRIES_AT_ONCE = 3  # The request, its confirmation, and one in the next run.


class Gap(NamedTuple):
    """A period with no samples, how often it has been asked for, and when last."""

    start: int
    end: int
    tries: int = 0
    asked: int = 0

    def is_due(self, now: int, settle: int) -> bool:
        """Whether to ask again. The wait doubles while data may still arrive, and is an hour after that."""
        if self.tries < TRIES_AT_ONCE:
            return True
        doubled = min(_FIRST_WAIT * 2 ** (self.tries - TRIES_AT_ONCE), _LONGEST_WAIT)
        return not 0 <= now - self.asked < (_LAST_WAIT if self.asked > self.end + settle else doubled)

    def is_final(self, settle: int) -> bool:
        """Whether it has been asked for so late and so often that no passing fault can explain it."""
        return self.tries > TRIES_AT_ONCE and self.asked > self.end + settle


class RawDay:
    """One UTC day's miniSEED, with the lead that warms the filters.

    A small JSON file describes the records, and outlasts them when they are dropped for room. Their checksum
    catches damage, and two processes that wrote at once.
    """

    def __init__(self, folder: Path, number: int, channel: str, settle: int) -> None:
        self._channel, self._settle = channel, settle
        self.path = folder / f"{date_of(number)}.mseed"
        self.span = (number * DAY - LEAD_S * SECOND, (number + 1) * DAY)
        self.forget()
        with contextlib.suppress(OSError, ValueError, TypeError):
            size, checksum, earlier_settle, gaps = json.loads(self.path.with_suffix(".json").read_text())
            self.gaps, self.size, self.checksum = [Gap(*gap) for gap in gaps], size, checksum
            if settle > earlier_settle:  # The user expects a backfill.
                self.gaps = [gap._replace(tries=min(gap.tries, TRIES_AT_ONCE - 1)) for gap in self.gaps]

    def forget(self) -> None:
        """Make the day one that has never been asked for."""
        self.size, self.checksum, self.gaps = 0, 0, [Gap(*self.span)]
        self._records: bytes | None = None

    def records(self) -> bytes | None:
        """The miniSEED, or None if it has been dropped or damaged."""
        if self._records is None and self.size:
            with contextlib.suppress(OSError):
                stored = self.path.read_bytes()
                self._records = stored if zlib.crc32(stored) == self.checksum else None
                os.utime(self.path)
        return self._records if self.size else b""

    @property
    def reached(self) -> int:
        """The end of the last sample."""
        return self.gaps[-1].start if self.gaps and self.gaps[-1].end == self.span[1] else self.span[1]

    def release(self) -> None:
        """Free the memory of the records."""
        self._records = None

    def add(self, asked: Sequence[Gap], records: bytes, now: int, *, whole: bool = True) -> None:
        """Take in the answer to a request for some gaps. One that is not ``whole`` says nothing of what it lacks."""
        held = _held(records, self._channel)
        gaps, grown = [gap for gap in self.gaps if gap not in asked], False
        for gap in asked:
            pieces = list(_uncovered(gap, held))
            unchanged = pieces == [gap[:2]]
            grown |= not unchanged
            for start, end in pieces:
                if end < gap.end:  # The answer went on past it, so it was not cut short here.
                    tries = TRIES_AT_ONCE + 1 if now > end + self._settle else TRIES_AT_ONCE - 1
                elif not whole:
                    tries = TRIES_AT_ONCE - 1
                else:
                    tries = gap.tries + 1 if unchanged else 1
                gaps.append(Gap(start, end, tries, now))
        earlier = self.records() if grown else b""
        if earlier is None:
            self.forget()
            return
        self.gaps = sorted(gaps)
        with skipping_if_unwritable():
            if grown:
                self._records = earlier + records
                self.size, self.checksum = len(self._records), zlib.crc32(records, self.checksum)
                with replacing(self.path) as temporary:
                    temporary.write_bytes(self._records)
            with replacing(self.path.with_suffix(".json")) as temporary:
                temporary.write_text(json.dumps([self.size, self.checksum, self._settle, self.gaps]))


def _held(records: bytes, channel: str) -> list[tuple[int, int, int]]:
    """The start, end and sampling step of each run of samples. A sample stands for half a step either side."""
    held = []
    traces: list[obspy.Trace] = []
    with contextlib.suppress(Exception):  # ObsPy raises every kind. Records that make no sense fill no gap.
        traces, _ = read_traces(records, format="MSEED", headonly=True) if records else ([], None)
    for trace in traces:
        if channel_name(trace.id) == channel:
            step = round(SECOND / trace.stats.sampling_rate)
            held.append((trace.stats.starttime.ns - step // 2, trace.stats.endtime.ns + step // 2, step))
    return sorted(held)


def _uncovered(gap: Gap, held: list[tuple[int, int, int]]) -> Iterator[Span]:
    """The parts of a gap in which a sample is still due."""
    reached, least = gap.start, 1
    for start, end, step in held:
        if start < gap.end - step // 4 and end > reached + step // 4:
            least = step * 3 // 4
            if start - reached >= least:
                yield reached, start
            reached = end
    if gap.end - reached >= least:
        yield reached, gap.end


def trim(root: Path, limit: float, wanted: Collection[Path]) -> None:
    """Drop records until they fit ``limit`` bytes: the least recently used first, and those still ``wanted`` last.

    Today's and yesterday's stay, as they would be downloaded again on every pass.
    """
    files = []
    for path in root.glob(f"{'[0-9a-f]' * 20}/[12]???-??-??.mseed"):
        with contextlib.suppress(OSError):  # Another process has just dropped it.
            status = path.stat()
            files.append((path in wanted, status.st_mtime_ns, status.st_size, path))
    excess, yesterday = sum(size for *_, size, _ in files) - limit, date_of(time.time_ns() // DAY - 1)
    for *_, size, path in sorted(files):
        if excess > 0 and path.stem < yesterday:
            with contextlib.suppress(OSError):
                path.unlink()
            excess -= size
