"""The sites and pools of a transfer study."""

from eruptcast.settings.base import Settings


class TransferSettings(Settings):
    pass
