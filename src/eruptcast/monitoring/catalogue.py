"""The eruptions that a monitor goes by: the catalogue as it is read, or the last good one where that has failed."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import time_index
from eruptcast.monitoring.events import times_words

UNREADABLE = "The catalogue cannot be read in full."
SHORTENED = "The catalogue has lost its latest eruptions."
_CORRECTION = timedelta(minutes=15)
"""A row that moves by no more than this has been corrected, and has not vanished."""


class StoredCatalogue(BaseModel):
    """A catalogue as JSON. Times are nanoseconds since 1970."""

    onsets: list[int]
    ends: list[int]
    columns: dict[str, list[float | None]]
    unobserved: list[tuple[int, int]]

    @classmethod
    def of(cls, catalogue: Catalogue) -> Self:
        return cls(
            onsets=catalogue.onsets.asi8.tolist(),
            ends=catalogue.ends.asi8.tolist(),
            columns={name: np.where(np.isnan(x), None, x).tolist() for name, x in catalogue.columns.items()},  # type: ignore[call-overload]
            unobserved=catalogue.unobserved.tolist(),
        )

    def restored(self) -> Catalogue:
        onsets, ends = (time_index(np.array(times, np.int64)).rename(None) for times in (self.onsets, self.ends))
        columns = {name: np.array(values, float) for name, values in self.columns.items()}
        return Catalogue(onsets, ends, columns, np.array(self.unobserved, np.int64).reshape(-1, 2))


@dataclass(frozen=True, eq=False)
class CatalogueReading:
    """What one attempt to read the catalogue gave."""

    catalogue: Catalogue | None
    faults: list[str] = field(default_factory=list)
    """Rows that were set aside, or why there is no catalogue."""
    credit: str | None = None
    simulated: bool = False


class KnownCatalogue(BaseModel):
    """The eruptions in use, and what is wrong with their source."""

    stored: StoredCatalogue | None = None
    credit: str | None = None
    simulated: bool = False
    doubt: str | None = None
    """Why a forecast that rests on these eruptions is degraded."""
    faults: list[str] = []
    future: list[str] = []
    missing: list[str] = []

    @property
    def catalogue(self) -> Catalogue | None:
        return self.stored.restored() if self.stored else None

    def update(self, reading: CatalogueReading, now: pd.Timestamp, *, accept: bool) -> str | None:
        """Take a new reading. Returns a sentence on rows that have been taken out of use, if any have.

        One row that vanishes is a correction. More than that is taken for damage, unless ``accept`` is set: the
        lost rows stay in use, beside any new ones.
        """
        old, read = self.catalogue, reading.catalogue
        self.faults, self.future, self.missing = reading.faults, [], []
        self.doubt = UNREADABLE if reading.faults else None
        if read is None:
            if not reading.faults:
                self.stored = self.credit = None
            return None
        known, withdrawn = read.between(end=now), None
        if len(future := read.between(start=now).onsets):
            self.future = [f"Catalogue rows that lie in the future are not used: {times_words(future)}."]
        if old is not None and len(lost := _vanished(old, read)):
            n_new = len(known.onsets.difference(old.onsets))
            named = f"Rows have vanished from the catalogue: {times_words(lost.onsets)}."
            if not accept and (reading.faults or not len(read) or len(lost) > max(1, n_new)):
                known = _together(known, lost.between(end=now))
                self.missing = [
                    f"{named} They stay in use. Restore them, or restart once with monitor.accept_catalogue=true."
                ]
                if len(known) and known.onsets[-1] in lost.onsets:
                    self.doubt = self.doubt or SHORTENED
            else:
                withdrawn = f"{named} They are no longer used."
        self.stored, self.credit, self.simulated = StoredCatalogue.of(known), reading.credit, reading.simulated
        return withdrawn


def _vanished(old: Catalogue, read: Catalogue) -> Catalogue:
    gone, new = old.take(~old.onsets.isin(read.onsets)), read.onsets.difference(old.onsets)
    corrected = new.searchsorted(gone.onsets + _CORRECTION, side="right") > new.searchsorted(gone.onsets - _CORRECTION)
    return gone.take(~corrected)


def _together(read: Catalogue, lost: Catalogue) -> Catalogue:
    parts = (read, lost)
    columns = {
        name: np.concatenate([part.columns.get(name, np.full(len(part), np.nan)) for part in parts])
        for name in {**lost.columns, **read.columns}
    }
    joined = Catalogue.of(read.onsets.append(lost.onsets), read.ends.append(lost.ends), columns)
    return replace(joined, unobserved=np.unique(np.vstack([read.unobserved, lost.unobserved]), axis=0))
