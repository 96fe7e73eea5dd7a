"""The figures of a template search."""

import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eruptcast.feature_extraction.scales import HOUR
from eruptcast.reporting.style import COLOURS, new_figure, plain
from eruptcast.studies.templates.checks import locate
from eruptcast.studies.templates.correlations import trailing_correlation
from eruptcast.studies.templates.study import TemplateStudy
from eruptcast.words import duration_words

_TEMPLATES_SHOWN, _PANELS_ACROSS, _MOST_PANELS = 3, 6, 60


def template_figures(study: TemplateStudy) -> dict[str, Figure]:
    """The templates that are drawn are the confirmed ones. With none, the first in rank is, and says so."""
    figures = {"shifted_catalogues": _shifted_figure(study)}
    if study.n_significant:
        figures["counts"] = _counts_figure(study, {"length_hours": "template length (h)", "stream": "stream"})
        figures["families"] = _counts_figure(study, {"family": "feature family"})
    if len(study.precursor_fits):
        figures["precursor_length"] = _precursor_figure(study)
    shown = study.confirmed.head(_TEMPLATES_SHOWN) if len(study.confirmed) else study.held_out.head(1)
    for number in range(len(shown)):
        figures[f"template_{number + 1}"] = _overlay_figure(study, shown.iloc[[number]])
    return figures


def _counts_figure(study: TemplateStudy, keys: Mapping[str, str]) -> Figure:
    """With length and stream, this is the paper's Figure 3."""
    figure, axes = new_figure(2, len(keys), size=(11, 5.5), sharex="col")
    for place, (key, words) in enumerate(keys.items()):
        counts, top, bottom = study.counts[key], axes[place], axes[len(keys) + place]
        names = [f"{name:g}" if key == "length_hours" else plain(name) for name in counts[key]]
        top.bar(names, counts["best"], color=COLOURS["blue"])
        top.yaxis.set_major_locator(MaxNLocator(integer=True))
        top.set(ylabel="best templates")
        bottom.bar(names, 100 * counts["significant"] / counts["tested"], color=COLOURS["orange"])
        bottom.set(xlabel=words, ylabel="significant (% of tested)")
    return figure


def _shifted_figure(study: TemplateStudy) -> Figure:
    figure, (axis,) = new_figure(size=(9, 3.5))
    days, found = study.shifted["shift_hours"] / 24, study.shifted["n_significant"]
    axis.plot(days, found, "o", color=COLOURS["grey"], label="shifted catalogues", clip_on=False)
    axis.plot(0, study.n_significant, "D", color=COLOURS["red"], label="true catalogue", clip_on=False)
    axis.set_yscale("symlog", linthresh=1, linscale=0.5)
    axis.yaxis.set_major_formatter("{x:,.0f}")
    axis.set(xlabel="shift (days)", ylabel="significant templates")
    axis.set_ylim(0, 3 * max(study.n_significant, found.max(), 3))
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def _precursor_figure(study: TemplateStudy) -> Figure:
    fits = study.precursor_fits
    figure, (axis,) = new_figure(size=(9, 3.2))
    colours = [COLOURS["blue" if length in study.likely_lengths else "grey"] for length in fits.index]
    axis.bar_label(axis.bar([f"{length / HOUR:g}" for length in fits.index], fits, color=colours), fmt="%.1f")
    axis.set(xlabel="precursor length (h)", ylabel="penalised gain in chi-square")
    axis.margins(y=0.1)
    return figure


def _overlay_figure(study: TemplateStudy, template: pd.DataFrame) -> Figure:
    """A panel for each eruption, or for an even sample of a long catalogue."""
    plan, row = study.plan, template.iloc[0]
    values, length, own = next(locate(template, study.series, plan))
    ends, onsets = (
        np.r_[plan.training.anchors, plan.held_out.anchors],
        plan.training.onsets.append(plan.held_out.onsets),
    )
    shown = np.union1d(np.arange(0, len(ends), -(-len(ends) // _MOST_PANELS)), np.flatnonzero(ends == own))
    n_rows = -(-len(shown) // _PANELS_ACROSS)
    figure, axes = new_figure(n_rows, _PANELS_ACROSS, size=(11, 1.1 + 1.15 * n_rows))
    hours, shape = length.rows(0) * (plan.grid / HOUR), values[length.rows(own)]
    matches = trailing_correlation(values, shape, ends, length.stride)
    for place, (axis, number) in enumerate(zip(axes, shown, strict=False)):
        colour = COLOURS["blue" if number < len(plan.training.anchors) else "orange"]
        match = "its own" if ends[number] == own else f"r = {matches[number]:.2f}".replace("r = nan", "no r")
        axis.set_title(f"{onsets[number]:%Y-%m-%d %H:%M}, {match}", fontsize=7.5, y=1, pad=2)
        _standardised(axis, hours, shape, "black", 0.8)
        rows = length.rows(ends[number])
        _standardised(axis, hours[rows >= 0], values[rows[rows >= 0]], colour, 1.5)
        lowest = place + _PANELS_ACROSS >= len(shown)
        axis.set(yticks=[], xticks=[hours[0], 0] if lowest else [])
        axis.tick_params(labelsize=8)
    for axis in axes[len(shown) :]:
        axis.remove()
    name = textwrap.shorten(str(row["feature"]), 100, placeholder="...")
    figure.suptitle(
        f"{plain(name)}, over {duration_words(length.duration)} ({'' if row['confirmed'] else 'not '}confirmed)\n"
        "The template (black) on training (blue) and held-out (orange) eruptions, standardised, by hours to the onset",
        fontsize=10,
        x=0.01,
        ha="left",
    )
    return figure


def _standardised(axis: Axes, hours: np.ndarray, values: np.ndarray, colour: str, width: float) -> None:
    centred = pd.Series(values, dtype=float).where(np.isfinite(values))
    centred -= centred.mean()
    axis.plot(hours, centred / (centred.std() or 1), color=colour, linewidth=width)
