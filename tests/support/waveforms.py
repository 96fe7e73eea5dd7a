"""Simulated waveforms, their metadata, and the plain ObsPy computation that streams are checked against."""

import numpy as np
import obspy
import pandas as pd
from obspy.core import inventory as meta

from eruptcast.config.core import Config

CHANNEL = "XX.SIM..HHZ"
MIDNIGHT = obspy.UTCDateTime("2021-03-02")
BANDS = {"rsam": (2, 5), "mf": (4.5, 8), "hf": (8, 16)}


def noise(seconds, rate=100, seed=0, size=200.0):
    return np.rint(np.random.default_rng(seed).standard_normal(round(seconds * rate)) * size).astype(np.int32)


def trace(samples, start=MIDNIGHT, rate=100, channel=CHANNEL):
    codes = dict(zip(("network", "station", "location", "channel"), channel.split("."), strict=True))
    return obspy.Trace(np.array(samples), {**codes, "starttime": obspy.UTCDateTime(start), "sampling_rate": rate})


def write(path, *traces, **options):
    """Append to a miniSEED file, as a recorder does."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        for item in traces:
            item.write(file, format="MSEED", **options)
    return path


def write_sds(root, item):
    """Append a trace to an SDS archive, split at each midnight."""
    stats = item.stats
    day = obspy.UTCDateTime(stats.starttime.date)
    while day <= stats.endtime:
        folder = root / str(day.year) / stats.network / stats.station / f"{stats.channel}.D"
        part = item.slice(day, day + 86_400 - stats.delta / 2, nearest_sample=False)
        write(folder / f"{item.id}.D.{day.year}.{day.julday:03}", part)
        day += 86_400
    return root


def inventory(*epochs, channel=CHANNEL, units="M/S"):
    """Metadata from (start, end, counts per unit) epochs. By default one count is 2 nm/s."""
    network, station, location, code = channel.split(".")
    channels = [
        meta.Channel(
            *(code, location, 0, 0, 0, 0),
            start_date=start,
            end_date=end,
            response=meta.Response(instrument_sensitivity=meta.InstrumentSensitivity(value, 1, units, "COUNTS")),
        )
        for start, end, value in epochs or [(obspy.UTCDateTime(2000, 1, 1), None, 5e8)]
    ]
    return obspy.Inventory([meta.Network(network, [meta.Station(station, 0, 0, 0, channels=channels)])])


def write_site(root, days, hours_apart=9, rate=40, seed=0):
    """An SDS archive whose tremor swells in the 3 hours before each eruption. Returns the onsets."""
    rng = np.random.default_rng(seed)
    onsets_h = np.cumsum(rng.uniform(0.6, 1.4, days * 48 // hours_apart) * hours_apart)
    for day in range(days):
        hours = day * 24 + np.arange(1440) / 60
        ahead = onsets_h[np.searchsorted(onsets_h, hours)] - hours
        level = (1 + np.maximum(3 - ahead, 0)) * rng.lognormal(0, 0.1, len(hours))
        samples = rng.standard_normal((1440, 60 * rate), np.float32) * (50 * level[:, None]).astype(np.float32)
        write_sds(root, trace(samples.ravel().astype(np.int32), MIDNIGHT + day * 86_400, rate))
    elapsed = pd.to_timedelta(onsets_h[onsets_h < days * 24], unit="h").round("s")
    return pd.Timestamp(MIDNIGHT.datetime, tz="UTC") + elapsed


def config(interval="1min", ingest=None, cache=None, **site):
    site = {key: value if isinstance(value, dict) else str(value) for key, value in site.items()}
    return Config.model_validate(
        {"site": site, "scales": {"interval": interval}, "ingest": ingest or {}, "cache": cache or {}}
    )


def plain_streams(item, interval_s=60, gain=1.0, bands=BANDS):
    """The streams of one unbroken trace by ObsPy alone, without its first and last intervals."""
    velocity = item.copy().detrend("demean")
    rows = (item.stats.starttime.ns + np.rint(item.times() * 1e9).astype(np.int64)) // (interval_s * 10**9)

    def mean(signal, band):
        filtered = signal.copy().filter("bandpass", freqmin=band[0], freqmax=band[1], corners=4)
        return pd.Series(np.abs(filtered.data) * gain).groupby(rows).mean()

    frame = pd.DataFrame({name: mean(velocity, band) for name, band in bands.items()})
    if "hf" in bands:
        displacement = velocity.copy().integrate()
        frame["dsar"] = mean(displacement, bands["mf"]) / mean(displacement, bands["hf"])
    return frame.set_axis(pd.to_datetime(frame.index * interval_s, unit="s", utc=True)).iloc[1:-1]
