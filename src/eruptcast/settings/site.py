"""Where a site's record comes from."""

from eruptcast.settings.base import Moment, Settings
from eruptcast.settings.simulation import SimulationSettings
from eruptcast.settings.waveforms import FdsnSettings, GeyserTimesSettings


class SiteSettings(Settings):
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
    keep_junk: bool = False

    eruptions: str | tuple[str, ...] | None = None
    """A catalogue file, or a list of onset times."""
    timezone: str | None = None
    """The zone of catalogue times that carry none."""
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
