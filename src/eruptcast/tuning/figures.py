"""The table and the figures of a search's trials."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eruptcast.reporting.style import COLOURS, new_figure, plain
from eruptcast.tuning.settings import Range, Space
from eruptcast.tuning.space import importances, label, ordered_choices
from eruptcast.tuning.trials import Goals, Trial

_MOST_TICKS = 12


def trial_table(trials: Sequence[Trial], goals: Goals) -> pd.DataFrame:
    """A row for each trial. Only complete ones have scores, since the others saw fewer folds."""
    return pd.DataFrame(
        {"trial": trial.number, "outcome": trial.outcome}
        | {key: shown_value(value) for key, value in trial.params.items()}
        | dict.fromkeys(goals, np.nan)
        | (trial.scores if trial.outcome == "complete" else {})
        | {"reason": trial.reason, "run_id": trial.run_id}
        for trial in trials
    )


def shown_value(value: Any) -> str:
    """A setting's value, as a table or a label shows it."""
    return "null" if value is None else f"{value:.4g}" if isinstance(value, float) else str(label(value))


def in_words(name: str) -> str:
    """A score's or a column's name as a heading. A config key stays as it is typed."""
    return name if "." in name else name.replace("_", " ").capitalize()


def search_figures(
    trials: Sequence[Trial], space: Space, goals: Goals, front: Sequence[Trial]
) -> dict[str, tuple[str, Figure]]:
    """Each figure with its caption, by name. There must be a complete trial."""
    goal, direction = next(iter(goals.items()))
    sign = 1 if direction == "maximize" else -1
    complete = sorted((t for t in trials if t.outcome == "complete"), key=lambda trial: sign * trial.scores[goal])
    figures = {
        "history": ("Each trial, and the best so far.", _history(trials, goal, sign)),
        "importance": (
            "Each key's share in the complete trials' differences.",
            _importance(importances(space, goals, complete), goal),
        ),
        "parallel_coordinates": ("A line for each complete trial.", _parallel(complete, space, goal, sign)),
    }
    lists = ordered_choices(space)
    pair = sorted(lists, key=lambda key: key not in ("scales.window", "scales.horizon"))[:2]
    if len(pair) == 2:
        name = "_by_".join(key.rpartition(".")[2] for key in pair)
        caption = "The best complete trial in each cell. An x marks a cell whose trials were pruned or skipped."
        figures[name] = (caption, _map(trials, {key: lists[key] for key in pair}, goal, sign))
    if len(goals) > 1:
        figures["pareto_front"] = ("The trials that no other beats on every goal.", _front(complete, front, goals))
    return figures


def _colours(sign: int) -> str:
    return "viridis" if sign > 0 else "viridis_r"


def _history(trials: Sequence[Trial], goal: str, sign: int) -> Figure:
    figure, (axis,) = new_figure()
    for outcome, marker, colour in (("complete", "o", "blue"), ("pruned", "x", "grey")):
        if points := [(trial.number, trial.scores[goal]) for trial in trials if trial.outcome == outcome]:
            numbers, values = np.array(points).T
            name = outcome if outcome == "complete" else "pruned (on fewer folds)"
            axis.plot(numbers, values, marker, color=COLOURS[colour], label=name)
            if outcome == "complete":
                best = sign * np.maximum.accumulate(sign * values)
                steps = np.r_[numbers, trials[-1].number], np.r_[best, best[-1]]
                axis.step(*steps, where="post", color=COLOURS["orange"], label="best so far", zorder=1)
    axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    axis.set(xlabel="trial", ylabel=in_words(goal), title="History of the search")
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _importance(importance: Mapping[str, float], goal: str) -> Figure:
    figure, (axis,) = new_figure(size=(8, 1.8 + 0.35 * len(importance)))
    axis.barh([plain(key) for key in reversed(list(importance))], list(importance.values())[::-1])
    axis.set(xlabel="share of importance (fANOVA)", title=f"{in_words(goal)}: what decides it", xlim=(0, 1))
    if not importance:
        axis.text(0.5, 0.5, "Too few distinct complete trials to say", ha="center", transform=axis.transAxes)
        axis.set_yticks([])
    return figure


