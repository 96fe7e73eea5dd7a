"""Messages about the catalogue, which only a person can put right. Each fault is named once while it stands."""

from collections.abc import Iterator
from datetime import timedelta

import pandas as pd

from eruptcast.monitoring.events import Event
from eruptcast.monitoring.settings import MonitorConfig
from eruptcast.monitoring.state import State

SERVICE_GRACE = timedelta(minutes=30)
"""A catalogue service that fails for less long than this wakes nobody."""
_SERVICE_DOWN = "The catalogue's service has been failing, so new eruptions are not being learnt of."


def fault_notices(state: State, config: MonitorConfig, now: pd.Timestamp) -> Iterator[Event]:
    """One message for the faults that are new in this pass."""
    known, faults = state.catalogue, state.catalogue.faults
    if config.site.geysertimes and config.site.eruptions is None:
        state.service_down_since = (state.service_down_since or now) if faults else None
        faults = [_SERVICE_DOWN] if now - (state.service_down_since or now) >= SERVICE_GRACE else []
    standing = [*faults, *known.missing, *(() if config.monitor.now else known.future)]
    if new := [fault for fault in standing if fault not in state.announced]:
        consequence = ["Forecasts go on from the last good catalogue, and are marked as degraded."] * bool(known.doubt)
        yield Event("catalogue", now, "check the catalogue", "\n".join([*new, *consequence]))
    state.announced = standing
