"""Where work runs, when not on this machine."""

from eruptcast.settings.base import Settings


class ClusterSettings(Settings):
    pass
