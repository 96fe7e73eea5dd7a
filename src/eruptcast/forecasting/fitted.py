"""A predictor with what it needs to read a site's raw data: the site's preparation, and what it remembers."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Self

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import format_time
from eruptcast.errors import UserError
from eruptcast.feature_extraction.cycle import level_span
from eruptcast.feature_extraction.preprocessing import Preparation
from eruptcast.forecasting.cycles import ALWAYS, Cycles, span
from eruptcast.forecasting.dataset import empty_streams
from eruptcast.forecasting.history import History, as_known, build_history
from eruptcast.forecasting.kinds import first_wanted
from eruptcast.forecasting.memory import TrainingHistory
from eruptcast.forecasting.needs import Needs
from eruptcast.forecasting.predictor import Predictor
from eruptcast.forecasting.status import earliest_level
from eruptcast.words import counted, duration_words

_MOST_EARLIER_ROWS = 250_000
"""Of a history before the first forecast that is wanted. Only a catalogue that stopped long ago reaches it."""
_WATCHED_FEATURES = 20


@dataclass(frozen=True, eq=False)
class Fitted:
    """All that a fit leaves. Every live forecast goes through `history`, and then through `Predictor.forecast`."""

    settings: ForecastSettings
    preparation: Preparation
    predictor: Predictor
    memory: TrainingHistory | None

    @classmethod
    def of(cls, history: History, predictor: Predictor, settings: ForecastSettings) -> Self:
        """Around a predictor that was fitted on this history."""
        preparation, needs = history.preparation, predictor.expert.needs
        if not needs.reads_streams:
            preparation = preparation.model_copy(update={"streams": {}, "junk": None, "providers": ()})
        fitted = cls(settings, preparation, predictor, None)
        if not needs.onsets and not needs.background:
            return fitted
        until = pd.Timestamp(predictor.parameters.trained_until)
        return replace(
            fitted, memory=TrainingHistory.of(history, until, needs, span(fitted.lead_in + history.scales.horizon))
        )

    @property
    def needs(self) -> Needs:
        """What its expert reads."""
        return self.predictor.expert.needs

    @property
    def lead_in(self) -> timedelta:
        """The streams behind one forecast and its alert, apart from the levels that the model can remember."""
        preparation, hold = self.preparation, self.predictor.parameters.alerts.hold
        if not preparation.streams:
            return timedelta(0)
        window = preparation.reach if self.needs.features else preparation.scales.window
        return (
            window
            + preparation.scales.interval
            + self.needs.lookback
            + hold
            + self.predictor.parameters.checks.lookback
        )

    @property
    def needed_data(self) -> timedelta:
        """The stretch of streams that one forecast needs, apart from earlier cycles."""
        if not self.preparation.streams:
            return timedelta(0)
        scales, hold = self.preparation.scales, self.predictor.parameters.alerts.hold
        return max(self.lead_in, self.needs.background + level_span(scales) + hold)

    @property
    def history_words(self) -> str:
        """The history that a forecast needs, in a sentence or two."""
        needs, until = self.needs, format_time(pd.Timestamp(self.predictor.parameters.trained_until))
        parts, spare = [], 1  # an alert also reads the forecasts of the last horizon, which an onset may have split
        if self.preparation.streams:
            recent = f"the last {duration_words(self.needed_data)}"
            cycles = f"{recent} before the last {counted(needs.level_cycles + spare, 'onset')}, and all rows since"
            parts.append(f"the streams for {cycles if needs.level_cycles else recent}")
        if needs.onsets:
            parts.append(f"the last {counted(needs.onsets + spare, 'onset')}" if needs.onsets > 1 else "the last onset")
        if not parts:
            return "A forecast needs no history."
        remembered = (
            f" The model remembers its training record, so data that reaches back to {until} UTC is enough too, "
            "with a catalogue that includes the last onset before then. With less, the status is not ok."
        )
        return f"A forecast needs {'; and '.join(parts)}.{remembered if self.memory else ''}"

    def cycles(self, catalogue: Catalogue, listed_from: int | None = None) -> Cycles:
        """The given onsets, with those that the model remembers."""
        if self.memory is None or not self.needs.onsets:
            return Cycles(catalogue, self.preparation.native, self.settings.site)
        return self.memory.cycles(catalogue, listed_from, self.preparation, self.settings.site)

    def earliest_read(self, cycles: Cycles, since: pd.Timestamp) -> int:
        """When the first row that a forecast at ``since`` reads became known. `ALWAYS` for the whole record."""
        times = np.array([since.value - span(self.predictor.parameters.alerts.hold)])
        needs = self.needs if self.preparation.streams else Needs(cycles=self.needs.cycles or 0)
        start = earliest_level(cycles, times, needs)[0] - span(self.lead_in + 2 * self.preparation.scales.step)
        return max(int(start), ALWAYS)

    def history_start(self, catalogue: Catalogue, since: pd.Timestamp) -> pd.Timestamp:
        """Streams before this time change no forecast from ``since`` on."""
        start, memory = self.earliest_read(self.cycles(catalogue), since), self.memory
        if memory and len(memory.times) and since.value >= memory.until - span(self.preparation.scales.horizon):
            remembered = memory.until if memory.last_rows is not None else memory.until - span(self.lead_in)
            start = max(start, min(remembered, (since - self.lead_in).value))
        elif memory:
            start = max(
                start, min(memory.record_start - span(self.preparation.scales.window), (since - self.lead_in).value)
            )
        return pd.Timestamp(start - span(self.settings.site.delay) - span(self.preparation.scales.interval), tz="UTC")

    def history(
        self, streams: pd.DataFrame, cycles: Cycles, since: Any, n_jobs: int, cache: CacheSettings | None
    ) -> tuple[History, np.ndarray]:
        """The history behind the forecasts from ``since`` on, and their rows in it."""
        preparation, scales, memory = self.preparation, self.preparation.scales, self.memory
        if not preparation.streams and len(streams):
            streams = empty_streams(
                streams.index[0] - scales.interval, streams.index[-1] + preparation.native, preparation.native
            )
        clean = preparation.clean(streams)
        if not len(clean):
            raise UserError("The data is shorter than one of the model's intervals.")
        if preparation.streams:
            clean = as_known(clean, preparation, self.settings.site.delay)
        end = clean.index[-1] + scales.interval
        whole = clean.index[0] + (scales.window if preparation.streams else scales.interval)
        first = min(max(whole, first_wanted(since, end) or whole), end)
        clean = memory.prepend_rows(clean) if memory else clean
        read_from = max(self.earliest_read(cycles, first), first.value - _MOST_EARLIER_ROWS * span(scales.step))
        record_start = (clean.index[0] + level_span(scales)).value
        start = max(read_from, min(record_start, memory.record_start if memory else record_start, first.value))
        kept = clean.iloc[max(0, np.searchsorted(clean.index.asi8, read_from) - 1) :]
        history = replace(
            build_history(kept, cycles, preparation, start=start, at_end=True), n_jobs=n_jobs, cache=cache
        )
        history = memory.prepend_levels(history) if memory else history
        rows = np.arange(np.searchsorted(history.times, first.value), len(history.times))
        return history, rows

    def forecast(
        self, streams: pd.DataFrame, cycles: Cycles, since: Any, n_jobs: int, cache: CacheSettings | None = None
    ) -> pd.DataFrame:
        """The forecast table from ``since`` on."""
        history, rows = self.history(streams, cycles, since, n_jobs, cache)
        table = self.predictor.forecast(history, rows)
        wanted = first_wanted(since, history.index[-1])
        return table if wanted is None else table[table["time"] >= wanted].reset_index(drop=True)

    def watched_features(self, streams: pd.DataFrame, times: pd.DatetimeIndex) -> pd.DataFrame:
        """Each stream's median, and the features that the most members of a forest read."""
        columns = [f"{stream}__median" for stream in self.preparation.streams]
        for voter in self.predictor.expert.voters[:1]:
            columns += [name for name in list(voter.forest.use())[:_WATCHED_FEATURES] if name in voter.source_columns]
        if not columns:
            return pd.DataFrame(index=times)
        return self.preparation.features(self.preparation.clean(streams), times, list(dict.fromkeys(columns)), n_jobs=1)
