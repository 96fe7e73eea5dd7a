import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.data.io.tables import read_streams
from eruptcast.data.quality import survey
from eruptcast.forecasting.stream_limits import StreamLimits, reach_rows
from eruptcast.forecasting.stream_measures import measure_stream
from tests.support.sites import small_site

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
WINDOW, TRAINED, ROWS = 72, 6000, 10_080


def stream(kind):
    random = np.random.default_rng(0)
    if kind == "tilt":
        return random.normal(0, 0.05, ROWS).cumsum()
    if kind == "count":
        return random.poisson(0.3, ROWS).astype(float)
    return small_site(gap_share=0)[0]["rsam"].to_numpy().copy()


def judge(values, trained=TRAINED, window=WINDOW, given_from=0):
    """Whether it is stuck, and whether it is out of range, with an issue time after each row."""
    limits = StreamLimits.fit(measure_stream(values, np.arange(trained), window), np.arange(window, trained))
    ends = np.arange(len(values) - given_from) + 1
    measures = measure_stream(values[given_from:], ends, window)
    return limits.is_stuck(measures, ends - 1), limits.is_outside(measures, ends - 1, ends, window)


@pytest.mark.parametrize("kind", ["amplitude", "tilt", "count"])
def test_a_sound_stream_passes(kind):
    assert not np.any(np.array(judge(stream(kind)))[:, WINDOW:])


@pytest.mark.parametrize(
    ("kind", "value", "lag"), [("amplitude", 50, 4), ("tilt", 0, 4), ("count", 0, 70), ("count", 2, 12)]
)
def test_a_stuck_stream_is_caught_soon_and_until_it_has_left_the_window(kind, value, lag):
    values = stream(kind)
    values[7000:7500] = value
    stuck, _ = judge(values)
    assert stuck[7000 + lag : 7499 + WINDOW].all()
    assert not stuck[:7000].any()
    assert not stuck[7520 + WINDOW :].any()


@pytest.mark.parametrize(
    ("kind", "gain", "lag"),
    [
        *(("amplitude", gain, 3) for gain in (1e-9, 0.1)),
        *(("amplitude", gain, WINDOW) for gain in (10, 1000)),
        *(("tilt", gain, WINDOW) for gain in (1e-9, 0.1, 10)),
        ("count", 0.1, 10),
    ],
)
def test_a_new_gain_is_caught_whether_or_not_the_feed_shows_the_change(kind, gain, lag):
    values = stream(kind)
    values[7000:] *= gain
    assert judge(values)[1][7000 + lag :].mean() > 0.97
    assert judge(values, given_from=7500)[1][WINDOW:].mean() > 0.97


@pytest.mark.parametrize("rows", [WINDOW, 8 * WINDOW])
def test_unrest_that_climbs_far_above_training_is_believed(rows):
    values = stream("amplitude")[:7900]
    values[7000:] *= 100 ** (np.arange(900) / rows).clip(max=1)
    assert not judge(values)[1][WINDOW:].any()


@given(st.integers(6000, 9000), st.sampled_from([0.1, 10, 100]), st.integers(1, 300), st.integers(8000, ROWS))
def test_a_verdict_reads_a_bounded_past_and_no_future(start, gain, ramp, end):
    values = stream("amplitude")
    values[start:] *= gain ** (np.arange(ROWS - start) / ramp).clip(max=1)
    whole = judge(values)[1]
    assert judge(values[:end], given_from=end - reach_rows(WINDOW))[1][-1] == whole[end - 1]
    assert reach_rows(WINDOW) < 21 * WINDOW


def test_the_unrest_before_st_helens_erupted_is_not_taken_for_a_gain(data):
    streams = survey(read_streams(data / "st_helens_2004/SHW_seismic_data.csv").loc["2004-04":"2004-10-05"]).clean
    quiet, unrest = streams.index.searchsorted(["2004-09-15", "2004-09-23"])
    assert streams["rsam"][-500:].median() > 10 * streams["rsam"][:quiet].median()
    for name in streams:
        values = streams[name].ffill().to_numpy()
        assert not judge(values, quiet, 288)[1][unrest:].any()
