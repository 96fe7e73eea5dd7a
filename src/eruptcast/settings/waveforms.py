"""How waveforms become streams, and the services that records are fetched from."""

from eruptcast.settings.base import Settings


class IngestSettings(Settings):
    """The stream recipe."""


class FdsnSettings(Settings):
    service: str


class GeyserTimesSettings(Settings):
    geyser: str
