"""Where work runs, when not on this machine."""

from datetime import timedelta

from eruptcast.config.base import Duration, Settings


class ClusterSettings(Settings):
    """The keys under `cluster`. With no scheduler, work stays on this machine."""

    scheduler: str | None = None
    """The address of a dask.distributed scheduler, as `tcp://HOST:8786`."""
    timeout: Duration = timedelta(minutes=1)
    """How long to wait for the scheduler, and for a worker whenever it has none."""
