"""The name of a site that was given none."""

import hashlib
import re
import unicodedata
from pathlib import Path

from eruptcast.config.simulation import SimulationSettings
from eruptcast.config.site import SiteSettings
from eruptcast.data.sources.builtin import catalogue_file, flatten, is_simulation, seeded


def site_name(site: SiteSettings, seed: int) -> str:
    """``site.name``, or a readable name that stays as the record grows and differs between sites."""
    if site.name:
        return site.name
    if site.simulation is not None and is_simulation(site):
        settings = seeded(site.simulation, seed)
        usual = settings == SimulationSettings(seed=0)
        return "simulated-geyser" + ("" if usual else f"-{short_digest(settings.model_dump_json())}")
    files = site.streams or site.waveforms or (None if site.fdsn else site.events or catalogue_file(site))
    paths = [Path(name).expanduser().resolve() for name in flatten(files)]
    if paths:
        stem = paths[0].name.partition(".")[0]
        telling = not re.fullmatch(r"streams?|eruptions?|data|rsam|archive|sds|\W*", stem, re.IGNORECASE)
        telling = telling and (files != site.events or stem not in ("events", "quakes"))
        label, identity = stem if telling else paths[0].parent.name, sorted(map(str, paths))
    elif site.sources and not (site.fdsn or site.geysertimes):
        label, identity = min(site.sources), [repr(sorted(site.sources.items()))]
    else:
        label = site.geysertimes.geyser if site.geysertimes else site.channel or "site"
        identity = [site.fdsn.service if site.fdsn else label if site.geysertimes else str(site.eruptions)]
    letters = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall(r"[a-z0-9]+", letters.lower()))[:40].strip("-")
    return f"{slug or 'site'}-{short_digest(repr([identity, site.channel, site.source]))}"


def short_digest(text: str) -> str:
    """Six characters that tell one text from another."""
    return hashlib.sha256(text.encode()).hexdigest()[:6]
