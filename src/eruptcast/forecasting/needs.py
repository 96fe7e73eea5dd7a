"""What an expert reads, and how far back."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Self

from eruptcast.config.base import Settings
from eruptcast.feature_extraction.cycle import CYCLES_READ


class Needs(Settings):
    """What an expert reads. It is asked for no forecast that lacks any of it, and a model's card states it.

    The default covers all of `Inputs` but `features` and `previous`. Declare less, and a deployment need send less:
    ``Needs(onsets=0)`` reads the last window of the streams alone, and ``Needs(levels=False)`` the catalogue alone.
    """

    levels: bool = True
    """Whether it reads the streams' levels or windows."""
    features: bool = False
    """Whether it reads the window features. They are then computed once, for every fold."""
    streams: tuple[str, ...] | None = None
    """The streams that it reads, if not all."""
    onsets: int = CYCLES_READ
    """How many of the latest onsets it reads."""
    cycles: int | None = None
    """Through how many of the latest cycles it reads the levels. By default, as many as it reads onsets."""
    facts: tuple[str, ...] = ()
    """What it reads of the last eruption: `duration`, or numeric columns of the catalogue."""
    lookback: timedelta = timedelta(0)
    """How much further back than the window it reads the streams."""
    background: timedelta = timedelta(0)
    """How far back it reads the levels, whatever the cycles."""

    @property
    def reads_streams(self) -> bool:
        """Whether it reads levels or features."""
        return self.levels or self.features

    @property
    def level_cycles(self) -> int:
        """`cycles`, with its default filled in."""
        if not self.reads_streams:
            return 0
        return self.onsets if self.cycles is None else self.cycles

    @classmethod
    def of_all(cls, parts: Iterable["Needs"], more_cycles: int = 0) -> Self:
        """What several experts need together, if their forecasts of ``more_cycles`` earlier cycles are read too."""
        parts = list(parts)
        return cls(
            levels=any(part.levels for part in parts),
            features=any(part.features for part in parts),
            onsets=max(part.onsets for part in parts) + more_cycles,
            cycles=max(part.level_cycles for part in parts) + more_cycles,
            lookback=max(part.lookback for part in parts),
            background=max(part.background for part in parts),
        )
