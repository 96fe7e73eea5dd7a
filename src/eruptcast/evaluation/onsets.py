"""Scores of the forecast time of the next onset, beside the renewal baseline's.

The last repose is still open when the record ends. Leaving it out would hide a forecast that is long overdue, so a
span or a median that the record has already passed counts as a miss, and the pinball loss is taken up to the record's
end. A repose in which an onset may have been missed is left out whole.
"""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.bootstrap import CycleBootstrap, interval
from eruptcast.evaluation.metrics import finite
from eruptcast.evaluation.rows import BASELINE, is_issued, is_scored
from eruptcast.feature_extraction.scales import HOUR, Scales
from eruptcast.forecasting.table import QUANTILES

RENEWAL = "renewal/"
"""The prefix of the baseline's quantile columns."""
SPANS = {50: ("onset_p25", "onset_p75"), 90: ("onset_p05", "onset_p95")}
MEDIAN = "onset_p50"
_FIRST = "_first"


@dataclass(frozen=True, eq=False)
class Waits:
    """Forecast and true waits for the next onset, in hours from each time at which they can be scored."""

    rows: pd.DataFrame
    """`time`, `cycle`, the true `wait` (infinite in the open repose), the wait until the record's `end`, and whether
    the row is the `first` of its repose."""
    forecast: pd.DataFrame
    """A column for each quantile. Where the model gave none it is charged the baseline's."""
    renewal: pd.DataFrame


def onset_waits(
    table: pd.DataFrame, catalogue: Catalogue, scales: Scales, delay: timedelta | None = None
) -> Waits | None:
    """The waits of a backtest's table, or None if it has no quantiles. ``delay`` is the catalogue's."""
    names = [name for name in QUANTILES if name in table and table[name].notna().any()]
    if not names:
        return None
    times = pd.DatetimeIndex(table["time"]).as_unit("ns")
    cycles = catalogue.onsets.searchsorted(times)
    end = max([times[-1] + scales.horizon, *catalogue.onsets[cycles[-1] :][:1]])

    def hours(columns: list[str]) -> pd.DataFrame:
        held = {name.removeprefix(RENEWAL): pd.DatetimeIndex(table[name]) for name in columns if name in table}
        return pd.DataFrame({name: (value - times) / HOUR for name, value in held.items()}, range(len(times)))

    forecast, renewal = hours(names), hours([RENEWAL + name for name in names])
    forecast.loc[~is_issued(table)] = np.nan
    forecast = forecast.fillna(renewal)
    kept = is_scored(table) & watched_reposes(catalogue)[cycles]
    kept &= forecast.notna().all(axis=1).to_numpy() & renewal.notna().all(axis=1).to_numpy()
    next_onsets = np.r_[catalogue.onsets.asi8, np.inf][cycles]
    rows = pd.DataFrame(
        {
            "time": times,
            "cycle": cycles,
            "wait": (next_onsets - times.asi8) / pd.Timedelta(HOUR).value,
            "end": (end - times) / HOUR,
            "first": _first_of_repose(times, cycles, catalogue, scales.step, delay or timedelta()),
        }
    )
    return Waits(rows[kept], forecast[kept], renewal[kept]) if kept.any() else None


def watched_reposes(catalogue: Catalogue) -> np.ndarray:
    """For the time before each onset, and that after the last, whether no unobserved period overlaps it."""
    watched, onsets = np.ones(len(catalogue) + 1, bool), catalogue.onsets.asi8
    starts, ends = catalogue.unobserved.T
    for first, last in zip(onsets.searchsorted(starts, side="right"), onsets.searchsorted(ends), strict=True):
        watched[first : last + 1] = False
    return watched


def onset_metrics(
    table: pd.DataFrame,
    catalogue: Catalogue,
    scales: Scales,
    *,
    tolerance: timedelta | None = None,
    delay: timedelta | None = None,
    n_bootstrap: int = 0,
    seed: int = 0,
) -> dict[str, float]:
    """Coverage, width, pinball skill and hit rate: over all scored times, and for the first of each repose."""
    return wait_metrics(onset_waits(table, catalogue, scales, delay), tolerance, n_bootstrap, seed)


