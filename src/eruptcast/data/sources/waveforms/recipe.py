"""The streams of one day's segments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eruptcast.config.waveforms import IngestSettings, settling_s
from eruptcast.data.sources.waveforms.segments import DAY, SECOND, Segment, Span, stretches

LEAD_S = 900  # Long enough for the earthquake filter to forget where it started.
_TRIGGER_TOP_HZ = 10  # Earthquakes are detected from 2 to 10 Hz.
_LEAST_UNSHAKEN = 0.1  # The share of an interval that the earthquake filter must leave.


@dataclass(frozen=True)
class Recipe:
    """How samples become rows: the length of an interval, and the streams to measure in each."""

    interval_s: int
    settings: IngestSettings

    def rows(self, day: int) -> range:
        """The intervals that start in a day. Both are counted from 1970."""
        first, stop = (-(-midnight * DAY // (self.interval_s * SECOND)) for midnight in (day, day + 1))
        return range(first, stop)

    def span(self, day: int) -> Span:
        """The samples that a day's rows depend on: their own, and enough before them to warm the filters."""
        lead_s = max(LEAD_S, *(math.ceil(2.5 * settling_s(band)) for band in self.settings.all_bands.values()))
        rows = self.rows(day)
        return (rows.start * self.interval_s - lead_s) * SECOND, rows.stop * self.interval_s * SECOND

    def possible(self, rate: float) -> list[str]:
        """The streams that lie wholly below the Nyquist frequency."""
        bands = self.settings.all_bands
        # dsar and entropy reach as high as hf does.
        return [name for name in self.settings.streams if (bands.get(name) or bands["hf"])[1] < 0.4999 * rate]

    def measure(self, segments: Sequence[Segment], day: int) -> np.ndarray:
        """The day's rows, from ordered segments in its span: each stream, whether it is clipped, and its coverage."""
        from eruptcast.data.sources.waveforms import cleaning, measures  # Slow, and not needed for cached days.

        span, n_rows, bands = self.span(day), len(self.rows(day)), self.settings.all_bands
        lead_s = (span[1] - span[0]) // SECOND - n_rows * self.interval_s

        def by_row(seconds: np.ndarray) -> np.ndarray:
            return seconds[..., lead_s:].reshape(*seconds.shape[:-1], n_rows, self.interval_s).sum(axis=-1)

        covered, clipped = np.zeros(n_rows), np.zeros(n_rows, bool)
        measured = {name: np.zeros(n_rows) for name in bands}
        kept = {name: np.zeros((3, n_rows)) for name in bands}
        power = np.zeros((n_rows, len(measures.ENTROPY_BINS)))
        for stretch in stretches(segments, span):
            rate, edges, possible = stretch.rate, stretch.edges, self.possible(stretch.rate)
            interval_edges = np.r_[0, edges[lead_s % self.interval_s :: self.interval_s]]
            steps, ages, at_limit = cleaning.clean_steps(stretch, interval_edges)
            clipped |= at_limit[-n_rows:]
            wanted = {name: band for name, band in bands.items() if name in possible}
            top = min(_TRIGGER_TOP_HZ, 0.4 * rate)
            trigger = (top / 5, top)
            usable, sums = measures.band_sums(steps, ages, edges, rate, [*wanted.values(), trigger])
            covered += by_row(usable)
            still = np.ones(len(usable), bool)
            if self.settings.earthquake_filter:
                seconds, amplitude, _ = sums[trigger]
                still = ~measures.earthquake_seconds(amplitude / np.where(seconds > 0.5, seconds, np.nan))
            for name, band in wanted.items():
                measured[name] += by_row(sums[band][0])
                kept[name] += by_row(sums[band] * still)
            if "entropy" in possible:
                for second in np.flatnonzero(~still):
                    ages[edges[second] : edges[second + 1]] = 0
                power += measures.power_spectra(steps, ages, edges[lead_s :: self.interval_s], rate)
        return self._table(covered, clipped, measured, kept, power)

    def _table(
        self,
        covered: np.ndarray,
        clipped: np.ndarray,
        measured: dict[str, np.ndarray],
        kept: dict[str, np.ndarray],
        power: np.ndarray,
    ) -> np.ndarray:
        def share(seconds: np.ndarray) -> np.ndarray:
            return np.minimum(seconds / self.interval_s, 1).round(4)

        columns, displacement = {}, {}
        with np.errstate(divide="ignore", invalid="ignore"):
            for name, (seconds, *integrals) in kept.items():
                enough = share(measured[name]) >= self.settings.min_coverage
                enough &= seconds >= _LEAST_UNSHAKEN * measured[name]
                columns[name], displacement[name] = np.where(enough, integrals / seconds, np.nan)
            if "dsar" in self.settings.streams:
                columns["dsar"] = displacement["mf"] / displacement["hf"]
            if "entropy" in self.settings.streams:
                shares = power / power.sum(axis=1, keepdims=True)
                entropy = -(shares * np.log(shares + 1e-300)).sum(axis=1) / np.log(power.shape[1])
                columns["entropy"] = np.where(np.isnan(columns["hf"]), np.nan, entropy)
        return np.column_stack([*(columns[name] for name in self.settings.streams), clipped, share(covered)])
