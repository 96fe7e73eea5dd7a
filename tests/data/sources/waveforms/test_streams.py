"""What the samples become: agreement with ObsPy, bad data, and causality."""

import numpy as np
import obspy
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from eruptcast.config.waveforms import REGIME_BANDS, IngestSettings
from eruptcast.data.sources.waveforms import ingest_site, ingest_with_coverage
from eruptcast.data.sources.waveforms.recipe import Recipe
from eruptcast.data.sources.waveforms.segments import DAY, SECOND, Segment, in_order
from eruptcast.errors import UserError
from tests.support.waveforms import MIDNIGHT, config, inventory, noise, plain_streams, trace, write

AMPLITUDES = ["rsam", "mf", "hf", "dsar"]


@pytest.fixture
def ingest(tmp_path):
    def run(*traces, **keys):
        path = write(tmp_path / f"{len(list(tmp_path.iterdir()))}.mseed", *traces)
        return ingest_with_coverage(config(waveforms=path, **keys))

    return run


def swell(seconds):
    """Noise on a large offset and a strong microseism, which make a filter ring at any break."""
    return noise(seconds, size=20) + (1e6 + 5000 * np.sin(np.arange(seconds * 100) / 90)).astype(np.int32)


def quake(seconds, at, size=8000, decay_s=8):
    since = np.arange(seconds * 100) / 100 - at
    return (noise(seconds, seed=5, size=size) * np.exp(-np.abs(since) / decay_s) * (since >= 0)).astype(np.int32)


def assert_matches(frame, expected, rtol):
    assert len(expected)
    assert_allclose(frame.loc[expected.index, expected.columns], expected, rtol=rtol)


@pytest.mark.parametrize(
    ("station", "sensitivity", "missing", "glitch"),
    [
        ("REF", 777.6e6, ["17:20", "17:56", "17:57", "17:58", "17:59", "18:00"], []),
        ("RSO", 808.41e6, ["17:20", "18:11"], ["2009-03-20 17:56Z"]),
    ],
)
def test_redoubt_matches_obspy_and_its_gaps_are_missing(data, station, sensitivity, missing, glitch):
    folder = data / "redoubt_2009"
    keys = {"waveforms": folder / "*.mseed", "inventory": folder / "RD.xml", "channel": f"AV.{station}"}
    frame = ingest_site(config(**keys))
    traces = obspy.read(folder / f"AV.{station}..EHZ.2009.079.mseed")
    expected = pd.concat([plain_streams(item, gain=1e9 / sensitivity) for item in traces])
    assert_matches(frame, expected.drop(pd.to_datetime(glitch, utc=True)), rtol=0.01)
    assert list(frame.index[frame.isna().any(axis=1)].strftime("%H:%M")) == missing
    assert frame["rsam"].max() < 1000


def test_the_regime_bands_match_obspy_with_no_seam_at_midnight(ingest):
    item = trace(swell(3600), MIDNIGHT - 2400)
    frame = ingest(item, interval=None, ingest={"preset": "regimes"})
    assert list(frame) == [*REGIME_BANDS, "coverage"]
    assert_matches(frame, plain_streams(item, 10, bands=REGIME_BANDS).iloc[120:], rtol=1e-4)


@pytest.mark.parametrize("seconds", [10, 420])
def test_any_interval_lies_on_a_grid_fixed_to_the_epoch(ingest, seconds):
    item = trace(noise(3000), MIDNIGHT - 1501.237)
    frame = ingest(item, interval=f"{seconds}s", ingest={"bands": {"low": [0.5, 2]}})
    assert_matches(frame, plain_streams(item, seconds).iloc[1:], rtol=1e-4)
    assert_matches(frame, plain_streams(item, seconds, bands={"low": (0.5, 2)}).iloc[2:], rtol=1e-4)


def test_a_gap_is_missing_and_nothing_rings_around_it(ingest):
    samples = swell(900)
    frame = ingest(trace(samples[:30_000]), trace(samples[48_000:] + 70_000, MIDNIGHT + 480))
    assert frame.iloc[5:8, :-1].isna().all(axis=None)
    assert_allclose(frame["coverage"], [1] * 5 + [0] * 3 + [1] * 7, atol=1e-3)
    assert_allclose(frame["rsam"].dropna(), plain_streams(trace(samples))["rsam"].median(), rtol=0.12)


@pytest.mark.filterwarnings("ignore:.*encoding")
def test_overlaps_encodings_and_near_rates_change_nothing(ingest):
    samples = swell(600)
    pieces = [
        trace(samples[40_000:].astype(np.float32), MIDNIGHT + 400),
        trace(samples[:21_000]),
        trace(samples[5000:9000] * 3, MIDNIGHT + 50),
        trace(samples[20_000:40_000].astype(float), MIDNIGHT + 200, rate=99.999999),
    ]
    pd.testing.assert_frame_equal(ingest(*pieces), ingest(trace(samples)), rtol=1e-6)


def test_a_change_of_rate_keeps_amplitudes_and_loses_bands_above_nyquist(ingest, caplog):
    def tone(rate, start):
        return trace(1000 * np.sin(np.arange(300 * rate) / rate * 2 * np.pi * 3.17), MIDNIGHT + start, rate)

    frame = ingest(tone(100, 0), tone(50, 300), tone(20, 600))
    assert_allclose(frame["rsam"], 2000 / np.pi, rtol=0.01)
    assert list(frame["hf"].isna()) == [False] * 10 + [True] * 5
    assert "hf, dsar, entropy where XX.SIM..HHZ is sampled at 20 Hz" in caplog.text
    assert list(ingest(tone(20, 0))) == ["rsam", "mf", "coverage"]
    with pytest.raises(UserError, match=r"8 Hz.*Nyquist"):
        ingest(tone(8, 0))


