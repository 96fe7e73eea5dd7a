"""Where a site's record comes from."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from eruptcast.config.base import Duration, Moment, Settings
from eruptcast.config.simulation import SimulationSettings
from eruptcast.config.waveforms import FdsnSettings, GeyserTimesSettings

Names = str | tuple[str, ...]
_OneOrMore = Annotated[tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]


class SiteConditions(Settings):
    """What holds at a site wherever its data comes from. A model keeps these, and applies them to later input."""

    timezone: str | None = None
    """The zone of catalogue times that carry none."""
    streams_timezone: str | None = None
    """The zone of stream times that carry none. They are UTC only where nothing about the site is local."""
    events_timezone: str | None = None
    """The same for the times of `site.events`."""
    local_times: bool = False
    """Whether any of the site's tables is in a zone other than UTC. It is found from the record."""
    events_interval: Duration | None = None
    """Events are counted per this long. By default `scales.interval`, or else the streams' own interval."""
    keep_junk: bool = False
    delay: Duration | None = None
    """How long after its end a row of the streams becomes known."""
    catalogue_delay: Duration | None = None
    """How long after an onset, or an eruption's end, the catalogue lists it."""
    longest_repose: Duration | None = None
    """A longer repose means that onsets were missed."""

    def filled_from(self, earlier: "SiteConditions") -> Self:
        """These settings, with each condition that they leave unset taken from ``earlier``, such as a model's."""
        names = SiteConditions.model_fields
        return self.model_copy(update={name: getattr(self, name) or getattr(earlier, name) for name in names})


class SiteSettings(SiteConditions):
    """A site's name, and the files or services that hold its record."""

    name: str | None = None
    """Names the experiment and the registered model."""
    tags: tuple[str, ...] = ()
    """The pools that the site belongs to in a transfer study."""
    start: Moment | None = None
    end: Moment | None = None

    streams: Names | dict[str, Names] | None = None
    """A table or glob, several of them, or a mapping from station to tables."""
    columns: _OneOrMore | None = None
    """The streams to use. All of them by default."""
    day_first: bool | None = None
    """The order of day and month, for a file that does not settle it."""
    streams_time_column: Names | None = None
    """The column of times, or the columns that make them up, where they are not recognised."""
    streams_time_format: str | None = None
    """A `strptime` pattern, or `unix`, `unix_ms`, `unix_us`, `unix_ns`, `excel` or `mjd`."""
    streams_sheet: str | None = None
    streams_encoding: str = "utf-8"
    streams_rows: dict[str, Names] | None = None
    """The rows to keep: for each column named, its values, or a limit such as `>=2`."""

    eruptions: Names | None = None
    """A catalogue file, or a list of onset times."""
    eruptions_time_column: Names | None = None
    eruptions_end_column: Names | None = None
    eruptions_time_format: str | None = None
    eruptions_sheet: str | None = None
    eruptions_encoding: str = "utf-8"
    eruptions_rows: dict[str, Names] | None = None
    source: str | None = None
    """The geyser or volcano to take from a catalogue that lists several."""
    majors_only: bool = False
    unobserved: str | None = None
    """A table of `start` and `end`, in the catalogue's zone: periods in which an onset would have been missed."""
    geysertimes: GeyserTimesSettings | None = None

    events: Names | None = None
    """A catalogue of earthquakes, as tables or QuakeML, which becomes streams of count and size."""
    events_time_column: Names | None = None
    events_time_format: str | None = None
    events_sheet: str | None = None
    events_encoding: str = "utf-8"
    events_rows: dict[str, Names] | None = None

    waveforms: str | None = None
    """A file, glob or SDS root."""
    inventory: str | None = None
    """StationXML."""
    channel: str | None = None
    """NET.STA.LOC.CHA, with wildcards."""
    fdsn: FdsnSettings | None = None

    sources: dict[str, dict[str, Any]] | None = None
    """Sources of your own, by name: each has its class as `_target_`, and that class's arguments."""
    simulation: SimulationSettings | None = None
