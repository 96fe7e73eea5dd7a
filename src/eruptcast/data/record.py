"""A site's record, from whichever sources its settings name."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from eruptcast.config.core import Config
from eruptcast.config.simulation import SimulationSettings
from eruptcast.config.site import SiteSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import format_time, refuse_stray_times
from eruptcast.data.io.eruptions import listed_eruptions, read_eruptions
from eruptcast.data.io.tables import expand_paths, read_streams, select_columns
from eruptcast.errors import UserError

SIMULATED_MARKER = "SIMULATED.txt"
"""A file of this name marks the tables in its folder as simulated."""


@dataclass(frozen=True, eq=False)
class Record:
    name: str
    streams: pd.DataFrame | None
    catalogue: Catalogue | None
    simulated: bool = False
    recipe: dict[str, Any] | None = None
    """How waveforms became the streams."""
    credit: str | None = None
    """An attribution that must be shown wherever the record is."""


def load_record(config: Config) -> Record:
    """Read, fetch or simulate the site. The user's own files win over services."""
    site = config.site
    if is_simulation(site):
        streams, catalogue = _simulate(config)
    else:
        catalogue = load_catalogue(config)  # first, as its mistakes are quicker to find
        streams = _load_streams(config)
    recipe = None if streams is None else streams.attrs.get("recipe")
    folders = (path if path.is_dir() else path.parent for path in _own_files(site))
    marked = any((folder / SIMULATED_MARKER).is_file() for folder in folders)
    return Record(
        name=site_name(site, config.seed),
        streams=None if streams is None else trim_to_site(streams, site),
        catalogue=catalogue,
        simulated=marked or is_simulation(site),
        recipe=recipe,
        credit=None if catalogue is None else catalogue.credit,
    )


def load_catalogue(config: Config) -> Catalogue | None:
    """The site's eruptions before ``site.end``. Those before ``site.start`` stay, as history."""
    site = config.site
    if is_simulation(site):
        return _simulate(config)[1]
    if isinstance(site.eruptions, str) and not _is_time(site.eruptions):
        catalogue = read_eruptions(
            site.eruptions,
            site.timezone,
            source=site.source,
            majors_only=site.majors_only,
            day_first=site.day_first,
        )
    elif site.eruptions is not None:
        catalogue = listed_eruptions(_listed(site.eruptions), site.timezone, day_first=site.day_first)
    elif site.geysertimes:
        from eruptcast.data.sources.geysertimes import fetch_catalogue

        catalogue = fetch_catalogue(config)
    else:
        return None
    return catalogue.between(end=site.end)


def site_name(site: SiteSettings, seed: int) -> str:
    """``site.name``, or a readable name that stays as the record grows and differs between sites."""
    if site.name:
        return site.name
    if site.simulation is not None and is_simulation(site):
        settings = seeded(site.simulation, seed)
        usual = settings == SimulationSettings(seed=0)
        return "simulated-geyser" + ("" if usual else f"-{short_digest(settings.model_dump_json())}")
    if site.streams or site.waveforms:
        paths = [_resolve(path) for path in _listed(site.streams or site.waveforms)]
    else:
        paths = [] if site.fdsn else _own_files(site)
    if paths:
        stem = paths[0].name.partition(".")[0]
        telling = not re.fullmatch(r"streams?|eruptions?|data|rsam|archive|sds|\W*", stem, re.IGNORECASE)
        label, identity = stem if telling else paths[0].parent.name, sorted(map(str, paths))
    else:
        label = site.geysertimes.geyser if site.geysertimes else site.channel or "site"
        identity = [site.fdsn.service if site.fdsn else label if site.geysertimes else str(site.eruptions)]
    letters = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall(r"[a-z0-9]+", letters.lower()))[:40].strip("-")
    return f"{slug or 'site'}-{short_digest(repr([identity, site.channel, site.source]))}"


def stream_files(site: SiteSettings) -> list[Path]:
    return expand_paths(_listed(site.streams)) if site.streams else []


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6]


def is_simulation(site: SiteSettings) -> bool:
    own = site.streams or site.waveforms or site.fdsn or site.eruptions or site.geysertimes
    return site.simulation is not None and not own


def seeded(settings: SimulationSettings, seed: int) -> SimulationSettings:
    return settings if settings.seed is not None else settings.model_copy(update={"seed": seed})


def _simulate(config: Config) -> tuple[Any, Any]:
    from eruptcast.data.sources.simulation import simulate_site

    settings = seeded(config.site.simulation or SimulationSettings(), config.seed)
    streams, catalogue = simulate_site(settings, settings.seed or 0)
    return streams, catalogue.between(end=config.site.end)


def _load_streams(config: Config) -> pd.DataFrame | None:
    site = config.site
    if site.streams:
        return read_streams(site.streams, day_first=site.day_first, columns=site.columns)
    if site.waveforms or site.fdsn:
        from eruptcast.data.sources.waveforms import ingest_site

        return ingest_site(config)
    return None


def trim_to_site(streams: pd.DataFrame, site: SiteSettings) -> pd.DataFrame:
    times = streams.index
    first = None if site.start is None else times.searchsorted(site.start)
    last = None if site.end is None else times.searchsorted(site.end)
    kept = select_columns(streams.iloc[first:last], site.columns)
    if len(times) and not len(kept):
        raise UserError(
            f"site.start and site.end leave no rows of a record that runs from {format_time(times[0])} "
            f"to {format_time(times[-1])}"
        )
    refuse_stray_times(kept.index, ", ".join(_listed(site.streams)) or "The streams")
    return kept


def _listed(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [item for items in value.values() for item in _listed(items)]
    return [value] if isinstance(value, str) else list(value or ())


def _is_time(text: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d[\d TZ:.+-]*", text)) and not Path(text).exists()


def _resolve(path: str) -> Path:
    return Path(path).expanduser().resolve()


def _own_files(site: SiteSettings) -> list[Path]:
    catalogue = [site.eruptions] if isinstance(site.eruptions, str) and not _is_time(site.eruptions) else []
    return [_resolve(path) for path in _listed(site.streams) + catalogue]