def _parallel(complete: Sequence[Trial], space: Space, goal: str, sign: int) -> Figure:
    figure, (axis,) = new_figure(size=(max(8, 1.9 * (len(space) + 1)), 4.5))
    values = np.array([trial.scores[goal] for trial in complete])
    axes = space | ordered_choices(space)
    columns = [_place([trial.params[key] for trial in complete], choices) for key, choices in axes.items()]
    spread = np.ptp(values) or 1
    columns.append(((values - values.min()) / spread, {0: f"{values.min():.3f}", 1: f"{values.min() + spread:.3f}"}))
    heights = np.array([places for places, _ in columns]).T
    lines = LineCollection([list(enumerate(row)) for row in heights], array=values, cmap=_colours(sign), alpha=0.8)
    lines.set_linewidth([1.2] * (len(values) - 1) + [3.5])
    axis.add_collection(lines)
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
    for x, (_, ticks) in enumerate(columns):
        axis.axvline(x, color=COLOURS["grey"], linewidth=0.8)
        for height, text in ticks.items():
            axis.text(x - 0.03, height, plain(text), ha="right", va="center", fontsize=8, bbox=box)
    axis.set_xticks(range(len(columns)), [*map(plain, space), in_words(goal)], fontsize=9)
    axis.set(xlim=(-0.4, len(space) + 0.1), ylim=(-0.05, 1.05), yticks=[], title="Complete trials; the best is bold")
    axis.spines[["left", "bottom"]].set_visible(False)
    figure.colorbar(lines, label=in_words(goal))
    return figure


def _place(values: Sequence[Any], choices: Sequence[Any] | Range) -> tuple[np.ndarray, dict[float, str]]:
    """Each value's height from 0 to 1 on its axis, and the axis's labels by height."""
    if isinstance(choices, Range):
        scaled = np.array([choices.low, choices.high, *values], float)
        scaled = np.log(scaled) if choices.log else scaled
        return (scaled[2:] - scaled[0]) / (scaled[1] - scaled[0]), {
            0: shown_value(choices.low),
            1: shown_value(choices.high),
        }
    heights = np.linspace(0, 1, len(choices)) if len(choices) > 1 else np.array([0.5])
    ticks = list(zip(heights, map(shown_value, choices), strict=True))[:: -(-len(choices) // _MOST_TICKS)]
    return heights[[choices.index(value) for value in values]], dict(ticks)


def _map(trials: Sequence[Trial], pair: Mapping[str, list[Any]], goal: str, sign: int) -> Figure:
    figure, (axis,) = new_figure(size=(8, 5))
    (down, rows), (across, columns) = pair.items()
    best, tried = np.full((len(rows), len(columns)), np.nan), set()
    for trial in trials:
        cell = rows.index(trial.params[down]), columns.index(trial.params[across])
        if trial.outcome == "complete":
            best[cell] = sign * np.fmax(sign * best[cell], sign * trial.scores[goal])
        if trial.outcome in ("complete", "pruned", "skipped"):
            tried.add(cell)
    image = axis.imshow(best, origin="lower", aspect="auto", cmap=_colours(sign))
    for row, column in tried if max(best.shape) <= _MOST_TICKS else ():
        value = best[row, column]
        dark = not np.isnan(value) and sum(image.to_rgba(value)[:3]) < 1.3
        text = "x" if np.isnan(value) else f"{value:.3f}"
        axis.text(column, row, text, ha="center", va="center", color="white" if dark else "black")
    for ticks, choices in ((axis.set_xticks, columns), (axis.set_yticks, rows)):
        places = range(0, len(choices), -(-len(choices) // _MOST_TICKS))
        ticks(places, [plain(shown_value(choices[place])) for place in places])
    axis.set(xlabel=plain(across), ylabel=plain(down), title="The best trial in each cell")
    figure.colorbar(image, label=in_words(goal))
    return figure


def _front(complete: Sequence[Trial], front: Sequence[Trial], goals: Goals) -> Figure:
    figure, (axis,) = new_figure(size=(7, 5))
    first, second, *_ = goals
    for trials, style, colour, name in ((complete, "o", "grey", "trials"), (front, "o-", "orange", "Pareto front")):
        points = np.array([(trial.scores[second], trial.scores[first]) for trial in trials])
        axis.plot(*points.T, style, color=COLOURS[colour], label=name)
    for trial in front:
        place = trial.scores[second], trial.scores[first]
        axis.annotate(str(trial.number), place, xytext=(4, 4), textcoords="offset points", fontsize=8)
    axis.set(xlabel=in_words(second), ylabel=in_words(first), title="One goal against the other")
    axis.legend(frameon=False)
    return figure
