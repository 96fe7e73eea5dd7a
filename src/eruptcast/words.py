"""Counts, durations and lists as a sentence has them."""

from collections.abc import Iterable
from datetime import timedelta

import humanize

# A duration of at least so many of a unit is rounded to that unit.
_ROUNDING = (("days", 86_400, 10), ("hours", 3600, 24), ("minutes", 60, 10), ("seconds", 1, 0))


def counted(count: float, singular: str, plural: str | None = None) -> str:
    """``1 eruption``, ``1,200 eruptions``. Give the plural where it is not the singular and an s: ``was``, ``were``."""
    return f"{humanize.intcomma(round(count))} {singular if round(count) == 1 else plural or singular + 's'}"


def duration_words(duration: timedelta) -> str:
    """``12 hours and 10 minutes``, or ``45 days``."""
    seconds = abs(duration.total_seconds())
    unit, size = next((unit, size) for unit, size, least in _ROUNDING if seconds >= size * least)
    rounded = timedelta(seconds=round(seconds / size) * size)
    return humanize.precisedelta(rounded, minimum_unit=unit, suppress=("months", "years"), format="%.0f")


def listed(items: Iterable[str]) -> str:
    """``rsam, mf and hf``."""
    return humanize.natural_list(items) if (items := list(items)) else ""
