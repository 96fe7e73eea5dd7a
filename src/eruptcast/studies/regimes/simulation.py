"""Simulated tremor whose regimes are known: a few states that differ in level or texture, and recur."""

import numpy as np
import pandas as pd

from eruptcast.config.simulation import SimulationSettings
from eruptcast.config.site import SiteConditions
from eruptcast.data.catalogue import utc_index
from eruptcast.data.record import Record, seeded, short_digest, trim_to_site
from eruptcast.data.sources.simulation import MAX_ROWS, earthquake_signal, gap_rows, red_noise
from eruptcast.errors import UserError
from eruptcast.studies.regimes.settings import RegimeConfig

# Per state, in log10 units: level, scatter, the scatter's memory in rows, and the level of DSAR.
_STATES = np.array(
    [
        (0.0, 0.08, 1.0, 0.0),
        (0.5, 0.08, 1.0, 0.25),
        (0.0, 0.08, 5.0, 0.1),  # as loud as the first, so that amplitude alone cannot find it
        (0.9, 0.16, 1.0, -0.15),
        (0.5, 0.20, 4.0, 0.3),
        (1.3, 0.06, 3.0, -0.25),
    ]
)
_LEVEL_NM_S, _SHORTEST_DAYS, _LONGEST_DAYS = 60.0, 12, 45


def simulated_record(config: RegimeConfig) -> tuple[Record, pd.Series]:
    """The record that `regimes` studies when no site is given, and the state of each row."""
    settings = seeded(config.site.simulation or SimulationSettings(), config.seed)
    n_states = config.regimes.simulated_states
    streams, states = simulate_tremor(settings, n_states, settings.seed or 0)
    name = config.site.name or f"simulated-tremor-{short_digest(f'{settings.model_dump_json()}{n_states}')}"
    conditions = SiteConditions().filled_from(config.site)
    return Record(name, trim_to_site(streams, config.site), None, simulated=True, conditions=conditions), states


def simulate_tremor(settings: SimulationSettings, n_states: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """RSAM and DSAR with daily noise, storms, earthquakes and gaps, and the state of each row."""
    n_rows = settings.length // settings.interval
    if not 100 <= n_rows <= MAX_ROWS:
        raise UserError(
            f"A simulation has 100 to {MAX_ROWS:,} rows, and this one has {n_rows:,}; "
            "change site.simulation.length or .interval."
        )
    timing, noise, outages = np.random.default_rng(seed).spawn(3)
    rows_per_hour = 3600 / settings.interval.total_seconds()
    states = _draw_states(timing, n_states, n_rows, 24 * rows_per_hour)

    logs = 0.04 * red_noise(noise, n_rows, 30 * rows_per_hour)
    logs += 0.06 * np.sin(2 * np.pi * np.arange(n_rows) / (24 * rows_per_hour)).clip(0)
    for state, (level, scatter, memory_rows, _) in enumerate(_STATES[:n_states]):
        held = states == state
        logs[held] += level + scatter * red_noise(noise, int(held.sum()), memory_rows)
    quakes = earthquake_signal(noise, n_rows, settings.earthquakes_per_day * n_rows / rows_per_hour / 24, rows_per_hour)
    columns = {
        "rsam": _LEVEL_NM_S * (10**logs + quakes),
        "dsar": 3.0 * 10 ** (_STATES[states, 3] + noise.normal(0, 0.05, n_rows)),
    }

    start = pd.Timestamp(settings.start).ceil(settings.interval)
    index = utc_index(pd.date_range(start, periods=n_rows, freq=settings.interval)).rename("time")
    streams = pd.DataFrame(columns, index=index).round(4)
    streams.loc[gap_rows(outages, n_rows, settings.gap_share, rows_per_hour)] = np.nan
    return streams, pd.Series(states, index, name="state")


def _draw_states(rng: np.random.Generator, n_states: int, n_rows: int, rows_per_day: float) -> np.ndarray:
    """Rounds that start in state 0 and visit each other state once."""
    states, row = np.zeros(n_rows, np.int8), 0
    while row < n_rows:
        for state in (0, *1 + rng.permutation(n_states - 1)):
            length = max(1, int(rng.uniform(_SHORTEST_DAYS, _LONGEST_DAYS) * rows_per_day))
            states[row : row + length] = state
            row += length
    return states
