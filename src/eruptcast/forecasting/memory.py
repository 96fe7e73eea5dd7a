"""What a model remembers of its training record, and how that joins the data that it is given later."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from eruptcast.config.site import SiteConditions
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import nanoseconds
from eruptcast.feature_extraction.cycle import level_span
from eruptcast.feature_extraction.preprocessing import Preparation
from eruptcast.forecasting.cycles import Cycles, span
from eruptcast.forecasting.history import History
from eruptcast.forecasting.needs import Needs
from eruptcast.forecasting.status import earliest_level


@dataclass(frozen=True, eq=False)
class TrainingHistory:
    """The onsets of training, and as much of its streams as a forecast reads. Times are nanoseconds since 1970."""

    until: int
    catalogue: Catalogue
    times: np.ndarray
    levels: np.ndarray
    record_start: int
    """The first issue time of training."""
    last_rows: pd.DataFrame | None = None
    """The end of the streams, so that data which goes on from there needs no lead-in."""

    @classmethod
    def of(cls, history: History, until: pd.Timestamp, needs: Needs, reach: int) -> Self:
        """Keep what forecasts from ``reach`` before ``until`` on would read."""
        since = np.array([until.value - reach])
        kept = (history.times >= earliest_level(history.cycles, since, needs) - span(history.scales.step)) & (
            history.times <= until.value
        )
        catalogue = history.cycles.catalogue.between(end=until)
        ended = ~(catalogue.ends > until)  # nothing is known yet of an eruption that is still going on
        columns = {name: np.where(ended, values, np.nan) for name, values in catalogue.columns.items()}
        unobserved = catalogue.unobserved[catalogue.unobserved[:, 0] < until.value]
        catalogue = replace(catalogue, columns=columns, unobserved=unobserved)
        if not needs.reads_streams or not history.streams:
            return cls(until.value, catalogue, history.times[:0], np.empty((0, 0)), int(history.times[0]))
        first, stop = history.clean.index.searchsorted([until - pd.Timedelta(reach), until])
        last_rows = history.clean.iloc[first:stop]
        return cls(until.value, catalogue, history.times[kept], history.levels[kept], int(history.times[0]), last_rows)

    def cycles(
        self, given: Catalogue, listed_from: int | None, preparation: Preparation, conditions: SiteConditions
    ) -> Cycles:
        """The given onsets, with those of training that they lack.

        Unless they go on from training's last onset, or ``listed_from`` says that they are whole from its end,
        others may be missing in between.
        """
        known, resolution = self.catalogue, preparation.native
        own, theirs = nanoseconds(known.onsets), nanoseconds(given.onsets)
        room = np.minimum(np.diff(own, prepend=own[:1] - 2**60), np.diff(own, append=own[-1:] + 2**60)) // 2
        slack = np.maximum(np.minimum(room, span(preparation.scales.horizon)), span(resolution))
        matched = np.searchsorted(theirs, own + slack) > np.searchsorted(theirs, own - slack, side="right")
        overlap = int(((theirs >= own[:1].min(initial=self.until)) & (theirs < self.until)).sum())
        if overlap > 2 * matched.sum() + 1:  # another record of the same period, which stands for itself
            matched = own >= theirs[0] - span(preparation.scales.horizon)
        goes_on = not len(own) or matched[-1] or (listed_from is not None and own[-1] < listed_from <= self.until)
        return Cycles(_joined(known.take(~matched), given), resolution, conditions, None if goes_on else self.until)

    def prepend_rows(self, clean: pd.DataFrame) -> pd.DataFrame:
        """Put the last rows of training before streams that begin among them, or right after."""
        if self.last_rows is None or not self.last_rows.index[:1].asi8 < clean.index[0].value <= self.until:
            return clean
        return pd.concat([self.last_rows[self.last_rows.index < clean.index[0]], clean])

    def prepend_levels(self, history: History) -> History:
        """Fill in the levels before the streams begin, and note how far back they are whole."""
        level = span(level_span(history.scales))
        if not len(self.times) or history.data_start + level <= self.record_start:
            return history
        levels, places = history.levels.copy(), pd.Index(self.times).get_indexer(pd.Index(history.times))
        filled = (places >= 0) & (history.times < history.data_start + level)
        levels[filled] = self.levels[places[filled]]
        whole_from: int | None = history.data_start
        if self.times[0] <= history.data_start + level and history.data_start <= self.until:
            whole_from = None if self.times[0] == self.record_start else int(self.times[0]) - level
        return replace(history, levels=levels, whole_from=whole_from)


def _joined(remembered: Catalogue, given: Catalogue) -> Catalogue:
    unobserved = np.unique(np.vstack([remembered.unobserved, given.unobserved]), axis=0)
    if not len(remembered):
        return replace(given, unobserved=unobserved)
    parts = (remembered, given)
    columns = {
        name: np.concatenate([part.columns.get(name, np.full(len(part), np.nan)) for part in parts])
        for name in {**remembered.columns, **given.columns}
    }
    joined = Catalogue.of(remembered.onsets.append(given.onsets), remembered.ends.append(given.ends), columns)
    return replace(joined, unobserved=unobserved)
