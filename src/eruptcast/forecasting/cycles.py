"""A catalogue as a model reads it: cycles between onsets, and what was known of them when."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from eruptcast.config.site import SiteConditions
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import nanoseconds
from eruptcast.feature_extraction.cycle import NANOSECONDS_PER_HOUR

NEVER, ALWAYS = 2**62 + 2**61, -(2**62 + 2**61)
"""Times later and earlier than any record's, with room to add a duration."""
DURATION = "duration"


def span(duration: timedelta | None) -> int:
    """A duration in nanoseconds; 0 for None."""
    return pd.Timedelta(duration or 0).value


@dataclass(frozen=True, eq=False)
class Cycles:
    """Cycle ``k`` is the time in which ``k`` onsets are known. Times are nanoseconds since 1970."""

    catalogue: Catalogue
    resolution: timedelta
    """An onset counts from the start of its row, which is all that a served model's `eruption` column can say."""
    conditions: SiteConditions
    unlisted_from: int | None = None
    """A time after which onsets may be missing until the next that is listed, as a catalogue was given in part."""

    @cached_property
    def onsets(self) -> np.ndarray:
        """One for each row that holds any."""
        return np.unique(nanoseconds(self.catalogue.onsets.floor(self.resolution)))

    @cached_property
    def delay(self) -> int:
        """How late the catalogue is, in whole rows."""
        row = span(self.resolution)
        return -(-span(self.conditions.catalogue_delay) // row) * row

    def at(self, times: np.ndarray) -> np.ndarray:
        """The cycle of each time."""
        return np.searchsorted(self.onsets + self.delay, times)

    def onset_before(self, times: np.ndarray, count: int) -> np.ndarray:
        """The ``count``-th last onset that is known at each time; `ALWAYS` where fewer are."""
        return np.r_[ALWAYS, self.onsets][(self.at(times) - count + 1).clip(0)]

    @cached_property
    def reposes(self) -> np.ndarray:
        """The hours that end at each onset. NaN for the first, and for one in which an onset may have been missed."""
        return self.reposes_of(self.onsets)

    def reposes_of(self, onsets: np.ndarray) -> np.ndarray:
        """As `reposes`, for onsets at another resolution."""
        hours = np.diff(onsets) / NANOSECONDS_PER_HOUR
        hours[self.unseen_from(onsets[:-1]) < onsets[1:]] = np.nan
        if self.unlisted_from is not None:
            hours[(onsets[:-1] < self.unlisted_from) & (onsets[1:] >= self.unlisted_from)] = np.nan
        return np.r_[np.nan, hours][: len(onsets)]

    def unseen_from(self, onsets: np.ndarray) -> np.ndarray:
        """For a repose that begins at each onset, the time from which its end could have been missed."""
        periods = self.catalogue.unobserved[np.argsort(self.catalogue.unobserved[:, 1])]
        earliest_start = np.minimum.accumulate(np.r_[periods[:, 0], NEVER][::-1])[::-1]
        # A period that ends in an onset's own row is taken to end with that onset.
        unseen = earliest_start[np.searchsorted(periods[:, 1], onsets + span(self.resolution), side="right")]
        if self.conditions.longest_repose:
            unseen = np.minimum(unseen, onsets + span(self.conditions.longest_repose))
        return unseen

    def unobserved(self, times: np.ndarray) -> np.ndarray:
        """Whether an onset may have been missed since the last that is known, as far as each time could tell."""
        return times > np.r_[NEVER, self.unseen_from(self.onsets) + self.delay][self.at(times)]

    @cached_property
    def facts(self) -> dict[str, np.ndarray]:
        """For each onset, its `duration` in hours and the catalogue's numeric columns. NaN where one is not given."""
        catalogue = self.catalogue
        hours = ((catalogue.ends - catalogue.onsets) / timedelta(hours=1)).to_numpy()
        columns = {**catalogue.columns, **({DURATION: hours} if np.isfinite(hours).any() else {})}
        return {name: values[self._entries] for name, values in columns.items()}

    @cached_property
    def ends(self) -> np.ndarray:
        """When each onset's eruption ended: at the onset, if no end is given."""
        return np.maximum(self.onsets, nanoseconds(self.catalogue.ends)[self._entries])

    @cached_property
    def facts_known_at(self) -> np.ndarray:
        """When each onset's facts became known: at its eruption's end."""
        return self.ends + self.delay

    def previous(self, name: str, times: np.ndarray) -> np.ndarray:
        """A fact of the last eruption before each time; NaN until it was known."""
        cycle, values = self.at(times), self.facts.get(name, np.full(len(self.onsets), np.nan))
        return np.where(times >= np.r_[NEVER, self.facts_known_at][cycle], np.r_[np.nan, values][cycle], np.nan)

    def erupting(self, times: np.ndarray) -> np.ndarray:
        """Whether each time lies in an eruption whose onset it knows, and whose end is given."""
        latest_end = np.maximum.accumulate(nanoseconds(self.catalogue.ends))[self._entries]
        return times < np.r_[ALWAYS, latest_end][self.at(times)]

    @cached_property
    def _entries(self) -> np.ndarray:
        """The catalogue's last entry in the row of each onset."""
        return np.searchsorted(nanoseconds(self.catalogue.onsets), self.onsets + span(self.resolution)) - 1
