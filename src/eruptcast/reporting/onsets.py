"""The forecast time of the next onset: its fan chart, and its record in a table and in words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eruptcast.evaluation.evidence import Evidence
from eruptcast.evaluation.onsets import MEDIAN, RENEWAL, SPANS, Waits
from eruptcast.evaluation.rows import BASELINE
from eruptcast.reporting.style import COLOURS, date_axis, fixed_figure, legend_above, thinned, time_unit
from eruptcast.reporting.summaries import hours_words
from eruptcast.words import counted, duration_words

_FANS, _FIRSTS = 8, 60
_SHADES = {90: "#CCE3F0", 50: "#7FB8D8"}


def fan_figure(waits: Waits) -> Figure:
    """Above, the forecast wait through the last few reposes. Below, each repose's first forecast and its outcome."""
    firsts = np.flatnonzero(waits.rows["first"] & np.isfinite(waits.rows["wait"]))
    figure, axes = fixed_figure(1 + bool(len(firsts)), height=6.4 if len(firsts) else 3.6, gap=0.9)
    _draw_fans(axes[0], waits)
    if len(firsts):
        _draw_firsts(axes[1], waits, firsts)
    return figure


def _draw_fans(axis: Axes, waits: Waits) -> None:
    cycles = waits.rows["cycle"].to_numpy()
    shown = np.unique(cycles)[-_FANS:]
    parts = [np.flatnonzero(cycles == cycle) for cycle in shown]
    # Each repose's last row is repeated and then blanked, so that no line joins two reposes.
    parts = [np.r_[part[thinned(len(part), 250)], part[-1]] for part in parts]
    places, breaks = np.concatenate(parts), np.cumsum([len(part) for part in parts]) - 1
    values = waits.forecast.iloc[places].assign(wait=waits.rows["wait"].iloc[places].replace(np.inf, np.nan))
    values.iloc[breaks] = np.nan
    top = _top(values)
    unit, hours = time_unit(top)
    values, times = values / hours, waits.rows["time"].iloc[places].to_numpy("datetime64[ns]")
    for level, shade in _SHADES.items():
        if set(SPANS[level]) <= set(values):
            axis.fill_between(times, *(values[end] for end in SPANS[level]), color=shade, label=f"{level}% span")
    if MEDIAN in values:
        axis.plot(times, values[MEDIAN], color=COLOURS["blue"], label="median")
    axis.plot(times, values["wait"], color=COLOURS["red"], linestyle="--", label="true wait")
    axis.set(ylabel=f"{unit} to the next onset", ylim=(0, top / hours))
    axis.margins(x=0.01)
    date_axis(axis)
    legend_above(axis, f"The last {counted(len(shown), 'repose')}")


def _draw_firsts(axis: Axes, waits: Waits, firsts: np.ndarray) -> None:
    shown = firsts[-_FIRSTS:]
    values = waits.forecast.iloc[shown].assign(wait=waits.rows["wait"].iloc[shown])
    top = _top(values)
    unit, hours = time_unit(top)
    values, numbers = values / hours, np.arange(len(firsts))[-_FIRSTS:] + 1
    for level, shade in _SHADES.items():
        if set(SPANS[level]) <= set(values):
            axis.vlines(numbers, *(values[end] for end in SPANS[level]), color=shade, linewidth=7)
    if MEDIAN in values:
        axis.plot(numbers, values[MEDIAN], "_", color=COLOURS["blue"], markersize=7, label="median")
    axis.plot(numbers, values["wait"], "o", color=COLOURS["red"], markersize=4, label="true wait")
    axis.set(xlabel="repose of the test period", ylabel=f"{unit} to the next onset", ylim=(0, top / hours))
    axis.locator_params(axis="x", integer=True)
    legend_above(axis, "The first forecast of each repose")


def _top(values: pd.DataFrame) -> float:
    """Room for every true wait, and for the spans unless they dwarf those."""
    longest = values["wait"].max()
    return max(1e-3, 1.05 * float(np.fmin(values.max().max(), 2 * longest)))


def onset_table(evidence: Evidence) -> pd.DataFrame:
    """The record of the quantiles beside the renewal baseline's: for first forecasts, and over all times."""
    measures = {
        "Onsets inside the 90% span": "onset_coverage_90",
        "Onsets inside the 50% span": "onset_coverage_50",
        "Width of the 90% span": "onset_width_90_hours",
        "Width of the 50% span": "onset_width_50_hours",
        "Error of the median": "onset_error_hours",
        "Pinball skill": "onset_pinball_skill",
    }
    keys = {words: (f"{key}_first", key) for words, key in measures.items()}
    if evidence.tolerance:
        keys[f"Within {duration_words(evidence.tolerance)} of the median"] = ("onset_hit_rate", "onset_hit_rate_all")
    rows = [
        [words, *(_shown(evidence.metrics, prefix + key) for key in pair for prefix in ("", BASELINE + RENEWAL))]
        for words, pair in keys.items()
        if pair[1] in evidence.metrics
    ]
    return pd.DataFrame(rows, columns=["Measure", "First forecast", "Renewal's first", "All times", "Renewal's, all"])


def onset_summary(evidence: Evidence) -> str:
    """The record of the first forecast of each repose, which is the one that observatories publish."""
    metrics, parts = evidence.metrics, []
    if "onset_coverage_90_first" in metrics:
        held, width = (_shown(metrics, f"onset_{key}_first") for key in ("coverage_90", "width_90_hours"))
        parts.append(f"the 90% span held {held} of the onsets and was typically {width} wide")
    if evidence.tolerance and "onset_hit_rate" in metrics:
        parts.append(f"{metrics['onset_hit_rate']:.0%} came within {duration_words(evidence.tolerance)} of the median")
    elif "onset_error_hours_first" in metrics:
        parts.append(f"the median was typically {_shown(metrics, 'onset_error_hours_first')} out")
    if not parts:
        return ""
    count = counted(metrics["n_timed_onsets"], "repose")
    return f"In the first forecast of each of {count} that the test holds whole, {', and '.join(parts)}."


def _shown(metrics: Mapping[str, float], key: str) -> str:
    if key not in metrics:
        return "-"
    if "hours" in key:
        return hours_words(metrics[key])
    return f"{metrics[key]:.2f}" if "skill" in key else f"{metrics[key]:.0%}"
