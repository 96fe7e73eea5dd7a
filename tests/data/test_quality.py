import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.data.catalogue import Catalogue
from eruptcast.data.io.eruptions import read_eruptions
from eruptcast.data.io.tables import read_streams
from eruptcast.data.quality import MAX_FINDINGS, inspect_record
from eruptcast.data.record import Record

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TIMES = pd.date_range("2018-01-01", periods=8000, freq="10min", tz="UTC", unit="ns", name="time")
ONSET_ROWS = np.array([400, 1500, 2300, 3700, 4400, 5800, 6500, 7600])


def healthy(seed=0):
    random = np.random.default_rng(seed)
    daily = np.sin(np.arange(len(TIMES)) * 2 * np.pi / 144)
    columns = {
        "rsam": random.lognormal(4 + 0.3 * daily, 0.3),
        "tilt": random.normal(0, 0.05, len(TIMES)).cumsum(),
        "count": random.poisson(0.1, len(TIMES)).astype(float),
    }
    return pd.DataFrame(columns, TIMES)


def warnings_on(streams, onsets=None, kind=None):
    findings = inspect_record(Record("site", streams, None if onsets is None else Catalogue.of(onsets)))
    return [item for item in findings if item.severity == "warning" and kind in (None, item.kind)]


@pytest.mark.parametrize("seed", range(5))
def test_a_healthy_record_has_no_warning(seed):
    assert warnings_on(healthy(seed), TIMES[ONSET_ROWS]) == []


@pytest.mark.parametrize(
    ("kind", "stream", "stop", "damage"),
    [
        ("gap", "tilt", 3050, lambda values: np.nan),
        ("junk", "rsam", 3050, lambda values: 1e9),
        ("flat", "rsam", 3050, lambda values: 55.5),
        ("flat", "rsam", None, lambda values: 55.5),
        ("flat", "count", 4728, lambda values: np.r_[1, np.zeros(len(values) - 1)]),
        ("junk", "tilt", 3003, lambda values: -7999),
        ("ramp", "rsam", 3050, lambda values: np.linspace(40, 70, 50)),
        ("step", "rsam", None, lambda values: values * 3),
        ("step", "tilt", None, lambda values: values + 4),
    ],
)
def test_a_fault_is_found_where_it_starts(kind, stream, stop, damage):
    streams = healthy()
    rows = TIMES[3000:stop]
    streams.loc[rows, stream] = damage(streams.loc[rows, stream])
    [finding] = warnings_on(streams)
    assert (finding.kind, finding.stream) == (kind, stream)
    noisy_edge = (kind, stream) == ("step", "rsam")
    assert abs(TIMES.get_loc(finding.start) - 3000) <= (12 if noisy_edge else 1)


def test_an_outage_is_reported_once_for_all_streams():
    [finding] = warnings_on(healthy().drop(TIMES[100:136]))
    assert (finding.stream, finding.start, finding.end) == (None, TIMES[100], TIMES[136])
    assert finding.message == "No data for 6h"


@pytest.mark.parametrize(
    ("hours", "words"), [(0, None), (-6, "6 hours after"), (1, "1 hour before"), (13, "13 hours before")]
)
def test_stacking_exposes_a_zone_error(hours, words):
    streams = healthy()
    streams.iloc[(ONSET_ROWS[:, None] + np.arange(12)).ravel(), 0] *= 10
    found = warnings_on(streams, TIMES[ONSET_ROWS] + pd.Timedelta(hours=hours), "timezone")
    assert [words in item.message for item in found] == [True] * bool(words)


def test_holes_in_observation_are_reported_until_they_are_declared():
    onsets = TIMES[0] + pd.to_timedelta(np.random.default_rng(0).normal(90, 6, 300).cumsum(), unit="min")
    record = Record("site", None, Catalogue.of(onsets[onsets.hour >= 10]))
    assert "holes" in {item.kind for item in inspect_record(record)}
    assert "holes" not in {item.kind for item in inspect_record(record, longest_repose=pd.Timedelta("2h"))}


def test_a_catalogue_that_misses_the_streams_or_stops_early():
    assert "0 of 1 eruptions" in warnings_on(healthy(), ["2010-01-01"])[0].message
    assert "No eruption is listed" in warnings_on(healthy(), TIMES[100:2000:300])[0].message


def test_findings_are_bounded_and_leave_no_stream_out():
    values = np.where(np.random.default_rng(0).random((2000, 60)) < 0.2, np.nan, 1.0)
    findings = inspect_record(Record("site", pd.DataFrame(values, TIMES[:2000]).add_prefix("s"), None))
    assert len(findings) == MAX_FINDINGS
    assert sum(item.kind == "coverage" for item in findings) == 60


@given(st.dictionaries(st.integers(0, 200), st.floats(width=32), min_size=2), st.sets(st.integers(0, 300)))
def test_any_record_can_be_inspected(rows, onsets):
    streams = pd.DataFrame({"a": list(rows.values())}, TIMES[list(rows)]).sort_index()
    findings = inspect_record(Record("site", streams, Catalogue.of(TIMES[list(onsets)])))
    assert {"coverage", "catalogue", "sampling"} <= {item.kind for item in findings}


@pytest.mark.parametrize("site", ["kilauea_2018", "kilauea_2025"])
def test_real_records_show_a_zone_error_only_when_there_is_one(data, site):
    streams, onsets = (
        read_streams(data / site / "streams.csv"),
        read_eruptions(data / site / "eruptions.csv").onsets,
    )
    counts = [len(warnings_on(streams, onsets + pd.Timedelta(hours=h), "timezone")) for h in (0, -10, 6)]
    assert counts == [0, 1, 1]


def test_twelve_days_of_zeros_stand_out_among_real_quiet_spells(data):
    streams = read_streams(data / "kilauea_2018/streams.csv")
    assert warnings_on(streams, kind="flat") == []
    streams.loc["2018-07-21":] = 0
    assert {item.stream for item in warnings_on(streams, kind="flat")} == set(streams.columns)


def test_st_helens_shows_its_junk_and_the_days_that_are_still_swapped(data):
    found = warnings_on(read_streams(data / "st_helens_2004/SHW_seismic_data.csv"))
    assert {"junk", "gap", "coverage", "dates"} <= {item.kind for item in found}
