"""The records of several volcanoes: the user's own, or a simulated pool."""

import hashlib
import itertools
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.config.simulation import SimulationSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.record import Record, load_record
from eruptcast.data.sources.simulation import simulate_site
from eruptcast.errors import UserError
from eruptcast.studies.transfer.settings import WORLD, PoolSimulationSettings, TransferConfig

_MINUTE = timedelta(minutes=1)
# The stream that pulses before an eruption, and the period in minutes.
_FAMILIES = {"magmatic": ("hf", 40.0), "phreatic": ("mf", 70.0)}
_LONE_STREAMS = ("rsam", "hf", "mf")
_LONE_PERIODS = (25.0, 240.0)
_MOST_DRAWS = 100


@dataclass(frozen=True, eq=False)
class PoolSite:
    """A record that has both streams and eruptions, and the tags of the pools that it joins."""

    record: Record
    streams: pd.DataFrame
    catalogue: Catalogue
    tags: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The volcano's."""
        return self.record.name


@contextmanager
def at_site(name: str) -> Iterator[None]:
    """Say which site a refusal is about."""
    try:
        yield
    except (UserError, OSError) as error:
        raise UserError(f"transfer.sites.{name}: {error}") from None


def load_pool(config: TransferConfig) -> list[PoolSite]:
    """The listed sites in the order of their names, or the simulated pool if there are none."""
    if not config.transfer.sites:
        return simulate_pool(config.transfer.simulation, config.seed)
    sites = []
    for name, settings in sorted(config.transfer.sites.items()):
        own = {"site": settings.model_copy(update={"name": name}), "seed": config.seed + zlib.crc32(name.encode())}
        with at_site(name):
            record = load_record(config.model_copy(update=own))
            if record.streams is None or not record.catalogue:
                raise UserError(
                    "A site of the pool needs streams and at least one eruption. To forecast at a volcano that has "
                    "had none, leave it out here, and give it to `eruptcast predict` with the pooled model."
                )
        sites.append(PoolSite(record, record.streams, record.catalogue, settings.tags))
    for one, other in itertools.combinations(sites, 2):
        if 2 * one.catalogue.onsets.isin(other.catalogue.onsets).sum() > min(len(one.catalogue), len(other.catalogue)):
            raise UserError(
                f"{one.name} and {other.name} list the same eruptions, so withholding one would not withhold the "
                "volcano. Keep one station for each volcano, and check each site's `eruptions` and `source`."
            )
    return sites


def pool_record(sites: Sequence[PoolSite], config: TransferConfig) -> Record:
    """The pool's name and labels, for the run and its figures."""
    names = sorted(config.transfer.sites)
    identity = (names or config.transfer.simulation, config.transfer.pool)
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:6]
    usual = identity == (PoolSimulationSettings(), WORLD)
    name = ("pool" if names else "simulated-pool") + ("" if usual else f"-{digest}")
    credit = " ".join(dict.fromkeys(site.record.credit for site in sites if site.record.credit))
    simulated = any(site.record.simulated for site in sites)
    return Record(config.site.name or name, None, None, simulated, credit=credit or None)


def simulate_pool(settings: PoolSimulationSettings, seed: int) -> list[PoolSite]:
    """Sites that differ in length, gain, interval, gaps and number of eruptions. Their tags name their precursors."""
    rng = np.random.default_rng(seed)
    count, n_shared = settings.n_sites, round(settings.shared * settings.n_sites)
    sizes = rng.permutation(np.geomspace(1, 3, count))
    families = itertools.cycle(_FAMILIES)
    lone = zip(itertools.cycle(_LONE_STREAMS), np.geomspace(*_LONE_PERIODS, count - n_shared), strict=False)
    sites = []
    for number, size in enumerate(sizes / sizes.mean()):
        tag = next(families) if number < n_shared else "unshared"
        stream, period = _FAMILIES.get(tag) or next(lone)
        interval, length = (5 if number % 5 == 2 else 10) * _MINUTE, settings.mean_length * size
        simulation = SimulationSettings(
            start=SimulationSettings().start + timedelta(days=int(rng.integers(3650))),
            length=length,
            interval=interval,
            mean_repose=length / (settings.mean_eruptions * size + 0.3),
            repose_variation=0.6,
            precursor_strength=settings.precursor_strength,
            precursor_length=settings.precursor_length,
            precursor_stream=stream,
            precursor_period_rows=period * (_MINUTE / interval),
            gap_share=rng.uniform(0, 0.05),
        )
        streams, catalogue = _with_an_eruption(simulation, rng)
        streams[["rsam", "mf", "hf"]] *= 10 ** rng.uniform(-1, 2)
        record = Record(f"{tag}-{number + 1:02d}", streams, catalogue, simulated=True)
        sites.append(PoolSite(record, streams, catalogue, (tag,)))
    return sorted(sites, key=lambda site: site.name)


def _with_an_eruption(settings: SimulationSettings, rng: np.random.Generator) -> tuple[pd.DataFrame, Catalogue]:
    """A volcano joins a pool because it erupted while it was recorded, well after the record began."""
    for _ in range(_MOST_DRAWS):
        streams, catalogue = simulate_site(settings, int(rng.integers(2**31)))
        rows = streams.index.searchsorted(catalogue.onsets)
        late = rows[(rows > 0.6 * len(streams)) & (rows < 0.95 * len(streams))]
        reach = 2 * settings.precursor_length // settings.interval
        if any(streams.iloc[max(0, row - reach) : row, 0].notna().mean() > 0.95 for row in late):
            return streams, catalogue
    raise UserError("The simulated sites are too short to erupt. Lengthen transfer.simulation.mean_length.")
