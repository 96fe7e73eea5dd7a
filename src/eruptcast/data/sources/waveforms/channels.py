"""Choose one channel, and find its gain through time."""

import fnmatch
import glob
import logging
import re
from collections.abc import Iterable
from pathlib import Path

import obspy

from eruptcast.data.sources.waveforms.segments import Epoch, Span
from eruptcast.errors import UserError

ALWAYS: Span = (-(2**62), 2**63 - 1)
_NM_PER_UNIT = {"m/s": 1e9, "cm/s": 1e7, "mm/s": 1e6, "um/s": 1e3, "nm/s": 1.0}
_LOG = logging.getLogger(__name__)


def channel_pattern(channel: str | None) -> str:
    """``site.channel`` as NET.STA.LOC.CHA."""
    text = (channel or "*").strip().upper()
    if re.fullmatch(r"[\w*?.-]+", text):
        match text.split("."):
            case [code]:
                return f"*.*.*.{code}"
            case [network, station]:
                return f"{network}.{station}.*.*"
            case [network, station, location, code]:
                return f"{network}.{station}.{location.strip('-')}.{code}"
    raise UserError(f"site.channel={channel} is not a channel; write NET.STA.LOC.CHA, as in NZ.WIZ.10.HHZ")


def choose_channel(found: Iterable[str], wanted: str | None, where: str) -> str:
    """The one channel that matches, or else the one vertical seismometer among those that do."""
    every, pattern = sorted(set(found)), channel_pattern(wanted)
    matching = [name for name in every if fnmatch.fnmatchcase(name.upper(), pattern)]
    if not matching:
        raise UserError(f"site.channel={wanted} matches nothing in {where}, which has {_listed(every)}")
    vertical = [name for name in matching if re.search(r"(\.|[HLP])Z$", name.upper())] or matching
    if len(vertical) > 1:
        raise UserError(
            f"{where} has several channels: {_listed(vertical)}. Choose one, as in site.channel={vertical[0]}"
        )
    if len(matching) > 1:
        _LOG.info("Using %s, the only vertical seismometer among %s", vertical[0], _listed(matching))
    return vertical[0]


def _listed(names: list[str]) -> str:
    return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")


def read_inventory(name: str) -> obspy.Inventory:
    path = Path(name).expanduser().absolute()
    try:
        return obspy.read_inventory(glob.escape(str(path)) if path.exists() else str(path))
    except Exception as error:  # noqa: BLE001 - ObsPy's readers raise every kind, Exception itself included.
        raise UserError(f"site.inventory={name} cannot be read as StationXML: {error}") from None


def channels_of(inventory: obspy.Inventory, period: Span) -> list[tuple[str, Span, obspy.core.inventory.Channel]]:
    """The name, span and metadata of each channel epoch that touches a period."""
    found = []
    for network in inventory:
        for station in network:
            for channel in station:
                start = ALWAYS[0] if channel.start_date is None else max(channel.start_date.ns, ALWAYS[0])
                end = ALWAYS[1] if channel.end_date is None else min(channel.end_date.ns, ALWAYS[1])
                if start < period[1] and end > period[0]:
                    name = f"{network.code}.{station.code}.{channel.location_code}.{channel.code}"
                    found.append((name, (start, end), channel))
    return found


def gain_epochs(inventory: obspy.Inventory, channel: str, where: str) -> list[Epoch]:
    """Nanometres a second for one count, in order of time. An epoch that was left open ends at the next."""
    epochs, other_units = set(), set()
    for name, span, metadata in channels_of(inventory, ALWAYS):
        sensitivity = metadata.response and metadata.response.instrument_sensitivity
        if name == channel and sensitivity and sensitivity.value:
            units = str(sensitivity.input_units).lower().replace("sec", "s")
            if units in _NM_PER_UNIT:
                epochs.add(Epoch(*span, _NM_PER_UNIT[units] / abs(sensitivity.value)))
            else:
                other_units.add(units)
    if other_units and not epochs:
        raise UserError(
            f"{where} says that {channel} measures {', '.join(sorted(other_units))}, not velocity; "
            "choose a seismometer with site.channel"
        )
    ordered = sorted(epochs)
    following = [*(epoch.start for epoch in ordered[1:]), ALWAYS[1]]
    return [epoch._replace(end=min(epoch.end, start)) for epoch, start in zip(ordered, following, strict=False)]
