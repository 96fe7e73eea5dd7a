"""What a sweep searches, and how."""

from eruptcast.settings.base import Settings


class SweepSettings(Settings):
    pass
