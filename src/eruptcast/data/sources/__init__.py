"""Where records come from. A source is any object with the one method of `Source`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol

import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.cluster import ClusterSettings
from eruptcast.config.site import SiteConditions, SiteSettings
from eruptcast.config.waveforms import IngestSettings
from eruptcast.data.io.eruptions import Eruptions
from eruptcast.data.io.options import Reading


class Grid(Protocol):
    """The one time scale that reading depends on."""

    @property
    def interval(self) -> timedelta | None: ...


class DataConfig(Protocol):
    """The settings that a record is read with. Every command's config has them."""

    @property
    def site(self) -> SiteSettings: ...
    @property
    def scales(self) -> Grid: ...
    @property
    def ingest(self) -> IngestSettings: ...
    @property
    def cache(self) -> CacheSettings: ...
    @property
    def cluster(self) -> ClusterSettings: ...
    @property
    def seed(self) -> int: ...
    @property
    def n_jobs(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Request:
    """What a source is asked for. It may give more: the record is trimmed afterwards."""

    config: DataConfig
    since: datetime | None = None
    """Streams before this time are not needed."""
    lenient: bool = False
    """Whether to set a damaged row aside, where it would be refused."""
    streams: pd.DataFrame | None = None
    """The streams that earlier sources gave."""

    @property
    def site(self) -> SiteSettings:
        return self.config.site


@dataclass(frozen=True, eq=False)
class Supply:
    """What a source gives: streams, eruptions or both, in any form that `Forecaster.fit` takes."""

    streams: pd.DataFrame | None = None
    eruptions: Eruptions | None = None
    simulated: bool = False
    credit: str | None = None
    """An attribution that must be shown wherever the record is."""
    readings: Sequence[Reading] = ()
    """How its files were read."""
    conditions: SiteConditions | None = None
    """What it settled that must hold for later input too."""


class Source(Protocol):
    """Anything that gives a site's streams or eruptions.

    One of your own is a class with this method, named as ``site.sources.NAME._target_=module.Class``. The other keys
    under ``NAME`` are its arguments.
    """

    def read(self, request: Request) -> Supply: ...
