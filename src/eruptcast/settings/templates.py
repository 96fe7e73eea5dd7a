"""The search for precursor templates."""

from eruptcast.settings.base import Settings


class TemplateSettings(Settings):
    pass
