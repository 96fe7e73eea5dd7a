"""A geyser's eruptions, from the GeyserTimes API. The history is fetched once, and then only its end."""

import contextlib
import hashlib
import json
import logging
import time
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
from filelock import FileLock

from eruptcast.config.waveforms import GeyserTimesSettings
from eruptcast.data.attribution import GEYSERTIMES_CREDIT as CREDIT
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.io.eruptions import geysertimes_catalogue
from eruptcast.data.sources import DataConfig
from eruptcast.data.sources.polling import Outage, is_polling, note, skipping_if_unwritable
from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.version import __version__
from eruptcast.words import counted, duration_words

Entry = dict[str, Any]

_DAY_S = 86_400
_PAUSE_S = 60  # The service's usage policy allows one request a minute.
_RECENT_S, _SEASON_S = 2 * _DAY_S, 90 * _DAY_S  # The season is fetched daily, for late entries and corrections.
_HISTORY_LIFE_S = 30 * _DAY_S
_FRESH_S = 3600
_UNUSED = ("entrant", "entrantID", "observer", "comment")
_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Copy:
    """The entries in hand, in order, and when each reach of them was last fetched, in Unix seconds."""

    entries: list[Entry] = field(default_factory=list)
    fetched: float = 0.0
    season_fetched: float = 0.0
    history_fetched: float = 0.0
    outage: Outage = field(default_factory=Outage)

    @property
    def asked(self) -> float:
        return max(self.fetched, self.outage.time)


_COPIES: dict[Path, _Copy] = {}  # Keeps to the policy even when the cache is cleared or full.


def fetch_catalogue(config: DataConfig) -> Catalogue:
    """The eruptions of ``site.geysertimes`` up to ``site.end``, or now.

    The processes that share a cache make one request a minute between them. If it fails, the last good copy is
    used with a note: always when polling, and otherwise if the copy reaches to within an hour of the end.
    """
    site, settings = config.site, config.site.geysertimes
    if settings is None:
        raise UserError("Name the geyser with site.geysertimes.geyser")
    since = settings.since
    if site.start is not None and site.start < since:
        since = datetime(site.start.year, 1, 1, tzinfo=UTC)
    name = hashlib.sha256(f"{settings.service} {settings.geyser} {since}".encode()).hexdigest()[:16]
    path = config.cache.root / "geysertimes" / f"{name}.json"
    with contextlib.ExitStack() as stack:
        with skipping_if_unwritable():
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        copy = _kept(path)
        if abs(time.time() - copy.asked) >= _PAUSE_S and not (is_polling() and copy.outage.is_resting()):
            copy = _COPIES[path] = _updated(copy, settings, since.timestamp(), site.source)
            with skipping_if_unwritable(), replacing(path) as temporary:
                temporary.write_text(json.dumps(asdict(copy)))
    end = min(time.time(), site.end.timestamp()) if site.end else time.time()
    if copy.outage.failures:
        problem = f"GeyserTimes at {settings.service} gave no catalogue for {settings.geyser}: {copy.outage.error}."
        if not copy.entries or (not is_polling() and end - copy.fetched > _FRESH_S):
            raise UserError(
                f"{problem} Check site.geysertimes and try again in a minute, or give a file as site.eruptions"
            )
        age = duration_words(timedelta(seconds=time.time() - copy.fetched))
        note(f"{problem} Using the one fetched {age} ago, which lacks any eruption since.")
    if not is_polling():
        _LOG.info(CREDIT)
    entries = [entry for entry in copy.entries if _time(entry) < end]
    catalogue = geysertimes_catalogue(entries, source=site.source, majors_only=site.majors_only)
    return replace(catalogue, credit=CREDIT)


def _kept(path: Path) -> _Copy:
    copy = _COPIES.get(path, _Copy())
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        stored = json.loads(path.read_text())
        copy = max(copy, _Copy(**stored | {"outage": Outage(**stored["outage"])}), key=lambda one: one.asked)
    return copy


def _updated(copy: _Copy, settings: GeyserTimesSettings, since: float, source: str | None) -> _Copy:
    """The copy with its end fetched again, or else with the failure noted.

    A request reaches back to an entry in hand, so a true answer is never empty. After a failure it reaches
    back to several, in case that one was deleted.
    """
    now = time.time()
    history = not copy.entries or now - copy.history_fetched > _HISTORY_LIFE_S
    season = history or now - copy.season_fetched > _DAY_S
    start = since
    if not history:
        anchor = copy.entries[-5 if copy.outage.failures else -1 :][0]
        start = max(since, min(copy.fetched - (_SEASON_S if season else _RECENT_S), _time(anchor)))
    earlier = [entry for entry in copy.entries if _time(entry) < int(start)]
    try:
        answer = [entry for entry in _ask(settings, int(start), int(now)) if _time(entry) >= int(start)]
        held = len(copy.entries) - len(earlier)
        if not answer or len(answer) < held / 2:
            known = f", for a period that had {held}" if held else ""
            raise UserError(f"the answer has {counted(len(answer), 'entry', 'entries')}{known}")
        geysertimes_catalogue(earlier[-1:] + answer, source=source)  # Refuses what cannot be read.
    except (requests.RequestException, UserError) as error:
        return replace(copy, outage=copy.outage.extended(error))
    entries = earlier + sorted(answer, key=_time)
    return _Copy(entries, now, now if season else copy.season_fetched, now if history else copy.history_fetched)


def _ask(settings: GeyserTimesSettings, start: int, end: int) -> list[Entry]:
    url = f"{settings.service.rstrip('/')}/api/v5/entries/{start}/{end}/{quote(settings.geyser, safe='')}"
    timeout_s = 20 if is_polling() and end - start < 2 * _SEASON_S else 120
    response = requests.get(url, timeout=timeout_s, headers={"User-Agent": f"eruptcast/{__version__}"})
    if not response.ok:
        raise requests.HTTPError(f"status {response.status_code}", response=response)
    with contextlib.suppress(ValueError, TypeError, KeyError):
        body = response.json()
        if body["status"] == "success":
            entries = sorted(body["entries"], key=_time)
            return [{key: value for key, value in entry.items() if key not in _UNUSED} for entry in entries]
    raise UserError(f"the answer was {response.text[:100]!r}")


def _time(entry: Entry) -> int:
    return int(entry["time"])
