"""The requests of the FDSN station and dataselect protocols."""

import contextlib
import json
import os
import re
import struct
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import obspy
import requests
import tenacity
from obspy.clients.fdsn.header import URL_DEFAULT_SUBPATH, URL_MAPPING_SUBPATHS, URL_MAPPINGS

from eruptcast.config.waveforms import FdsnSettings
from eruptcast.data.sources.polling import Outage, asked_wait_s, is_polling, skipping_if_unwritable
from eruptcast.data.sources.waveforms.segments import Span
from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.version import __version__

Answer = TypeVar("Answer")

USER, PASSWORD = "ERUPTCAST_FDSN_USER", "ERUPTCAST_FDSN_PASSWORD"
_FORBID_POLLING = ("earthscope.org", "iris.edu")
_WITHOUT_ACCOUNTS = ("geonet.org.nz",)
_POLLING_TIMEOUT_S = 20
_RECORD_START = re.compile(rb"[0-9 \0]{6}[DRQM][ \0]")


class ServiceError(UserError):
    """A service gave no usable answer."""


class CutShortError(ServiceError):
    """An answer that ended in something other than miniSEED. ``records`` is its sound beginning."""

    records = b""


def base_url(service: str) -> str:
    """Where a data centre's name or URL leads."""
    url = URL_MAPPINGS.get(service.upper(), service).rstrip("/")
    if not re.fullmatch(r"https?://[^/?#\s]+(/[^?#\s]*)?", url):
        raise UserError(f"site.fdsn.service={service} is not known. Give a name such as EARTHSCOPE, or a URL")
    return f"{url}/{URL_MAPPING_SUBPATHS.get(service.upper(), URL_DEFAULT_SUBPATH).strip('/')}"


def forbids_polling(service: str) -> bool:
    """Whether a service's terms forbid asking it again and again for the newest data."""
    return _is_at(service, _FORBID_POLLING)


def _is_at(service: str, domains: tuple[str, ...]) -> bool:
    return f".{urlsplit(base_url(service)).hostname}".endswith(tuple(f".{domain}" for domain in domains))


class Client:
    """One endpoint of a service. It retries passing faults, or backs off between passes if the caller is polling.

    ``store`` is the file in which an outage is remembered, so that separate runs back off too.
    """

    def __init__(self, settings: FdsnSettings, store: Path) -> None:
        self._settings, self._store, self._polling = settings, store, is_polling()
        self._url, self._outage = base_url(settings.service), Outage()
        self._signs_in = bool(os.environ.get(USER)) and not _is_at(settings.service, _WITHOUT_ACCOUNTS)
        if self._polling:
            with contextlib.suppress(OSError, ValueError, TypeError):
                self._outage = Outage(**json.loads(store.read_text()))

    def stations(self, pattern: str, parse: Callable[[bytes], Answer]) -> Answer:
        """What ``parse`` makes of the StationXML of the channels that match. No match is an empty text."""
        return self._retrying(lambda: parse(self._get("station", pattern, level="channel").content), pattern)

    def waveforms(self, channel: str, span: Span) -> bytes:
        """The miniSEED records that touch a span, which may be none."""

        def ask() -> bytes:
            body = self._get("dataselect", channel, **_times(span)).content
            ends = _record_ends(body)
            if ends[-1] == len(body):
                return body
            error = CutShortError(f"{self._settings.service} sent unreadable miniSEED for {_date(span)}")
            error.records = body[: ends[max(len(ends) - 2, 0)]]  # The last record may be part error text.
            raise error

        return self._retrying(ask, channel)

    def has_waveforms(self, channel: str, span: Span) -> bool:
        """Whether a span of any length may hold data. The data itself is not downloaded."""

        def ask() -> bool:
            try:
                with self._get("dataselect", channel, **_times(span)) as response:
                    return any(response.iter_content(128))
            except requests.HTTPError as error:
                if _status(error) in (400, 413):  # too long for this service
                    return True
                raise

        return self._retrying(ask, channel)

    def _retrying(self, ask: Callable[[], Answer], channel: str) -> Answer:
        outage = self._outage
        if outage.is_resting():
            raise ServiceError(outage.error)
        doubling = tenacity.wait_exponential(self._settings.backoff_s, max=120)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(1 if self._polling else self._settings.retries + 1),
            wait=lambda state: max(doubling(state), asked_wait_s(state.outcome.exception() if state.outcome else None)),
            reraise=True,
        )
        try:
            try:
                answer = retrying(ask)
            except requests.RequestException as error:
                refused = _status(error) in (401, 403)
                remedy = f"Check {USER} and {PASSWORD}" if refused else "Check site.fdsn, or run again later to resume"
                cause = f"status {_status(error)}" if _status(error) else " ".join(str(error).split())[:300]
                service = self._settings.service
                raise ServiceError(f"The FDSN service {service} failed for {channel}: {cause}. {remedy}") from error
        except ServiceError as error:
            self._remember(outage.extended(error))
            raise
        self._remember(Outage())
        return answer

    def _remember(self, outage: Outage) -> None:
        if self._polling and outage != self._outage:
            self._outage = outage
            with skipping_if_unwritable(), replacing(self._store) as temporary:
                temporary.write_text(json.dumps(asdict(outage)))

    def _get(self, endpoint: str, channel: str, **query: Any) -> requests.Response:
        signs_in = self._signs_in and endpoint == "dataselect"
        network, station, location, code = channel.split(".")
        timeout_s = self._settings.timeout.total_seconds()
        response = requests.get(
            f"{self._url}/{endpoint}/1/{'queryauth' if signs_in else 'query'}",
            {"network": network, "station": station, "location": location or "--", "channel": code, **query},
            auth=requests.auth.HTTPDigestAuth(os.environ[USER], os.environ.get(PASSWORD, "")) if signs_in else None,
            allow_redirects=not signs_in,  # Credentials are for the service that the user named.
            headers={"User-Agent": f"eruptcast/{__version__}"},
            timeout=min(timeout_s, _POLLING_TIMEOUT_S) if self._polling else timeout_s,
            stream=True,
        )
        if response.status_code in (200, 204):
            return response
        response.close()
        if signs_in and not response.history and response.status_code in (400, 404, 405, 501):
            self._signs_in = False  # The service has no accounts.
            return self._get(endpoint, channel, **query)
        raise requests.HTTPError(response=response)


def _times(span: Span) -> dict[str, str]:
    start, end = (obspy.UTCDateTime(ns=moment).strftime("%Y-%m-%dT%H:%M:%S.%f") for moment in span)
    return {"starttime": start, "endtime": end}


def _date(span: Span) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(span[1] // 10**9 - 1))


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _may_pass(error: BaseException) -> bool:
    status = _status(error) or 500
    return (status == 429 or status >= 500) and isinstance(error, requests.RequestException | ServiceError)


def _record_ends(body: bytes) -> list[int]:
    """0, and the end of each whole miniSEED record at the start of some bytes, by the length in its blockette 1000."""
    ends = [0]
    with contextlib.suppress(struct.error):
        while _RECORD_START.match(body, start := ends[-1]):
            year, day = struct.unpack_from(">HH", body, start + 20)
            order = ">" if 1900 <= year <= 2200 and day <= 366 else "<"
            kind, offset, (following,) = 0, 0, struct.unpack_from(f"{order}H", body, start + 46)
            while kind != 1000 and following > offset:
                offset = following
                kind, following, power = struct.unpack_from(f"{order}HH2xB", body, start + offset)
            if kind != 1000 or power < 7 or start + 2**power > len(body):
                break
            ends.append(start + 2**power)
    return ends
