"""Write the duty officer's page, status.json beside it, and the overview of the sites around it."""

import json
import math
import secrets
import time
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from filelock import FileLock

from eruptcast.config.base import parse_duration
from eruptcast.files import replacing
from eruptcast.forecasting.table import ERUPTING
from eruptcast.monitoring import chart
from eruptcast.monitoring.forecast_log import ForecastLog
from eruptcast.monitoring.rows import CHAMPION, iso, percent, utc_words, why_not_ok
from eruptcast.monitoring.status import ALERT, NO_ALERT, NO_FORECAST, STATUS_FORMAT, Standing, build_status
from eruptcast.secrets import mask_secrets
from eruptcast.templating import html_environment
from eruptcast.words import counted, duration_words

OVERVIEW = "overview.html"
_GENERATOR = '<meta name="generator" content="eruptcast">'
_ORDER = (ALERT, ERUPTING, NO_FORECAST, NO_ALERT)


def write_status(folder: Path, standing: Standing, log: ForecastLog) -> None:
    """Replace status.json and status.html, each whole or not at all."""
    status = mask_secrets(build_status(standing, log))
    status["clock_offset_s"] = round(standing.now.timestamp() - time.time()) if standing.replay else 0
    _write(folder / "status.json", json.dumps(status, indent=1, allow_nan=False))
    _write(folder / "status.html", _render("status.html", status=status, chart=_charts(standing, log)))


def write_overview(parent: Path) -> Path | None:
    """List the monitors whose folders lie in ``parent``, if there are several. Nobody else's file is replaced."""
    folders, page = [path.parent for path in parent.glob("*/status.json")], parent / OVERVIEW
    folders = [folder for folder in folders if (folder / "forecasts.db").exists()]
    if len(folders) < 2 and not page.exists():
        return None
    with FileLock(parent / ".overview.lock", timeout=10):
        if page.exists() and _GENERATOR.encode() not in page.read_bytes():
            return None
        sites = [site for site in map(_listed_site, folders) if site]
        sites.sort(key=lambda site: (not site["alert_since"], _ORDER.index(site["state"]), site["site"]))
        _write(page, _render(OVERVIEW, sites=sites))
    return page


def driver_words(driver: dict[str, Any]) -> str:
    """How much a driver counts for, without its unit's jargon."""
    effect, unit = driver["effect"], driver["unit"]
    if unit == "log odds":
        return f"{'raises' if effect > 0 else 'lowers'} the odds by a factor of {math.exp(min(abs(effect), 14)):,.1f}"
    if unit == "probability":
        return f"{'raises' if effect > 0 else 'lowers'} the chance by {100 * abs(effect):.1f} points"
    if unit == "share of votes":
        return f"turns {abs(effect):.0%} of the votes {'towards' if effect > 0 else 'away from'} an eruption"
    if unit == "training ranges beyond":
        return f"is {'above' if effect > 0 else 'below'} anything in training"
    return f"{'raises' if effect > 0 else 'lowers'} the chance ({effect:+.2g} {unit})"


def _listed_site(folder: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, TypeError, KeyError):
        status = json.loads((folder / "status.json").read_text(encoding="utf-8"))
        if status["format"] == STATUS_FORMAT:
            return dict(status, link=f"./{quote(folder.name)}/status.html")
    return None


def _charts(standing: Standing, log: ForecastLog) -> dict[str, Any] | None:
    feed, latest, step = standing.state.feed, standing.state.latest, standing.roles[CHAMPION].step
    if not feed or not latest:
        return None
    end = min(standing.now.to_pydatetime() + step, feed.end + chart.STEPS_SHOWN // 4 * step)
    axis = chart.Axis(end - chart.STEPS_SHOWN * step, end)
    rows, catalogue = log.rows_since(CHAMPION, axis.start), standing.state.catalogue.catalogue
    ticks: list[datetime] = [axis.start, axis.start + (axis.end - axis.start) / 2, axis.end]
    return {
        "forecast": chart.forecast_panel(rows, latest.row, axis, step),
        "regimes": chart.regime_bands(rows, axis, step),
        "streams": [chart.stream_panel(trace, axis, feed.end) for trace in feed.traces],
        "onsets": [axis.x(onset) for onset in catalogue.between(axis.start, axis.end).onsets] if catalogue else [],
        "ticks": [iso(tick) for tick in ticks],
    }


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values, nonce=secrets.token_hex(8))


def _write(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = html_environment("eruptcast.monitoring")
    for words in (percent, utc_words, why_not_ok, driver_words, counted):
        environment.filters[words.__name__] = words
    environment.filters["horizon_words"] = lambda text: duration_words(parse_duration(text))
    return environment
