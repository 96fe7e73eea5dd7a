"""A geyser's eruptions, from the GeyserTimes API."""

import hashlib
import json
import logging
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
from filelock import FileLock

from eruptcast.config.core import Config
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.io.eruptions import geysertimes_catalogue
from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.version import __version__

CREDIT = (
    "Contains information from GeyserTimes (https://geysertimes.org), "
    "which is made available under the Open Database License (ODbL)."
)
_PAUSE_S = 60  # The service's usage policy allows one request a minute.
_LOG = logging.getLogger(__name__)
_ANSWERS: dict[Path, dict[str, Any]] = {}  # Keeps to the policy even when the cache is cleared.


def fetch_catalogue(config: Config) -> Catalogue:
    """The eruptions of ``site.geysertimes`` up to now.

    For a minute after a request, every process that shares the cache gets the same answer, or the same error.
    """
    site, settings = config.site, config.site.geysertimes
    if settings is None:
        raise UserError("Name the geyser with site.geysertimes.geyser")
    since = settings.since
    if site.start is not None and site.start < since:
        since = datetime(site.start.year, 1, 1, tzinfo=UTC)
    head = f"{settings.service.rstrip('/')}/api/v5/entries/{since.timestamp():.0f}"
    geyser = quote(settings.geyser, safe="")
    path = config.cache.root / "geysertimes" / hashlib.sha256(f"{head}/{geyser}".encode()).hexdigest()[:16]
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        answer = _recent(path)
        if answer is None:
            answer = _ANSWERS[path] = _ask(f"{head}/{time.time():.0f}/{geyser}") | {"time": time.time()}
            with replacing(path) as temporary:
                temporary.write_text(json.dumps(answer))
    if "error" in answer:
        raise UserError(
            f"GeyserTimes at {settings.service} gave no catalogue for {settings.geyser}: {answer['error']}. "
            "Check site.geysertimes and try again in a minute, or give a file as site.eruptions"
        )
    _LOG.info(CREDIT)
    return geysertimes_catalogue(answer["entries"], source=site.source, majors_only=site.majors_only)


def _recent(path: Path) -> dict[str, Any] | None:
    try:
        stored = json.loads(path.read_text())
    except (OSError, ValueError):
        stored = None
    answers = (answer for answer in (stored, _ANSWERS.get(path)) if answer)
    return next((answer for answer in answers if abs(time.time() - answer["time"]) < _PAUSE_S), None)


def _ask(url: str) -> dict[str, Any]:
    try:
        response = requests.get(url, timeout=120, headers={"User-Agent": f"eruptcast/{__version__}"})
        response.raise_for_status()
        body = response.json()
    except requests.RequestException as error:
        return {"error": str(error)}
    match body:
        case {"status": "success", "entries": list(entries)}:
            return {"entries": entries}
    return {"error": f"the answer was {response.text[:200]!r}"}
