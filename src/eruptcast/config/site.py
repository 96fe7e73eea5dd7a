"""Where a site's record comes from."""

from eruptcast.config.base import Duration, Moment, Settings
from eruptcast.config.simulation import SimulationSettings
from eruptcast.config.waveforms import FdsnSettings, GeyserTimesSettings


class SiteConditions(Settings):
    """What holds at a site wherever its data comes from. A model keeps these, and applies them to later input."""

    timezone: str | None = None
    """The zone of catalogue times that carry none."""
    streams_timezone: str | None = None
    """The zone of stream times that carry none. They are UTC only where nothing about the site is local."""
    keep_junk: bool = False
    delay: Duration | None = None
    """How long after its end a row of the streams becomes known."""
    catalogue_delay: Duration | None = None
    """How long after an onset, or an eruption's end, the catalogue lists it."""
    longest_repose: Duration | None = None
    """A longer repose means that onsets were missed."""


class SiteSettings(SiteConditions):
    """A site's name, and the files or services that hold its record."""

    name: str | None = None
    """Names the experiment and the registered model."""
    tags: tuple[str, ...] = ()
    """The pools that the site belongs to in a transfer study."""
    start: Moment | None = None
    end: Moment | None = None

    streams: str | tuple[str, ...] | dict[str, str | tuple[str, ...]] | None = None
    """A table or glob, several of them, or a mapping from station to tables."""
    columns: tuple[str, ...] | None = None
    """The streams to use. All of them by default."""
    day_first: bool | None = None
    """The order of day and month, for a file that does not settle it."""

    eruptions: str | tuple[str, ...] | None = None
    """A catalogue file, or a list of onset times."""
    source: str | None = None
    """The geyser or volcano to take from a catalogue that lists several."""
    majors_only: bool = False
    geysertimes: GeyserTimesSettings | None = None

    waveforms: str | None = None
    """A file, glob or SDS root."""
    inventory: str | None = None
    """StationXML."""
    channel: str | None = None
    """NET.STA.LOC.CHA, with wildcards."""
    fdsn: FdsnSettings | None = None

    simulation: SimulationSettings | None = None
