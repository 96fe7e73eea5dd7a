"""Read traces with ObsPy, and keep what can be kept of a damaged file."""

import glob
import io
import threading
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import obspy
from obspy.io.mseed import InternalMSEEDError, InternalMSEEDWarning
from obspy.io.mseed.util import get_record_information

from eruptcast.data.sources.waveforms.channels import channel_name
from eruptcast.data.sources.waveforms.segments import Segment

# libmseed reports through callbacks that are global to the process, so two reads at once can crash it.
_READING = threading.Lock()
_LARGEST_SAC_SCALE = 1000  # SAC's scale is a factor, but data centres write the sensitivity, its inverse, there.
_MOST_SPLITS = 500  # Enough to isolate dozens of bad records, without dwelling on a ruined file.


def read_traces(source: str | bytes, **options: Any) -> tuple[list[obspy.Trace], str | None]:
    """The sampled traces of a file or of miniSEED bytes, and ObsPy's first complaint of damage."""
    with _READING, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            traces = obspy.read(glob.escape(source) if isinstance(source, str) else io.BytesIO(source), **options)
            damage = [item.message for item in caught if issubclass(item.category, InternalMSEEDWarning)]
        except InternalMSEEDError as error:
            records = Path(source).read_bytes() if isinstance(source, str) else source
            traces, damage = _sound_records(records, options), [error]
    sampled = [trace for trace in traces if trace.stats.sampling_rate > 0 and trace.stats.npts]
    return sampled, " ".join(str(damage[0]).split())[:300] if damage else None


def _sound_records(records: bytes, options: dict[str, Any]) -> list[obspy.Trace]:
    """One bad record fails a whole read, so halve the file until such records stand alone."""
    length = get_record_information(io.BytesIO(records))["record_length"]
    traces, pieces = [], [range(len(records) // length)]
    for piece in pieces:
        try:
            traces += list(obspy.read(io.BytesIO(records[piece.start * length : piece.stop * length]), **options))
        except Exception:  # noqa: BLE001 - ObsPy's readers raise every kind, Exception itself included.
            if len(piece) > 1 and len(pieces) < 2 * _MOST_SPLITS:
                pieces += [piece[: len(piece) // 2], piece[len(piece) // 2 :]]
    return traces


def segments_of(traces: Iterable[obspy.Trace], channel: str) -> list[Segment]:
    """One channel's samples, each run with the gain that its header gives."""
    return [
        Segment(trace.stats.starttime.ns, trace.stats.sampling_rate, trace.data, header_gain(trace))
        for trace in traces
        if channel_name(trace.id) == channel
    ]


def header_calib(trace: obspy.Trace) -> float:
    """The calibration in a trace's header, which GSE and CSS give for displacement at a period. 1 if there is none."""
    stats = trace.stats
    period = stats.get("gse2", stats).get("calper", 1)
    return float(abs(stats.calib or 1) / (period if period > 0 else 1))


def header_gain(trace: obspy.Trace) -> float:
    """What the header says to multiply the samples by."""
    calib = header_calib(trace)
    return 1.0 if "sac" in trace.stats and calib > _LARGEST_SAC_SCALE else calib
