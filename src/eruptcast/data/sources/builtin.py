"""The sources that a site's keys name. Those that need ObsPy, SciPy or the network import them late."""

import pkgutil
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from eruptcast.config.simulation import SimulationSettings
from eruptcast.config.site import SiteSettings
from eruptcast.data.io.eruptions import load_eruptions, sheet_catalogue
from eruptcast.data.io.options import ReadOptions
from eruptcast.data.io.sheets import frame_sheet
from eruptcast.data.io.tables import load_streams
from eruptcast.data.sources import Request, Source, Supply
from eruptcast.data.sources.events import Events
from eruptcast.errors import UserError

SIMULATED_MARKER = "SIMULATED.txt"
"""A file of this name marks the tables in its folder as simulated."""


class Tables:
    """The files of ``site.streams``."""

    def read(self, request: Request) -> Supply:
        site = request.site
        options = ReadOptions.of(site, "streams", request.lenient)
        streams, readings = load_streams(site.streams or (), options, site.columns, request.since)
        return Supply(streams, simulated=_is_marked(site.streams), readings=readings)


class CatalogueFile:
    """The file of ``site.eruptions``."""

    def read(self, request: Request) -> Supply:
        site = request.site
        options = ReadOptions.of(site, "eruptions", request.lenient)
        catalogue, reading = load_eruptions(str(site.eruptions), options, site.source, site.majors_only)
        return Supply(eruptions=catalogue, simulated=_is_marked(site.eruptions), readings=[reading])


class ListedOnsets:
    """The times that ``site.eruptions`` lists."""

    def read(self, request: Request) -> Supply:
        site = request.site
        frame = pd.DataFrame({"onset": flatten(site.eruptions)}, dtype="str")
        options = ReadOptions("eruptions", site.timezone, site.day_first)
        return Supply(eruptions=sheet_catalogue(frame_sheet(frame, "site.eruptions", options))[0])


class Waveforms:
    """Amplitudes from the files of ``site.waveforms``, or from the service of ``site.fdsn``."""

    def read(self, request: Request) -> Supply:
        from eruptcast.data.sources.waveforms import ingest_site

        return Supply(ingest_site(request.config))


class GeyserTimes:
    """The eruptions of ``site.geysertimes``."""

    def read(self, request: Request) -> Supply:
        from eruptcast.data.sources.geysertimes import fetch_catalogue

        return Supply(eruptions=fetch_catalogue(request.config))


class Simulation:
    """The simulated geyser of ``site.simulation``."""

    def read(self, request: Request) -> Supply:
        from eruptcast.data.sources.simulation import simulate_site

        settings = seeded(request.site.simulation or SimulationSettings(), request.config.seed)
        return Supply(*simulate_site(settings, settings.seed or 0), simulated=True)


def site_sources(site: SiteSettings, only: str | None = None) -> list[Source]:
    """The sources that may give a site's ``streams`` or ``eruptions``, or either. Files win over services."""
    if is_simulation(site):
        return [Simulation()]
    sources: list[Source] = []
    if only != "streams" and site.eruptions is not None:  # first, as a catalogue's mistakes are quicker to find
        sources.append(CatalogueFile() if catalogue_file(site) else ListedOnsets())
    elif only != "streams" and site.geysertimes:
        sources.append(GeyserTimes())
    if only != "eruptions" and (site.streams or site.waveforms or site.fdsn):
        sources.append(Tables() if site.streams else Waveforms())
    sources += [_own_source(name, settings) for name, settings in (site.sources or {}).items()]
    if only != "eruptions" and site.events:  # last, to be counted on the others' grid
        sources.append(Events())
    return sources


def is_simulation(site: SiteSettings) -> bool:
    """Whether the site is the simulated geyser, as it is when no data is named."""
    own = (site.streams, site.waveforms, site.fdsn, site.eruptions, site.geysertimes, site.events, site.sources)
    return site.simulation is not None and not any(own)


def seeded(settings: SimulationSettings, seed: int) -> SimulationSettings:
    """A simulation's settings, with the run's seed unless they have their own."""
    return settings if settings.seed is not None else settings.model_copy(update={"seed": seed})


def catalogue_file(site: SiteSettings) -> str | None:
    """``site.eruptions``, if it names a file and not an onset."""
    named = site.eruptions
    if not isinstance(named, str):
        return None
    is_time = re.fullmatch(r"\d{4}-\d\d-\d\d[\d TZ:.+-]*", named) and not Path(named).exists()
    return None if is_time else named


def flatten(names: Any) -> list[str]:
    """The names in a key that takes one, a list, or a mapping of lists."""
    if isinstance(names, Mapping):
        return [name for group in names.values() for name in flatten(group)]
    return [names] if isinstance(names, str) else list(names or ())


def _is_marked(names: Any) -> bool:
    paths = (Path(name).expanduser().resolve() for name in flatten(names))
    return any(((path if path.is_dir() else path.parent) / SIMULATED_MARKER).is_file() for path in paths)


def _own_source(name: str, settings: Mapping[str, Any]) -> Source:
    arguments = dict(settings)
    key, target = f"site.sources.{name}", str(arguments.pop("_target_", ""))
    try:
        kind = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"{key}._target_={target} cannot be imported ({error}); give module.Class, and install the module or "
            "add its folder to PYTHONPATH"
        ) from None
    if not isinstance(kind, type) or not callable(getattr(kind, "read", None)):
        raise UserError(f"{key}._target_={target} is not a class with a method read(request)")
    try:
        return kind(**arguments)
    except TypeError as error:
        raise UserError(f"{key}: {error}") from None
