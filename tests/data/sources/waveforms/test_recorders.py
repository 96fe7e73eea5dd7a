"""What recorders and earlier processing leave in waveforms: clipping, filled gaps, spellings and calibrations."""

import numpy as np
import obspy
import pytest
from numpy.testing import assert_allclose

from eruptcast.data.sources.waveforms import archive, ingest, ingest_with_coverage
from eruptcast.data.sources.waveforms.recipe import Recipe
from eruptcast.errors import UserError
from tests.support.waveforms import MIDNIGHT, config, inventory, noise, plain_streams, trace, write, write_sds

TONE_RSAM = 2000 / np.pi
LONG_AGO = MIDNIGHT - 1e6


def tone(seconds, size=1000):
    return np.rint(size * np.sin(np.arange(seconds * 100) / 100 * 2 * np.pi * 3.17)).astype(np.int32)


def tremor(seconds, size, band=(0.5, 2)):
    shaped = trace(noise(seconds, seed=3).astype(float)).filter("bandpass", freqmin=band[0], freqmax=band[1]).data
    return shaped / shaped.std() * size


@pytest.fixture
def run(tmp_path):
    def ingest_folder(*epochs, **keys):
        if epochs:
            inventory(*epochs).write(tmp_path / "station.xml", "STATIONXML")
            keys["inventory"] = tmp_path / "station.xml"
        return ingest_with_coverage(config(waveforms=tmp_path / "waves", **keys))

    (tmp_path / "waves").mkdir()
    return ingest_folder


@pytest.mark.parametrize(
    ("size", "band", "low", "high", "scale"),
    [
        (8000, (0.5, 2), -2047, 2047, 1),
        (10**6, (0.5, 2), -2048, 2047, 1),
        (8000, (0.3, 1), -(10**6), 2047, 1),
        (8000, (0.5, 2), -2047, 2047, 1e-9),
        (8000, (0.5, 2), 0, 4095, 1),
    ],
)
def test_clipped_tremor_is_measured_and_reported(run, tmp_path, caplog, size, band, low, high, scale):
    samples = noise(360, size=8) + (2048.0 if low == 0 else 0.0)
    samples[12_000:24_000] += tremor(120, size, band)
    samples = np.clip(samples.round(), low, high)
    item = trace(samples.astype(np.int32) if scale == 1 else samples * scale)
    write(tmp_path / "waves/a", item)
    frame = run()
    assert_allclose(frame["rsam"].iloc[2:4], plain_streams(item)["rsam"].iloc[1:3], rtol=0.03)
    assert frame["coverage"].min() > 0.98
    assert frame.attrs["clipped_rows"] == 2
    assert "clipped in 2 rows from 2021-03-02 00:02 UTC to 2021-03-02 00:04 UTC" in caplog.text


def test_a_recorder_stuck_at_its_limit_is_missing(run, tmp_path):
    samples = np.clip(tremor(300, 8000), -2047, 2047).astype(np.int32)
    samples[11_900:24_000] = 2047
    write(tmp_path / "waves/a", trace(samples))
    assert list(run()["rsam"].isna()) == [False, False, True, True, False]


@pytest.mark.parametrize(("offset", "fill"), [(0, 0), (1000, 0), (20_000, 0), (0, -12_345)])
def test_repeated_dropouts_are_not_clipping(run, tmp_path, offset, fill):
    samples = noise(180) + offset
    samples[6000:12_000].reshape(-1, 400)[:, :200] = fill
    write(tmp_path / "waves/a", trace(samples))
    frame = run()
    assert list(frame["rsam"].isna()) == [False, True, False]
    assert frame.attrs["clipped_rows"] == 0


@pytest.mark.parametrize("rise", [0, 300, 9000, -700_000])
@pytest.mark.parametrize(
    "stored",
    [lambda x: x, lambda x: x.astype(np.float32), lambda x: (x * 1.7e-9).astype(np.float32), lambda x: x - 0.37],
)
def test_an_interpolated_gap_is_missing(run, tmp_path, rise, stored):
    samples = tone(420) + 4000
    parts = obspy.Stream([trace(samples[:9000]), trace(samples[27_000:] + rise, MIDNIGHT + 270)])
    write(tmp_path / "waves/a", trace(stored(parts.merge(fill_value="interpolate")[0].data)))
    frame = run()
    assert_allclose(frame["coverage"], [1, 0.5, 0, 0, 0.5, 1, 1], atol=0.002)
    assert list(frame["rsam"].isna()) == [False, True, True, True, True, False, False]
    assert_allclose(frame["rsam"].dropna() / np.diff(stored(np.array([0, 1]))), TONE_RSAM, rtol=0.01)


def test_a_gap_interpolated_in_floats_is_missing(run, tmp_path):
    samples = (tone(180) + 4000).astype(np.float32)
    samples[6000:12_000] = np.linspace(samples[5999], samples[12_000], 6002)[1:-1]
    write(tmp_path / "waves/a", trace(samples))
    assert_allclose(run()["coverage"], [1, 0, 1], atol=0.002)


