"""How tremor regimes are found."""

from eruptcast.settings.base import Settings


class RegimeSettings(Settings):
    pass
