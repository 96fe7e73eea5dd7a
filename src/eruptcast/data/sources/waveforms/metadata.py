"""A service's StationXML, kept so that it outlasts an outage."""

import contextlib
import io
import time
from pathlib import Path

import obspy

from eruptcast.config.waveforms import FdsnSettings
from eruptcast.data.sources.polling import note, skipping_if_unwritable
from eruptcast.data.sources.waveforms.client import Client, ServiceError
from eruptcast.errors import UserError
from eruptcast.files import replacing

_LIFE_S = 3600


def fetch_inventory(settings: FdsnSettings, pattern: str, store: Path) -> obspy.Inventory:
    """The channels that match, asked for at most once an hour. Only an answer that lists some replaces the copy."""
    kept, age_s = obspy.Inventory(), float("inf")
    with contextlib.suppress(OSError, ServiceError):
        kept, age_s = _parse(store.read_bytes()), time.time() - store.stat().st_mtime
    if kept and age_s < _LIFE_S:
        return kept

    def accept(text: bytes) -> obspy.Inventory:
        fresh = _parse(text)
        if fresh.get_contents()["channels"]:
            with skipping_if_unwritable(), replacing(store) as temporary:
                temporary.write_bytes(text)
        elif kept:
            raise ServiceError(f"The station service no longer lists {pattern}")
        return fresh

    try:
        return Client(settings, store.with_suffix(".json")).stations(pattern, accept)
    except ServiceError as error:
        if not kept:
            raise UserError(f"No metadata for {pattern}: {error}") from None
        note(f"Using the metadata fetched earlier. {error}")
        return kept


def _parse(text: bytes) -> obspy.Inventory:
    try:
        return obspy.read_inventory(io.BytesIO(text), format="STATIONXML") if text else obspy.Inventory()
    except Exception:  # noqa: BLE001 - ObsPy's readers raise every kind, Exception itself included.
        raise ServiceError("The station service sent a page that is not StationXML") from None
