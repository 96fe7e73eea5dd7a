"""How live forecasts are issued, and who is told."""

from datetime import timedelta

from eruptcast.config.base import Duration, Moment, Settings
from eruptcast.config.core import Config


class MonitorSettings(Settings):
    """The keys under `monitor`."""

    once: bool = False
    """One pass and then exit, as for cron."""
    every: Duration = timedelta(minutes=1)
    """The time between passes. The page warns once three are missed."""
    stale_after: Duration | None = None
    """The age of the newest data at which it is reported as stale. By default two steps, two rows and the delay."""
    start: Moment | None = None
    """The first issue time of a new record. By default, the latest that the data allows."""
    now: Moment | None = None
    """Stands in for the clock, to replay a past record."""
    shadow: bool = True
    """Also run the challenger, without alerts."""
    notify_file: str | None = None
    """An Apprise configuration file. The URLs in `$ERUPTCAST_NOTIFY` are used too. Neither is ever logged."""
    test_message: bool = False
    """Send a test message to every recipient, say which of them took it, and exit."""
    accept_catalogue: bool = False
    """On the first pass, take the catalogue as it is, however many eruptions it has lost."""


class MonitorConfig(Config):
    """The keys that `monitor` reads."""

    monitor: MonitorSettings = MonitorSettings()