def test_a_quiet_smooth_signal_is_neither_a_line_nor_clipped(run, tmp_path):
    write(tmp_path / "waves/a", trace(np.rint(tremor(600, 300, (0.1, 0.3)) + noise(600) / 400).astype(np.int32)))
    frame = run()
    assert (frame["coverage"].min() > 0.999, frame.attrs["clipped_rows"]) == (True, 0)


@pytest.mark.parametrize("add", [write_sds, lambda root, item: write(root / "a", item)])
@pytest.mark.parametrize("channel", ["XX.SIM.--.HHZ", "XX.SIM..HHZ", "XX.SIM"])
def test_a_location_of_dashes_is_the_blank_one(run, tmp_path, add, channel):
    samples = tone(180)
    add(tmp_path / "waves", trace(samples[:9000], channel="XX.SIM.--.HHZ"))
    add(tmp_path / "waves", trace(samples[9000:], MIDNIGHT + 90))
    add(tmp_path / "waves", trace(samples * 2, channel="XX.TWO.--.HHZ"))
    assert_allclose(run((LONG_AGO, None, 1e9), channel=channel)["rsam"], [TONE_RSAM] * 3, rtol=0.01)


def write_calibrated(folder, *parts):
    """Two minutes of one ground motion for each (format, calib, counts for one unit)."""
    for number, (kind, calib, gain) in enumerate(parts):
        item = trace(tone(120 * len(parts), 1000 * gain)[12_000 * number :][:12_000], MIDNIGHT + 120 * number)
        item.stats.calib = calib
        item.write(str(folder / f"waves/{number}"), kind)


@pytest.mark.parametrize("kind", ["GSE2", "SAC"])
def test_a_change_of_calib_leaves_no_step(run, tmp_path, kind):
    write_calibrated(tmp_path, (kind, 1, 1), (kind, 0.25, 4))
    change = MIDNIGHT + 120
    for frame in (run(), run(start=change), run((LONG_AGO, change, 1e9), (change, None, 4e9))):
        assert_allclose(frame["rsam"], TONE_RSAM, rtol=0.01)
    assert run(start=change).attrs["recipe"]["units"] == run().attrs["recipe"]["units"]
    with pytest.raises(UserError, match=r"calibration of XX.SIM..HHZ is 1 in .* and 0.25 in .*00:02 UTC"):
        run((LONG_AGO, None, 1e9))


@pytest.mark.parametrize("parts", [[("MSEED", 1, 1), ("GSE2", 0.25, 1)], [("SAC", 1e9, 1), ("SAC", 4e9, 4)]])
def test_calibrations_that_cannot_be_compared_are_refused(run, tmp_path, parts):
    write_calibrated(tmp_path, *parts)
    with pytest.raises(UserError, match="not clear how to join them"):
        run()
    assert_allclose(run(end=MIDNIGHT + 120)["rsam"], TONE_RSAM, rtol=0.01)


@pytest.mark.parametrize(
    "epochs",
    [
        [(LONG_AGO, None, 1e9), (LONG_AGO, None, 4e9)],
        [(LONG_AGO, MIDNIGHT + 120, 1e9), (MIDNIGHT + 60, None, 4e9)],
        [(LONG_AGO, MIDNIGHT + 999, 1e9), (MIDNIGHT + 60, MIDNIGHT + 120, 4e9)],
    ],
)
def test_epochs_that_disagree_are_refused(run, tmp_path, epochs):
    write(tmp_path / "waves/a", trace(tone(180)))
    with pytest.raises(UserError, match=r"conflicting epochs.*[14]e\+09 counts per m/s and [14]e\+09"):
        run(*epochs)


@pytest.mark.parametrize(
    "epochs",
    [
        [(LONG_AGO, None, 1e9), (LONG_AGO, None, 1e9), (MIDNIGHT + 30, MIDNIGHT + 60, 1e9)],
        [(LONG_AGO, MIDNIGHT - 9, 4e9), (LONG_AGO, MIDNIGHT - 9, 2e9), (MIDNIGHT - 9, None, 1e9)],
    ],
)
def test_epochs_that_agree_or_disagree_at_another_time_are_used(run, tmp_path, epochs):
    write(tmp_path / "waves/a", trace(tone(180)))
    assert_allclose(run(*epochs)["rsam"], [TONE_RSAM] * 3, rtol=0.01)


def test_days_kept_by_an_earlier_method_are_made_again(run, tmp_path, monkeypatch):
    write(tmp_path / "waves/a", trace(tone(180)))
    with monkeypatch.context() as earlier:
        measure = Recipe.measure
        earlier.setattr(Recipe, "measure", lambda *arguments: measure(*arguments) * 2)
        for module in (ingest, archive):
            earlier.setattr(module, "METHOD", 1)
        assert_allclose(run()["rsam"], 2 * TONE_RSAM, rtol=0.01)
    assert_allclose(run()["rsam"], TONE_RSAM, rtol=0.01)
