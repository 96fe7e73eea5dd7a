"""One version's forecasts in one pass, as rows for the log. Every value in them comes from `Model.predict`."""

import hashlib
import math
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.data.catalogue import Catalogue
from eruptcast.forecasting.kinds import Model
from eruptcast.forecasting.table import DEGRADED, ERUPTING, OK
from eruptcast.monitoring.deployed import Deployed
from eruptcast.monitoring.feed import Streams
from eruptcast.monitoring.rows import Row, as_row


def delays(model: Model) -> tuple[timedelta, timedelta]:
    """How late the model takes rows, and onsets, to become known."""
    conditions = model.conditions
    return conditions.delay or timedelta(0), conditions.catalogue_delay or timedelta(0)


def basis(model: Model, catalogue: Catalogue | None, time: pd.Timestamp) -> str:
    """A digest of what the catalogue tells a forecast that is issued at ``time``."""
    if catalogue is None or model.outlook is None:
        return ""
    limit = time - delays(model)[1]
    known = catalogue.between(end=limit)
    parts = [known.erupting(pd.DatetimeIndex([time]))]
    if model.uses_history:
        parts += [known.onsets.asi8, np.where(known.ends <= limit, known.ends.asi8, 0)]
        parts += [np.nan_to_num(values, nan=np.inf) for values in known.columns.values()]
        parts.append(known.unobserved[known.unobserved <= limit.value])
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Issuer:
    """A version in a role, with the inputs of this pass."""

    role: str
    deployed: Deployed
    streams: Streams
    catalogue: Catalogue | None
    doubt: str | None
    """What is wrong with the catalogue. It degrades the forecasts of a model that uses one."""
    now: pd.Timestamp
    replay: bool

    @property
    def model(self) -> Model:
        return self.deployed.model

    @property
    def reach(self) -> pd.Timestamp:
        """The latest issue time that the data allows and that has come."""
        delay = delays(self.model)[0]
        return min(self.streams.end, (self.now - delay).floor(self.streams.interval)) + delay

    @property
    def last_due(self) -> pd.Timestamp:
        """The same, on the model's grid of issue times."""
        return min(self.streams.end + delays(self.model)[0], self.now).floor(self.model.scales.step)

    def regular(self, since: pd.Timestamp) -> list[Row]:
        """The forecasts on the grid, from ``since`` to the last whose time has come."""
        if since > self.last_due:
            return []
        table = self.model.predict(self.streams.table, self.catalogue, since=since)
        on_grid = table["time"] == table["time"].dt.floor(self.model.scales.step)
        return self._rows(table[on_grid & table["time"].between(since, self.last_due)])

    def at(self, time: pd.Timestamp) -> Row:
        """The last forecast that `predict` gives from the data that is known at ``time``."""
        return self._rows(self.model.predict(self._known(time), self.catalogue, since="latest"))[-1]

    def reproduces(self, row: Row) -> bool:
        """Whether a recorded forecast is what this version gives now for its time."""
        if row["version"] != self.deployed.version or pd.Timestamp(row["time"]) > self.reach:
            return False
        again = self.at(pd.Timestamp(row["time"]))
        same_words = all(again.get(name) == row.get(name) for name in ("time", "status", "regime"))
        return same_words and math.isclose(again.get("probability", 0), row.get("probability", 0), rel_tol=1e-6)

    def drivers(self, time: pd.Timestamp) -> list[dict[str, Any]]:
        """What drives the forecast of ``time``, and not a later one."""
        found = self.model.explain(self._known(time), self.catalogue)  # type: ignore[attr-defined]
        return [as_row(driver) for driver in found.to_dict("records")]

    def stamps(self) -> Row:
        """The columns that the monitor adds to each forecast."""
        age = max(self.now - self.streams.end, timedelta(0)).total_seconds()
        stamps = {"role": self.role, "issued_at": self.now, "data_age_s": age, "version": self.deployed.version}
        if outlook := self.model.outlook:
            stamps |= outlook._asdict() | {"horizon": format_duration(outlook.horizon)}
        simulated = self.streams.simulated or self.model.about.get("simulated")
        return as_row(stamps | {"revision": 0, "replay": self.replay, "simulated": True if simulated else None})

    def _known(self, time: pd.Timestamp) -> pd.DataFrame:
        return self.streams.until(time - delays(self.model)[0])

    def _rows(self, table: pd.DataFrame) -> list[Row]:
        stamps, rows = self.stamps(), []
        erupting = np.zeros(len(table), bool)
        if self.catalogue is not None and self.model.outlook:
            erupting = self.catalogue.erupting(pd.DatetimeIndex(table["time"]))
        for values, in_eruption in zip(table.to_dict("records"), erupting, strict=True):
            row = stamps | as_row(values)
            if in_eruption and row["status"] != ERUPTING:
                row = {name: x for name, x in row.items() if not name.startswith(("probability", "onset_", "score"))}
                row |= {"status": ERUPTING, "reason": "an eruption is under way", "alert": False}
            elif self.doubt and self.model.uses_history and row["status"] in (OK, DEGRADED):
                row |= {"status": DEGRADED, "reason": "; ".join(filter(None, [row.get("reason"), self.doubt]))}
            rows.append(row)
        return rows
