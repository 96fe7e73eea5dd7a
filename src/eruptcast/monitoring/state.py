"""What a monitor carries from one pass to the next. It is stored with the forecasts, in the same transaction."""

from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel

from eruptcast.monitoring.catalogue import KnownCatalogue
from eruptcast.monitoring.chart import Trace
from eruptcast.monitoring.events import Watch
from eruptcast.monitoring.liveness import Liveness
from eruptcast.monitoring.rows import Row


class Latest(BaseModel):
    """The champion's last forecast, with all that is shown beside it."""

    row: Row
    model: str
    """The `Deployed.key` of the version that issued it."""
    basis: str
    """A digest of the eruptions that it knew of."""
    drivers: list[dict[str, Any]] | None = None


class Feed(BaseModel):
    """The streams, as they were last read."""

    end: datetime
    stale_after: timedelta
    simulated: bool = False
    traces: list[Trace] = []
    set_aside: list[str] = []


class TrackRecord(BaseModel):
    """One version's live skill and drift, and when each was last worked out."""

    skill: dict[str, float] = {}
    drift: dict[str, float] = {}
    n_rows: int = 0
    next_row: int = 0
    """The size of the log at which the skill is due again."""
    next_drift: datetime | None = None


class State(BaseModel):
    """All of it. Each field is one key of the log's `state` table."""

    name: str | None = None
    watch: Watch = Watch()
    latest: Latest | None = None
    outdated: bool = False
    """Whether the catalogue has changed under the latest forecast, and no other could be issued."""
    feed: Feed | None = None
    catalogue: KnownCatalogue = KnownCatalogue()
    liveness: Liveness = Liveness()
    track_records: dict[str, TrackRecord] = {}
    """By `Deployed.key`."""
    announced: list[str] = []
    """The standing faults that a message has named."""
    service_down_since: datetime | None = None
    unwritable: bool = False
    """Whether a message has said that the folder cannot be written."""
    inputs: str | None = None
    """A digest of the files, keys and versions that were last read. While it holds, a pass is idle..."""
    idle_until: datetime | None = None
    """...until this time."""
    set_aside: list[str] = []
    """What the last pass that was not idle had to leave undone."""