def wait_metrics(waits: Waits | None, tolerance: timedelta | None, n_bootstrap: int, seed: int) -> dict[str, float]:
    """`onset_metrics`, of waits that are already at hand. With no draws there are no intervals."""
    if waits is None:
        return {}
    first = waits.rows["first"].to_numpy()
    found: dict[str, float] = {"n_timed_onsets": np.isfinite(waits.rows["wait"][first]).sum()}
    for suffix, chosen in {"": np.ones_like(first), _FIRST: first}.items():
        if not chosen.any():
            continue
        rows = waits.rows[chosen]
        sides = {"": waits.forecast[chosen], BASELINE + RENEWAL: waits.renewal[chosen]}
        for prefix, forecast in sides.items():
            found |= {prefix + _name(key, suffix): x for key, x in _scores(rows, forecast, tolerance).items()}
        counts = {f"onset_coverage_{level}": _held(rows, sides[""], level) for level in _spans(waits.forecast)}
        if waits.renewal.shape[1]:
            own, to_beat = (_pinball(rows, forecast) for forecast in sides.values())
            counts["onset_pinball_skill"] = (to_beat - own, to_beat)
            found[f"onset_pinball_skill{suffix}"] = _share(to_beat - own, to_beat)
        if n_bootstrap and not suffix:
            draws = CycleBootstrap(first, rows["cycle"].to_numpy(), n_bootstrap, seed)
            for name, (above, below) in counts.items():
                found |= interval(name, draws.ratio(above, below))
    return finite(found)


def _name(key: str, suffix: str) -> str:
    if key == "onset_hit_rate":  # observatories quote it for the first forecast, so that has the plain name
        return key if suffix else f"{key}_all"
    return key + suffix


def _first_of_repose(
    times: pd.DatetimeIndex, cycles: np.ndarray, catalogue: Catalogue, step: timedelta, delay: timedelta
) -> np.ndarray:
    """The first time that knew the previous eruption to have ended. A repose joined part way through has none."""
    ended = np.maximum.accumulate(np.r_[pd.NaT.value, np.maximum(catalogue.onsets.asi8, catalogue.ends.asi8)])
    since = (times - delay).asi8 - np.where(cycles > 0, ended[cycles], times.asi8)
    knows = since > 0
    follows_one = np.r_[since[0] > pd.Timedelta(step).value, knows[:-1] & (np.diff(cycles) == 0)]
    return knows & ~follows_one


def _spans(forecast: pd.DataFrame) -> list[int]:
    return [level for level, ends in SPANS.items() if set(ends) <= set(forecast)]


def _scores(rows: pd.DataFrame, forecast: pd.DataFrame, tolerance: timedelta | None) -> dict[str, float]:
    if not forecast.shape[1]:
        return {}
    found = {"onset_pinball_hours": _pinball(rows, forecast).mean()}
    for level in _spans(forecast):
        low, high = SPANS[level]
        found[f"onset_coverage_{level}"] = _share(*_held(rows, forecast, level))
        found[f"onset_width_{level}_hours"] = (forecast[high] - forecast[low]).median()
    if MEDIAN in forecast:
        median = forecast[MEDIAN]
        found["onset_error_hours"] = (rows["wait"] - median)[np.isfinite(rows["wait"])].abs().median()
        if tolerance:
            margin = tolerance / HOUR
            found["onset_hit_rate"] = _share(*_between(rows, median - margin, median + margin))
    return found


def _held(rows: pd.DataFrame, forecast: pd.DataFrame, level: int) -> tuple[np.ndarray, np.ndarray]:
    low, high = SPANS[level]
    return _between(rows, forecast[low], forecast[high])


def _between(rows: pd.DataFrame, low: pd.Series, high: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Whether each onset fell in its span, and whether that is known yet."""
    rounding = 1e-9
    inside = rows["wait"].between(low - rounding, high + rounding)
    return inside.to_numpy(), (np.isfinite(rows["wait"]) | (high < rows["end"])).to_numpy()


def _pinball(rows: pd.DataFrame, forecast: pd.DataFrame) -> np.ndarray:
    """Each row's mean loss over the quantiles. Cutting both sides at the record's end keeps the score proper."""
    end, levels = rows["end"].to_numpy()[:, None], np.array([QUANTILES[name] for name in forecast])
    late = np.minimum(rows["wait"].to_numpy()[:, None], end) - np.minimum(forecast.to_numpy(), end)
    return np.maximum(levels * late, (levels - 1) * late).mean(axis=1)


def _share(above: np.ndarray, below: np.ndarray) -> float:
    return float(above.sum() / below.sum()) if below.sum() else np.nan
