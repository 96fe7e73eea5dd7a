"""Choose one channel, and find its gain through time."""

import fnmatch
import glob
import itertools
import logging
import math
import re
import time
from collections.abc import Iterable
from pathlib import Path

import obspy

from eruptcast.data.sources.waveforms.segments import SECOND, Epoch, Span, time_words
from eruptcast.errors import UserError

ALWAYS: Span = (-(2**62), 2**63 - 1)
_NM_PER_UNIT = {"m/s": 1e9, "cm/s": 1e7, "mm/s": 1e6, "um/s": 1e3, "nm/s": 1.0}
_LOG = logging.getLogger(__name__)


def channel_name(seed_id: str) -> str:
    """NET.STA.LOC.CHA in one spelling: a location of dashes or spaces is the blank one."""
    return re.sub(r"\.[- ]+(\.[^.]*)$", r".\1", seed_id)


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
                return channel_name(f"{network}.{station}.{location}.{code}")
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
    """The metadata in the file or glob of ``site.inventory``."""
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
                    name = channel_name(f"{network.code}.{station.code}.{channel.location_code}.{channel.code}")
                    found.append((name, (start, end), channel))
    return found


def gain_epochs(inventory: obspy.Inventory, channel: str, period: Span, where: str) -> list[Epoch]:
    """Nanometres a second for one count, in order of time.

    An epoch that was left open ends where a different one starts. Any others that disagree about some part of
    the period are refused.
    """
    listed, other_units = [], set()
    for name, span, metadata in channels_of(inventory, ALWAYS):
        sensitivity = metadata.response and metadata.response.instrument_sensitivity
        if name == channel and sensitivity and sensitivity.value:
            units = str(sensitivity.input_units).lower().replace("sec", "s")
            other_units |= {units} - _NM_PER_UNIT.keys()
            listed.append(Epoch(*span, _NM_PER_UNIT.get(units, 0) / abs(sensitivity.value)))
    if other_units and not any(epoch.gain for epoch in listed):
        raise UserError(
            f"{where} says that {channel} measures {', '.join(sorted(other_units))}, not velocity; "
            "choose a seismometer with site.channel"
        )
    closed = sorted(_closed(epoch, listed) for epoch in listed)
    for earlier, later in itertools.combinations(closed, 2):
        start, end = max(later.start, period[0]), min(earlier.end, later.end, period[1])
        if end - start > SECOND and not same_gain(earlier.gain, later.gain):
            one, other = (f"{1e9 / e.gain:g} counts per m/s" if e.gain else "not velocity" for e in (earlier, later))
            raise UserError(
                f"{where} has conflicting epochs for {channel}: from {time_words(start)} to {time_words(end)} its "
                f"sensitivity is both {one} and {other}. Give as site.inventory a copy without the wrong epoch, or "
                "leave that period out with site.start and site.end"
            )
    epochs, reached = [], ALWAYS[0]
    for epoch in closed:
        if epoch.gain and epoch.end > reached:
            epochs.append(epoch._replace(start=max(epoch.start, reached)))
            reached = epoch.end
    return epochs


def same_gain(one: float, other: float) -> bool:
    """Whether two gains differ by no more than rounding."""
    return math.isclose(one, other, rel_tol=0.01)


def _closed(epoch: Epoch, listed: list[Epoch]) -> Epoch:
    if epoch.end < time.time_ns():
        return epoch
    changes = (other.start for other in listed if other.start > epoch.start and other.gain != epoch.gain)
    return epoch._replace(end=min([epoch.end, *changes]))
