"""A simulated geyser, whose precursor changes the texture of a stream and leaves its amplitude alone."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from eruptcast.config.simulation import SimulationSettings
from eruptcast.data.catalogue import Catalogue, utc_index
from eruptcast.errors import UserError

MAX_ROWS = 50_000_000
# Per band: its level in nm/s, and how strongly daytime noise, earthquakes and eruptions show in it.
_BANDS = {"rsam": (60.0, 0.5, 1.0, 0.6), "mf": (35.0, 0.8, 0.7, 1.0), "hf": (20.0, 1.0, 0.4, 1.4)}
_TEXTURE_LOG10 = 0.12
_PULSING_SHARE = 0.85  # of the texture's amplitude, at the height of a precursor of strength 1
_STALLED_PER_ERUPTION = 0.15


def simulate_site(settings: SimulationSettings, seed: int) -> tuple[pd.DataFrame, Catalogue]:
    """RSAM, MF, HF and DSAR with daily noise, storms, drift, earthquakes and gaps, and the eruptions."""
    n_rows = settings.length // settings.interval
    if not 100 <= n_rows <= MAX_ROWS or settings.mean_repose < 2 * settings.interval:
        raise UserError(
            f"A simulation has 100 to {MAX_ROWS:,} rows, and reposes of two rows or more. This one has "
            f"{n_rows:,} rows; change site.simulation.length, .interval or .mean_repose."
        )
    timing, noise, precursors, outages = np.random.default_rng(seed).spawn(4)
    rows_per_hour = 3600 / settings.interval.total_seconds()
    onsets = _draw_onsets(timing, settings, n_rows)

    hours = np.arange(n_rows) / rows_per_hour
    daytime = np.clip(np.sin(2 * np.pi * (hours - 14) / 24), 0, None) * (hours // 24 % 7 < 5).clip(0.5)
    storms = red_noise(noise, n_rows, 30 * rows_per_hour)
    quakes = earthquake_signal(noise, n_rows, settings.earthquakes_per_day * hours[-1] / 24, rows_per_hour)
    eruptions = _decaying(n_rows, np.ceil(onsets), 8 * noise.lognormal(0, 0.3, len(onsets)), rows_per_hour)

    columns = {}
    for band, (level_nm_s, by_day, by_quake, by_eruption) in _BANDS.items():
        texture = red_noise(noise, n_rows, 0.7)
        if band == settings.precursor_stream:
            share = _precursor_share(precursors, settings, onsets, n_rows)
            pulsing = _pulsing(precursors, n_rows, settings.precursor_period_rows)
            texture = np.sqrt(1 - share**2) * texture + share * pulsing
        drift = red_noise(noise, n_rows, 24 * 40 * rows_per_hour)
        background = 10 ** (_TEXTURE_LOG10 * texture + 0.12 * by_day * daytime + 0.12 * storms + 0.08 * drift)
        columns[band] = level_nm_s * (background + by_quake * quakes + by_eruption * eruptions)
    columns["dsar"] = 1.9 * columns["mf"] / columns["hf"] * 10 ** noise.normal(0, 0.03, n_rows)

    start = pd.Timestamp(settings.start).ceil(settings.interval)
    index = utc_index(pd.date_range(start, periods=n_rows, freq=settings.interval)).rename("time")
    streams = pd.DataFrame(columns, index=index).round(4)
    streams.loc[gap_rows(outages, n_rows, settings.gap_share, rows_per_hour)] = np.nan
    offsets = pd.to_timedelta(np.floor(onsets * settings.interval.total_seconds()), unit="s")
    return streams, Catalogue.of(start + offsets)


def _draw_onsets(rng: np.random.Generator, settings: SimulationSettings, n_rows: int) -> np.ndarray:
    """Onsets, in rows, with gamma-distributed reposes."""
    mean, shape = settings.mean_repose / settings.interval, settings.repose_variation**-2
    onsets = np.cumsum(rng.gamma(shape, mean / shape, int(3 * n_rows / mean) + 50))
    return onsets[onsets < n_rows - 1]


def red_noise(rng: np.random.Generator, n_rows: int, memory_rows: float) -> np.ndarray:
    """A stationary first-order autoregression of unit variance."""
    keep = np.exp(-1 / memory_rows)
    shocks = rng.standard_normal(n_rows)
    shocks[1:] *= np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], shocks)


def _pulsing(rng: np.random.Generator, n_rows: int, period_rows: float) -> np.ndarray:
    """Noise through a resonator, at unit variance."""
    radius = 0.96
    wave = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi / period_rows), radius**2], rng.standard_normal(n_rows))
    return wave / wave.std()


def _precursor_share(
    rng: np.random.Generator, settings: SimulationSettings, onsets: np.ndarray, n_rows: int
) -> np.ndarray:
    """Pulsing builds before most eruptions, and now and then before nothing."""
    stalled = rng.uniform(0, n_rows, rng.poisson(_STALLED_PER_ERUPTION * len(onsets)))
    share = np.zeros(n_rows)
    heralded = rng.permutation(onsets)[: round(settings.precursor_share * len(onsets))]
    for end in np.r_[heralded, stalled].astype(int):
        length = settings.precursor_length / settings.interval * rng.lognormal(0, 0.15)
        rows = np.arange(max(0, end - int(length)), end)
        height = _PULSING_SHARE * settings.precursor_strength * rng.lognormal(0, 0.08)
        share[rows] = np.maximum(share[rows], height * (1 - 0.2 * (end - rows) / length))
    return share.clip(max=0.95)


def _decaying(n_rows: int, rows: np.ndarray, sizes: np.ndarray, decay_rows: float) -> np.ndarray:
    impulses = np.bincount(rows.astype(int), sizes, n_rows)
    return lfilter([1], [1, -np.exp(-1 / decay_rows)], impulses)


def earthquake_signal(rng: np.random.Generator, n_rows: int, expected: float, rows_per_hour: float) -> np.ndarray:
    """Short decaying bursts at random rows, with heavy-tailed sizes."""
    count = rng.poisson(expected)
    sizes = np.minimum(1 + rng.pareto(1.0, count), 200) * min(1, rows_per_hour / 60)
    return _decaying(n_rows, rng.integers(0, n_rows, count), sizes, rows_per_hour / 60)


def gap_rows(rng: np.random.Generator, n_rows: int, share: float, rows_per_hour: float) -> np.ndarray:
    """Outages of minutes to days, until they cover ``share`` of the record."""
    missing = np.zeros(n_rows, bool)
    remaining = int(share * n_rows)
    while remaining > 0:
        start = rng.integers(n_rows)
        outage = missing[start : start + min(remaining, 1 + int(rng.lognormal(0, 1.5) * rows_per_hour))]
        remaining -= int((~outage).sum())
        outage[:] = True
    return missing