def test_each_epoch_has_its_gain_and_a_time_without_one_is_missing(ingest, tmp_path, caplog):
    epochs = (MIDNIGHT - 1e6, None, 5e8), (MIDNIGHT + 210, MIDNIGHT + 480, -2e9)
    inventory(*epochs).write(tmp_path / "station.xml", "STATIONXML")
    samples = swell(600)
    frame = ingest(trace(np.r_[samples[:21_000], samples[21_000:] * 4]), inventory=tmp_path / "station.xml")
    assert_matches(frame, plain_streams(trace(samples), gain=2).iloc[:7], rtol=0.01)
    assert frame["rsam"].iloc[8:].isna().tolist() == [True, True]
    assert frame.attrs["recipe"]["units"] == "nm/s"
    assert "no sensitivity" in caplog.text


@pytest.mark.parametrize(("fill", "kind"), [(0, np.int32), (-(2**31), np.int32), (np.nan, np.float32)])
def test_filled_gaps_are_missing(tmp_path, fill, kind):
    samples = (noise(600) + 20_000).astype(kind)
    expected = plain_streams(trace(samples))
    samples[11_990:24_010] = samples[33_000:33_020] = fill
    path = write(tmp_path / "a", trace(samples), encoding=np.dtype(kind).name.upper())
    frame = ingest_with_coverage(config(waveforms=path))
    assert frame.iloc[2:4, :-1].isna().all(axis=None)
    assert list(frame["coverage"].iloc[2:4]) == [0, 0]
    assert_matches(frame, expected.drop(expected.index[1:3]), rtol=0.03)


@pytest.mark.parametrize("place", [15_000, 17_998, 17_999, 18_000])
@pytest.mark.parametrize("spike", [[20_000], [10**8], [10**7, -(10**8), 10**6, 50_000]])
def test_spikes_are_removed_even_at_the_end_of_an_interval(ingest, place, spike):
    samples = noise(360)
    expected = plain_streams(trace(samples))
    samples[place : place + len(spike)] += spike
    assert_matches(ingest(trace(samples)), expected, rtol=0.02)


@pytest.mark.parametrize("size", [3000, 10**5, 10**7])
def test_a_sudden_eruption_is_no_spike(ingest, size):
    item = trace(noise(360) + quake(360, at=130, size=size))
    assert_matches(ingest(item), plain_streams(item), rtol=0.001)


def test_the_earthquake_filter_removes_earthquakes_and_keeps_noise_and_tremor(ingest):
    filtering = {"ingest": {"earthquake_filter": True}}
    quiet = noise(7200)
    calm = ingest(trace(quiet))
    pd.testing.assert_frame_equal(ingest(trace(quiet), **filtering), calm)
    shaken = trace(quiet + quake(7200, at=630))
    assert ingest(shaken)["rsam"].max() > 5 * calm["rsam"].max()
    assert_allclose(ingest(shaken, **filtering)[AMPLITUDES], calm[AMPLITUDES], rtol=0.2)
    tremor = ingest(trace(np.r_[quiet[:60_000], quiet[60_000:] * 10]), **filtering)
    assert_allclose(tremor["rsam"].iloc[13:], calm["rsam"].iloc[13:] * 10, rtol=0.1)


def test_entropy_is_near_one_for_white_noise_and_low_for_a_tone(ingest):
    assert_allclose(ingest(trace(noise(180)))["entropy"], 1, atol=0.02)
    tone = 5000 * np.sin(np.arange(18_000) / 100 * 2 * np.pi * 3.125)
    hann = np.array([1, 4, 1]) / 6
    expected = -(hann * np.log(hann)).sum() / np.log(38)
    assert_allclose(ingest(trace(tone + noise(180, size=5)))["entropy"], expected, atol=0.02)


@given(
    faults=st.lists(
        st.tuples(
            st.integers(-120, 60), st.integers(1, 260), st.sampled_from(["zero", "spike", "loud", "line", "clipped"])
        ),
        max_size=4,
    ),
    rows=st.integers(2, 8),
)
def test_a_row_depends_on_no_later_sample(faults, rows):
    recipe, day, cut = Recipe(10, IngestSettings(earthquake_filter=True)), 18_000, rows * 1000
    samples = noise(100) + 9000
    for offset, length, kind in faults:
        part = samples[cut + offset : cut + offset + length]
        ticks = np.arange(len(part))
        shapes = {"line": 9000 + 1.3 * ticks, "clipped": 9000 + np.clip(9000 * np.sin(ticks / 9), -900, 900)}
        part[:] = ({"zero": 0, "spike": 10**8, "loud": (part % 1000 - 500) * 2000} | shapes)[kind]

    def measure(stop):
        segment = Segment(day * DAY, 100.0, samples[:stop])
        return recipe.measure(list(in_order([segment], recipe.span(day))), day)[:rows]

    assert_array_equal(measure(cut), measure(None))


@given(st.lists(st.tuples(st.integers(-50, 300), st.integers(1, 100)), max_size=8))
def test_segments_in_order_hold_each_time_once(pieces):
    segments = [Segment(start * SECOND, 1.0, np.arange(start, start + size)) for start, size in pieces]
    kept = [time for part in in_order(segments, (0, 250 * SECOND)) for time in part.samples]
    assert kept == sorted({time for segment in segments for time in segment.samples if 0 <= time < 250})
