import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.data.catalogue import Catalogue
from eruptcast.data.io.eruptions import read_eruptions
from eruptcast.data.io.tables import read_streams
from eruptcast.data.leaks import clock_offset, find_leak
from tests.support.sites import small_site

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
HOUR = pd.Timedelta(hours=1)
HOURS = np.arange(0, 24 * 90, 1 / 6)
TIMES = pd.date_range("2020-01-01", periods=len(HOURS), freq="10min", tz="UTC", unit="ns")


def later(catalogue, hours):
    return Catalogue.of(catalogue.onsets + hours * HOUR)


@given(st.floats(1, 14), st.integers(0, 2))
def test_any_lead_from_an_hour_up_is_found_and_measured(hours, seed):
    streams, catalogue = small_site(seed)
    assert "site.streams_timezone" in find_leak(streams, later(catalogue, hours))
    assert clock_offset(streams, later(catalogue, hours).onsets).offset / HOUR == pytest.approx(-hours, abs=0.35)


@pytest.mark.parametrize("hours", [0, -1, -7])
def test_streams_that_are_on_time_or_late_leak_nothing(hours):
    streams, catalogue = small_site()
    assert find_leak(streams, later(catalogue, hours)) is None


def test_one_early_stream_among_punctual_ones_is_named():
    streams, catalogue = small_site()
    assert "hf shows the eruptions about 7 hours" in find_leak(streams.assign(hf=streams.hf.shift(-43)), catalogue)


def test_daylight_saving_does_not_hide_a_leak():
    streams, catalogue = small_site(length="140d")
    assert find_leak(streams, later(catalogue, np.where(np.arange(len(catalogue)) < len(catalogue) / 2, 7, 6)))


@given(
    shape=st.sampled_from(["step", "ramp", "exponential", "quiescence"]),
    lead=st.sampled_from([1, 2, 6, 12]),
    jitter=st.sampled_from([0, 0.3]),
    gain=st.sampled_from([3, 20]),
    burst=st.booleans(),
    seed=st.integers(0, 100),
)
def test_a_precursor_is_no_leak_however_punctual(shape, lead, jitter, gain, burst, seed):
    random = np.random.default_rng(seed)
    onsets = np.cumsum(random.gamma(6, 100 / 6, 18))
    level = np.ones(len(HOURS))
    for onset in onsets:
        progress = 1 + (HOURS - onset) / (lead * random.lognormal(0, jitter))
        during = (progress >= 0) & (progress < 1)
        shapes = {"step": gain, "ramp": 1 + gain * progress[during], "exponential": gain ** progress[during]}
        level[during] = shapes.get(shape, 1 / gain)
        level[progress >= 1] += burst * 3 * gain * np.exp((onset - HOURS[progress >= 1]) / 3)
    streams = pd.DataFrame({"rsam": level * random.lognormal(0, 0.2, len(HOURS))}, TIMES)
    assert find_leak(streams, Catalogue.of(TIMES[0] + onsets * HOUR)) is None


def test_a_daily_cycle_does_not_line_up_with_onsets_that_are_only_dates():
    noise = np.random.default_rng(0).lognormal(0, 0.1, len(TIMES))
    streams = pd.DataFrame({"rsam": noise * np.where((TIMES.hour >= 8) & (TIMES.hour < 17), 4, 1)}, TIMES)
    assert find_leak(streams, Catalogue.of(TIMES[:: 144 * 3])) is None


def test_too_little_to_judge():
    streams, catalogue = small_site()
    assert find_leak(None, catalogue) is find_leak(streams, None) is find_leak(streams[:1], catalogue) is None
    assert find_leak(streams * np.nan, catalogue) is find_leak(streams, catalogue.take(slice(0))) is None


@pytest.mark.parametrize(
    ("site", "least_hours"),
    [
        ("kilauea_2018", 1),
        ("kilauea_2025", 1.5),
        ("fournaise_2000", 2),
        ("old_faithful_logger", 1),
        ("lab_p4581", 1),
        ("redoubt_quakes", None),
        ("fournaise_gnss", None),
        ("puuoo_1983", None),
    ],
)
def test_real_records_leak_only_when_shifted(data, site, least_hours):
    streams, catalogue = read_streams(data / site / "streams.csv"), read_eruptions(data / site / "eruptions.csv")
    assert find_leak(streams, catalogue) is None
    for hours in (least_hours, 5.75, 10) if least_hours else ():
        assert "before their listed onsets" in find_leak(streams, later(catalogue, hours))
