"""Waveforms and metadata from an FDSN web service."""

import contextlib
import functools
import http.client
import io
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import obspy
import tenacity
from obspy.clients.fdsn import Client
from obspy.clients.fdsn.header import FDSNException, FDSNNoDataException, FDSNRedirectException

from eruptcast.config.site import SiteSettings
from eruptcast.config.waveforms import FdsnSettings
from eruptcast.data.sources.waveforms.channels import channel_pattern, channels_of, choose_channel
from eruptcast.data.sources.waveforms.days import Loaded, digest
from eruptcast.data.sources.waveforms.reading import read_traces, segments_of
from eruptcast.data.sources.waveforms.segments import SECOND, Segment, Span, in_order
from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.version import __version__

MOST_CONNECTIONS = 4  # Data centres turn away clients that open many.
_MOST_REQUESTS = 4  # for the gaps of one day
_METADATA_LIFE_S = 3600
_USER, _PASSWORD = "ERUPTCAST_FDSN_USER", "ERUPTCAST_FDSN_PASSWORD"
_FAULTS = FDSNException, OSError, http.client.HTTPException
_LOG = logging.getLogger(__name__)


class Service:
    """One channel of a service."""

    def __init__(
        self,
        site: SiteSettings,
        settings: FdsnSettings,
        period: Span,
        cache: Path,
        given: obspy.Inventory | None,
    ) -> None:
        self.settings, self.where = settings, f"site.fdsn.service={settings.service}"
        self.key = f"{settings.service} {os.environ.get(_USER, '')}"  # Who asks decides what is sent.
        pattern = channel_pattern(site.channel)
        if site.start is None or set("*?") & set(pattern.split(".")[1]):
            raise UserError(
                "An FDSN site needs a station and a start, as in site.channel=NZ.WIZ.10.HHZ site.start=2019-12-01"
            )
        self.inventory = given or _metadata(settings, pattern, cache / f"{digest(self.key, pattern)}.xml")
        epochs = channels_of(self.inventory, period)
        if epochs:
            self.channel = choose_channel((name for name, *_ in epochs), site.channel, self.where)
            spans = [span for name, span, _ in epochs if name == self.channel]
        elif set("*?") & set(pattern):
            raise UserError(
                f"{self.where} lists no channel {pattern} between site.start and site.end; check those keys"
            )
        else:
            self.channel, spans = pattern, [period]
        self.extent = (min(start for start, _ in spans), min(max(end for _, end in spans), time.time_ns()))

    def contents(self, span: Span) -> list[Any] | None:
        """A service does not say what it holds, so every span is worth a request."""
        return []

    def is_open(self, span: Span, asked: int | None, unfinished: bool) -> bool:
        """Whether a day's gaps may yet be filled: it was recent when asked for, or the data stops in it."""
        return asked is not None and (unfinished or _is_recent(self.settings, span, asked))

    def loader(self, span: Span, spool: Path) -> Callable[[], Loaded]:
        held = b""
        with contextlib.suppress(OSError):
            held = spool.read_bytes()
        return functools.partial(_load, self.settings, self.channel, span, held)


def _is_recent(settings: FdsnSettings, span: Span, now: int) -> bool:
    return now < span[1] + settings.settle.total_seconds() * SECOND


def _metadata(settings: FdsnSettings, pattern: str, store: Path) -> obspy.Inventory:
    """The channels that match, asked for at most once an hour. A kept copy outlasts an outage."""
    kept, age_s = obspy.Inventory(), float("inf")
    with contextlib.suppress(OSError, SyntaxError):
        kept, age_s = _parse_metadata(store.read_bytes()), time.time() - store.stat().st_mtime
    if age_s < _METADATA_LIFE_S:
        return kept
    try:
        text = _request(settings, "get_stations", pattern, level="channel")
        fresh = _parse_metadata(text) if text else kept
    except (UserError, SyntaxError) as error:
        if not kept:
            raise UserError(f"No metadata for {pattern}: {error}") from None
        _LOG.warning("Using the metadata fetched earlier. %s", error)
        return kept
    if text:
        with contextlib.suppress(FileNotFoundError), replacing(store) as temporary:
            temporary.write_bytes(text)
    return fresh


