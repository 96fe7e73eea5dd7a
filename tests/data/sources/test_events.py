import os

import numpy as np
import pandas as pd
import pytest
from obspy import UTCDateTime
from obspy.core import event as quakeml

from eruptcast.config.compose import compose
from eruptcast.data.grid import regularise
from eruptcast.data.io.output import write_table
from eruptcast.data.record import load_record
from eruptcast.errors import UserError
from eruptcast.schema import FullConfig

START = pd.Timestamp("2020-05-01", tz="UTC")
QUAKES = pd.DataFrame(
    {"time": START + pd.to_timedelta([1, 9, 10, 47, 48, 59, 118], unit="min"), "mag": [1, 2, 1, np.nan, 0, 3, 1]}
)
COUNTS = [2, 1, 0, 0, 2, 1, 0, 0, 0, 0, 0, 1]


@pytest.fixture
def quakes(tmp_path):
    write_table(QUAKES, tmp_path / "quakes.csv")
    return tmp_path / "quakes.csv"


def load(*overrides):
    return load_record(compose(FullConfig, overrides))


def test_earthquakes_become_streams_of_count_and_size(quakes):
    record = load(f"site.events={quakes}")
    assert (record.simulated, record.streams.index[0], record.streams["quake_count"].tolist()) == (False, START, COUNTS)
    assert record.streams["quake_amplitude"].tolist()[:6] == [110, 10, 0, 0, 1, 1000]
    assert load(f"site.events={quakes}", "site.events_rows.mag=>=2").streams["quake_count"].sum() == 2


def test_quakeml_gives_the_same_and_an_event_in_two_files_counts_once(quakes, tmp_path):
    events = [
        quakeml.Event(
            origins=[quakeml.Origin(time=UTCDateTime(time.timestamp()), latitude=0, longitude=0)],
            magnitudes=[] if np.isnan(size) else [quakeml.Magnitude(mag=size)],
        )
        for time, size in QUAKES.to_numpy()
    ]
    quakeml.Catalog(events[:5]).write(tmp_path / "a.xml", "QUAKEML")
    quakeml.Catalog(events[3:]).write(tmp_path / "b.xml", "QUAKEML")
    assert load(f"site.events={tmp_path}/*.xml").streams.equals(load(f"site.events={quakes}").streams)
    for path in (quakes, tmp_path / "a.xml"):
        with pytest.raises(UserError, match=r"site\.events"):
            load(f"site.streams={path}")


def test_a_model_keeps_the_interval_that_events_were_counted_on(quakes):
    trained = load(f"site.events={quakes}", "scales.interval=1h")
    assert trained.streams["quake_count"].tolist() == [6, 1]
    config = FullConfig(site={"events": str(quakes)})
    later = load_record(config.model_copy(update={"site": config.site.filled_from(trained.conditions)}))
    assert later.streams.equals(trained.streams)


def test_beside_streams_they_share_the_grid(quakes, tmp_path):
    tilt = pd.DataFrame({"tilt": np.arange(6.0)}, pd.date_range(START, periods=6, freq="30min"))
    write_table(tilt, tmp_path / "tilt.csv")
    keys = f"site.events={quakes}", f"site.streams={tmp_path / 'tilt.csv'}"
    # The catalogue is trusted for its longest quiet spell after its last event, and no longer.
    np.testing.assert_array_equal(load(*keys).streams["quake_count"], [3, 3, 0, 1, 0, np.nan])
    hourly = regularise(load(*keys, "scales.interval=1h").streams, pd.Timedelta("1h"))
    assert hourly[:2].drop(columns="quake_amplitude").to_dict("list") == {"tilt": [0.5, 2.5], "quake_count": [6, 1]}
    assert list(load(*keys, "site.columns=[quake_count]").streams) == ["quake_count"]


def test_a_catalogue_that_stopped_does_not_read_as_quiet(quakes):
    assert load(f"site.events={quakes}", "site.end=2020-06-01").streams.index[-1] < START + pd.Timedelta("3h")
    os.utime(quakes, (0, (START + pd.Timedelta("119min")).timestamp()))
    assert load(f"site.events={quakes}", "site.end=2020-06-01").streams["quake_count"].tolist() == COUNTS[:-1]


def test_events_with_no_zone_are_refused_at_a_local_site(quakes):
    quakes.write_text(quakes.read_text().replace("Z", ""))
    keys = f"site.events={quakes}", "site.timezone=Asia/Tokyo"
    with pytest.raises(UserError, match=r"Set site\.events_timezone"):
        load(*keys)
    assert load(*keys, "site.events_timezone=Asia/Tokyo").streams.index[0] == START - pd.Timedelta("9h")


def test_kilaueas_earthquakes_give_its_streams(data):
    published = load(f"site.streams={data}/kilauea_2018/streams.csv").streams
    counted = load(f"site.events={data}/kilauea_2018/quakes.csv").streams.reindex(published.index)
    assert counted["quake_count"].equals(published["quake_count"])
    np.testing.assert_allclose(counted["quake_amplitude"], published["quake_amplitude"], atol=0.06)
