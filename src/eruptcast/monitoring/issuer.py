"""One version's forecasts in one pass, as rows for the log. Every value in them comes from `Model.predict`."""

import hashlib
import math
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.data.catalogue import Catalogue
from eruptcast.forecasting.kinds import Model
from eruptcast.forecasting.table import DEGRADED, WITH_PROBABILITY
from eruptcast.monitoring.catalogue import KnownCatalogue
from eruptcast.monitoring.deployed import Deployed
from eruptcast.monitoring.feed import Streams
from eruptcast.monitoring.rows import Row, as_row


def delays(model: Model) -> tuple[timedelta, timedelta]:
    """How late the model takes rows, and onsets, to become known, in whole rows."""
    conditions, row = model.conditions, model.scales.interval
    given = (conditions.delay if model.stream_names else None, conditions.catalogue_delay)
    streams, onsets = (pd.Timedelta(delay or 0).ceil(row).to_pytimedelta() for delay in given)
    return streams, onsets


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
    known: KnownCatalogue
    now: pd.Timestamp
    replay: bool

    @property
    def model(self) -> Model:
        return self.deployed.model

    @cached_property
    def catalogue(self) -> Catalogue | None:
        return self.known.catalogue

    @property
    def reach(self) -> pd.Timestamp:
        """The latest issue time that the data allows and that has come."""
        return min(self.streams.end + delays(self.model)[0], self.now).floor(self.model.scales.interval)

    @property
    def last_due(self) -> pd.Timestamp:
        """The same, on the model's grid of issue times."""
        return self.reach.floor(self.deployed.step)

    def regular(self, since: pd.Timestamp) -> list[Row]:
        """The forecasts on the grid, from ``since`` to the last whose time has come."""
        if since > self.last_due:
            return []
        table = self.model.predict(self.streams.table, self.catalogue, since=since)
        on_grid = table["time"] == table["time"].dt.floor(self.deployed.step)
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
        found = self.model.explain(self._known(time), self.catalogue)
        return [as_row(driver) for driver in found.to_dict("records")]

    def stamps(self) -> Row:
        """The columns that the monitor adds to each forecast."""
        age = max(self.now - self.streams.end, timedelta(0)).total_seconds()
        stamps = {"role": self.role, "issued_at": self.now, "data_age_s": age, "version": self.deployed.version}
        if outlook := self.model.outlook:
            stamps |= outlook._asdict() | {"horizon": format_duration(outlook.horizon)}
        simulated = self.streams.simulated or self.known.simulated or self.model.about.get("simulated")
        return as_row(stamps | {"revision": 0, "replay": self.replay, "simulated": True if simulated else None})

    def _known(self, time: pd.Timestamp) -> pd.DataFrame:
        return self.streams.until(time - delays(self.model)[0])

    def _rows(self, table: pd.DataFrame) -> list[Row]:
        stamps, doubt = self.stamps(), self.known.doubt if self.model.uses_history else None
        rows = [stamps | as_row(values) for values in table.to_dict("records")]
        for row in rows:
            if doubt and row["status"] in WITH_PROBABILITY:
                row |= {"status": DEGRADED, "reason": f"{row.get('reason', '')} {doubt}".strip()}
        return rows
