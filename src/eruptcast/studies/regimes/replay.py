"""The causal analysis: a map of the past follows the rest of the record, as a monitor would have."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.config.regime_map import MapSettings
from eruptcast.studies.regimes.density import NONE, reach, runs
from eruptcast.studies.regimes.hindsight import regime_table
from eruptcast.studies.regimes.map import MapReading, RegimeMap, fit_map
from eruptcast.studies.regimes.windows import Cutter, Windows

_DAY = timedelta(days=1)


@dataclass(frozen=True, eq=False)
class Replay:
    """What a map of the past made of the rest of a record."""

    start: pd.Timestamp
    """The map knows nothing from here on."""
    windows: Windows
    map: RegimeMap
    reading: MapReading
    regimes: pd.DataFrame
    changes: pd.DataFrame
    """Each departure from a regime, with the times at which it `began`, was `flagged`, and was `confirmed`."""
    unfamiliar: pd.DataFrame
    """The spells of windows that fit no cluster, or lie in a regime of those. `alert_days` had a novelty above 1."""

    @property
    def metrics(self) -> dict[str, float]:
        """Counts of the changes, and the shares of the later windows that were unfamiliar and in alert."""
        confirmed, tested = self.changes[self.changes["outcome"] == "confirmed"], self.windows.times > self.start
        usable = tested & self.windows.usable
        return {
            "n_changes": len(confirmed),
            "n_withdrawn": int((self.changes["outcome"] == "withdrawn").sum()),
            "median_days_to_flag": ((confirmed["flagged"] - confirmed["began"]) / _DAY).median(),
            "unfamiliar_share": self.unfamiliar["days"].sum() / (usable.sum() * self.map.cutter.window / _DAY),
            "alert_share": float((self.reading.novelty[usable] > 1).mean()),
        }


def replay(
    windows: Windows,
    cutter: Cutter,
    settings: MapSettings,
    seed: int,
    start: pd.Timestamp,
    delay: timedelta | None = None,
) -> Replay:
    """``windows`` must have been scaled on nothing from ``start`` onwards. Each is known ``delay`` after its end."""
    fitted, _ = fit_map(windows.only(windows.times <= start), cutter, settings, seed)
    reading, times, tested = fitted.follow(windows), windows.times, windows.times > start
    known = times + (delay or timedelta(0))
    labels, departures = trace(reading, fitted.shortest, reach(fitted.bandwidth))
    names = np.array([*fitted.names, None], object)
    first, flagged, closed, old, new = np.array(departures, int).reshape(-1, 5).T
    outcome = np.select([closed == NONE, old == new], ["pending", "withdrawn"], "confirmed")
    changes = pd.DataFrame(
        {
            "began": times[first] - cutter.window,
            "flagged": known[flagged],
            "confirmed": known[closed].where(outcome == "confirmed"),
            "from": names[old],
            "to": names[np.where(outcome == "confirmed", new, reading.dominant[flagged])],
            "outcome": outcome,
        }
    )[tested[flagged]].reset_index(drop=True)
    misfit = (reading.cluster == fitted.unfamiliar) | (labels == fitted.unfamiliar)
    marks = np.where(windows.usable & tested, misfit, NONE)
    spells = [places for places in runs(marks, fitted.shortest) if marks[places[0]]]
    unfamiliar = regime_table(fitted, windows, spells, reading.cluster)[["start", "end", "days"]]
    first_misfits = [places[(reading.cluster[places] == fitted.unfamiliar).argmax()] for places in spells]
    unfamiliar.insert(1, "flagged", known[np.array(first_misfits, int)])
    unfamiliar["alert_days"] = [(reading.novelty[places] > 1).sum() * (cutter.window / _DAY) for places in spells]
    regimes = regime_table(fitted, windows, runs(np.where(tested, labels, NONE), fitted.shortest), labels)
    return Replay(start, windows, fitted, reading, regimes, changes, unfamiliar)


def trace(reading: MapReading, shortest: int, lag: int) -> tuple[np.ndarray, list[tuple[int, ...]]]:
    """Each window's regime, dated back to where it began, and each departure from a confirmed regime.

    A departure is its first window, the window that flagged it, the one that closed it (NONE while it is open),
    and the clusters before and after. It is flagged when the regime's cluster stops dominating, and closed when
    that cluster returns or another is confirmed.
    """
    labels = np.full(len(reading.cluster), NONE)
    departures: list[tuple[int, ...]] = []
    present = np.flatnonzero(reading.cluster != NONE)
    standing, since, first, flagged = NONE, 0, NONE, NONE
    for row, place in enumerate(present.tolist()):
        leading, regime = reading.dominant[place], reading.regime[place]
        if row and place - present[row - 1] > shortest:
            since = row
        if standing != NONE and flagged == NONE and leading != standing:
            recent = present[max(since, present.searchsorted(place - lag)) : row + 1]
            first, flagged = recent[_onset(reading.cluster[recent] != standing)], place
        if leading not in (standing, regime):
            continue
        if leading != standing or flagged != NONE:
            held = present[since:row]
            labels[held[-shortest:] if flagged == NONE else held[held >= first]] = leading
        if flagged != NONE:
            departures.append((first, flagged, place, standing, leading))
        standing, flagged, labels[place] = leading, NONE, leading
    if flagged != NONE:
        labels[first:] = NONE
        departures.append((first, flagged, NONE, standing, NONE))
    return labels, departures


def _onset(changed: np.ndarray) -> int:
    """The place from which changed windows most outnumber the others; the latest of equals."""
    return len(changed) - 1 - int(np.where(changed, 1, -1)[::-1].cumsum().argmax())