def _parse_metadata(text: bytes) -> obspy.Inventory:
    return obspy.read_inventory(io.BytesIO(text), format="STATIONXML")


def _load(settings: FdsnSettings, channel: str, span: Span, held: bytes) -> Loaded:
    """Add to the miniSEED already held whatever the service has for its gaps."""

    def decode(records: bytes) -> list[Segment]:
        return segments_of(read_traces(records, format="MSEED")[0], channel) if records else []

    now, segments = time.time_ns(), None
    with contextlib.suppress(Exception):  # A damaged spool is fetched afresh.
        segments = decode(held)
    if segments is None:
        held, segments = b"", []
    try:
        gaps, before = _gaps(segments, span), len(held)
        for start, end in _fewer(gaps):
            times = {"starttime": obspy.UTCDateTime(ns=start), "endtime": obspy.UTCDateTime(ns=end)}
            records = _request(settings, "get_waveforms", channel, **times)
            segments += decode(records)
            # Services send whole records, so the answer for a true gap repeats its neighbours.
            if (left := _gaps(segments, span)) != gaps:
                held, gaps = held + records, left
        if 0 < before < len(held):
            segments = decode(held)  # as if it had all come at once
    except UserError:
        raise
    except Exception as error:  # noqa: BLE001 - ObsPy's readers raise every kind, Exception itself included.
        problem = f"{settings.service} sent unreadable miniSEED for {obspy.UTCDateTime(ns=span[1] - SECOND).date}"
        return Loaded(segments, [f"{problem}: {error}"], unread=True)
    if not gaps:
        return Loaded(segments)
    unfinished = _is_recent(settings, span, now) or gaps[-1][1] == span[1]
    return Loaded(segments, asked=now, spool=held if unfinished else b"")


def _gaps(segments: list[Segment], span: Span) -> list[Span]:
    """The parts of a span where a sample is due and missing."""
    gaps, reached, half = [], span[0], 0
    for segment in in_order(segments, span):
        step = round(SECOND / segment.rate)
        if segment.start - reached >= step:
            gaps.append((reached - half, segment.start))
        reached, half = segment.end, step // 2
    return [*gaps, (reached - half, span[1])] if reached < span[1] - 1000 else gaps


def _fewer(gaps: list[Span]) -> list[Span]:
    """Join the gaps that lie closest together, so that a ragged day takes few requests."""
    if len(gaps) <= _MOST_REQUESTS:
        return gaps
    widest = sorted(range(1, len(gaps)), key=lambda i: gaps[i - 1][1] - gaps[i][0])[: _MOST_REQUESTS - 1]
    firsts = [0, *sorted(widest)]
    return [(gaps[i][0], gaps[j - 1][1]) for i, j in zip(firsts, [*firsts[1:], len(gaps)], strict=True)]


def _request(settings: FdsnSettings, method: str, channel: str, **query: Any) -> bytes:
    """The body of an answer, which is empty if the service has no data."""
    try:
        client = Client(
            settings.service,
            user=os.environ.get(_USER) or None,
            password=os.environ.get(_PASSWORD) or None,
            user_agent=f"eruptcast/{__version__}",
            timeout=settings.timeout.total_seconds(),
            _discover_services=False,
        )
    except ValueError as error:
        raise UserError(f"site.fdsn.service: {error} Give a name such as EARTHSCOPE, or a URL") from None
    codes = dict(zip(("network", "station", "location", "channel"), channel.split("."), strict=True))
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(settings.retries + 1),
        wait=tenacity.wait_exponential(settings.backoff_s, max=120),
        reraise=True,
    )
    body = io.BytesIO()
    try:
        retrying(getattr(client, method), filename=body, **codes, **query)
    except FDSNNoDataException:
        return b""
    except _FAULTS as error:
        refused = getattr(error, "status_code", None) in (401, 403)
        remedy = f"Check {_USER} and {_PASSWORD}" if refused else "Check site.fdsn, or run again later to resume"
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"The FDSN service {settings.service} failed for {channel}: {cause}. {remedy}") from None
    return body.getvalue()


def _may_pass(error: BaseException) -> bool:
    status = getattr(error, "status_code", None) or 500
    passing = status == 429 or status >= 500
    return passing and isinstance(error, _FAULTS) and not isinstance(error, FDSNRedirectException)
