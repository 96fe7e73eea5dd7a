import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eruptcast.config.site import SiteConditions
from eruptcast.data.io.eruptions import read_eruptions
from eruptcast.data.io.tables import as_streams, read_streams
from eruptcast.data.record import as_record, load_record
from eruptcast.errors import UserError
from eruptcast.schema import FullConfig

HONOLULU = "Pacific/Honolulu"
ROWS = "2022-07-14 00:00,1.5\n2022-07-14 00:30,2.5\n"
NAIVE = pd.DataFrame({"tilt": [1.5, 2.5]}, pd.date_range("2022-07-14", periods=2, freq="30min"))
ONSETS = pd.DatetimeIndex(["2022-07-14 00:10"])


def hours_ahead(time):
    """The offset of the zone in which a time is midnight on 14 July."""
    return (pd.Timestamp("2022-07-14", tz="UTC") - time) / pd.Timedelta("1h")


def load(**site):
    return load_record(FullConfig(site={key: str(value) for key, value in site.items()}))


@pytest.mark.parametrize(
    ("head", "hours"),
    [
        ("time (America/Denver),a", -6),
        ("time [america/denver],a", -6),
        ("Time (WITA),a", 8),
        ("Time (ChST),a", 10),
        ("time_hst,a", -10),
        ("TimeHST,a", -10),
        ("TIME_UTC,a", 0),
        ("Time AEST,a", 10),
        ('"Date Time, GMT-06:00",a', -6),
        ("time (+05:30),a", 5.5),
        ("time (-06),a", -6),
        ("# timezone: HST; start 2022-07-14 00:00\ntime,a", -10),
        ("Local time (UTC-10),a", -10),
        ("time,a\nHST,m", -10),
        ("# TZ: +4\ntime,a", 4),
        ("# Time zone = Asia/Tokyo\ntime,a", 9),
        ("Timezone,UTC-03:00\n\ntime,a", -3),
        ("# All times are in HST.\ntime,a", -10),
        ("# Times are UTC (HST is 10 hours behind)\ntime,a", 0),
        ("time,a\n# TZ: -5", -5),
    ],
)
def test_a_stated_zone_is_honoured(save, head, hours):
    path = save(f"{head}\n{ROWS}")
    assert hours_ahead(read_streams(path).index[0]) == hours
    assert hours_ahead(read_streams(path, timezone="UTC").index[0]) == hours
    assert hours_ahead(read_eruptions(save(path.read_text().replace(":30,", ":31,"), "e.csv")).onsets[0]) == hours


@pytest.mark.parametrize(
    ("head", "name"),
    [
        *((f"Time ({name}),a", name) for name in ("CST", "CDT", "AST", "SST", "ECT", "CLT", "COT", "WEST", "LT")),
        ("time_cst,a", "cst"),
        ("time_local,a", "local"),
        ("localtime,a", "local"),
        ("time_Denver,a", "Denver"),
        ("time_UYT,a", "UYT"),
        ("# Zona horaria: UTC-5\ntime,a", "UTC-5"),
        ("# HST\ntime,a", "HST"),
        ("Time (Hawaii),a", "Hawaii"),
        ("Time (Mountain Standard Time),a", "Mountain Standard Time"),
        ("time (America/Denvre),a", "America/Denvre"),
        ("# Time zone: Eastern\ntime,a", "Eastern"),
        ("# times are local\ntime,a", "local"),
        ("# Logger clock set to local time\ntime,a", "local"),
        ("Tilt at the summit (HST)\n\ntime,a", "HST"),
    ],
)
def test_a_zone_that_is_not_exact_is_refused_by_name_until_the_key_gives_it(save, head, name):
    path = save(f"{head}\n{ROWS}")
    with pytest.raises(UserError, match=f"'{name}'.*site.streams_timezone"):
        read_streams(path)
    assert hours_ahead(read_streams(path, timezone="America/Chicago").index[0]) == -5


@pytest.mark.parametrize(
    "head",
    [
        "Date (yyyy-mm-dd hh:mm),a",
        "time (ISO 8601),a",
        "# Exported 2024-05-01 10:00 EDT\ntime,a",
        "# A time series from the local network, in the wet season\ntime,a",
        "# station: PST\n# Time: 10\ntime,a",
    ],
)
def test_other_words_are_no_zone(save, head):
    assert hours_ahead(read_streams(save(f"{head}\n{ROWS}")).index[0]) == 0


def test_the_key_and_the_header_must_agree(save):
    assert hours_ahead(read_streams(save(f"Time (MST),a\n{ROWS}"), timezone="America/Denver").index[0]) == -6
    with pytest.raises(UserError, match=r"'EST', but site\.streams_timezone is Australia/Sydney"):
        read_streams(save(f"Time (EST),a\n{ROWS}"), timezone="Australia/Sydney")
    with pytest.raises(UserError, match="'local'"):  # as a model that was trained on UTC would read it
        read_streams(save(f"time_local,a\n{ROWS}"), timezone="UTC")


@pytest.mark.parametrize(("name", "spelling"), [("tz_cd", "%Z"), ("UTC offset", "%z"), ("zone", "%Z")])
def test_a_zone_column_places_each_row_across_a_clock_change(save, name, spelling):
    times = pd.date_range("2022-11-06 04:00", periods=16, freq="30min", tz="UTC")
    rows = "".join(f"{time:%F %R},{time:{spelling}},1\n" for time in times.tz_convert("America/Denver"))
    text = f"time,{name},a\n{rows}".replace("-0600", "-6").replace("-0700", "-7")
    streams = read_streams(save(text))
    assert (streams.index.tolist(), list(streams)) == (times.tolist(), ["a"])


def test_an_unclear_zone_in_a_column_or_a_cell_is_named(save):
    path = save("time,tz,a\n2022-07-14 00:00,CDT,1\n")
    with pytest.raises(UserError, match="row 2: the zone 'CDT'"):
        read_streams(path)
    assert hours_ahead(read_streams(path, timezone="America/Chicago").index[0]) == -5
    with pytest.raises(UserError, match="may have its times in 'HST'"):
        read_streams(save("time,Zona,a\n2022-07-14 00:00,HST,1\n"))
    with pytest.raises(UserError, match="CST"):
        read_streams(save("time,a\n2022-07-14 00:00 CST,1\n"))
    assert list(read_streams(save("time,tx,tz\n2022-07-14 00:00,1.1,0.3\n"))) == ["tx", "tz"]


@settings(max_examples=25, deadline=None)
@given(st.sampled_from(["1h", "20min"]), st.integers(4, 14), st.booleans(), st.sampled_from(["03-13", "11-06"]))
def test_local_streams_come_back_across_daylight_saving_wherever_they_end(step, rows, reverse, day):
    times = pd.date_range(f"2022-{day} 06:00", periods=rows, freq=step, tz="UTC")
    frame = pd.DataFrame({"a": np.arange(rows, dtype=float)}, times.tz_convert("America/Denver").tz_localize(None))
    streams = as_streams(frame[:: -1 if reverse else 1], "America/Denver")
    assert (streams.index.tolist(), streams["a"].tolist()) == (times.tolist(), list(range(rows)))


def test_a_clock_that_never_changes_is_not_a_places():
    frame = pd.DataFrame({"a": 1.0}, pd.date_range("2022-03-13", periods=5, freq="1h"))
    with pytest.raises(UserError, match=r"02:00 does not exist.*UTC-07:00"):
        as_streams(frame, "America/Denver")


@pytest.mark.parametrize(
    ("catalogue", "keys"),
    [
        ("onset\n2022-07-14 00:10\n", {"timezone": HONOLULU}),
        ("onset\n2022-07-14T10:10Z\n", {"timezone": HONOLULU}),
        ("onset\n2022-07-14T00:10:00-10:00\n", {}),
        ("onset\n2022-07-14 00:10 HST\n", {}),
        ("start_hst\n2022-07-14 00:10\n", {}),
    ],
)
def test_streams_with_no_zone_are_refused_at_a_local_site(save, catalogue, keys):
    site = {"streams": save(f"time,tilt\n{ROWS}"), "eruptions": save(catalogue, "e.csv"), **keys}
    with pytest.raises(UserError, match=r"Set site\.streams_timezone"):
        load(**site)
    with pytest.raises(UserError, match=r"Set site\.streams_timezone"):
        as_record(read_streams(site["streams"]), read_eruptions(site["eruptions"], **keys))
    record = load(**site, streams_timezone=HONOLULU)
    assert record.catalogue.onsets[0] - record.streams.index[0] == pd.Timedelta("10min")
    assert hours_ahead(load(**site, streams_timezone="UTC").streams.index[0]) == 0


def test_streams_with_no_zone_are_utc_where_nothing_is_local(save):
    record = load(streams=save(f"time,tilt\n{ROWS}"), eruptions="2022-07-14 00:10", timezone="UTC")
    assert hours_ahead(record.streams.index[0]) == 0
    assert hours_ahead(as_record(NAIVE, ONSETS)[0].index[0]) == 0


def test_one_local_table_makes_the_site_local(save):
    streams = {"A": str(save(f"Time (HST),tilt\n{ROWS}", "a.csv")), "B": str(save(f"time,tilt\n{ROWS}", "b.csv"))}
    with pytest.raises(UserError, match=r"Set site\.streams_timezone"):
        load_record(FullConfig(site={"streams": streams}))


def test_later_input_is_read_in_the_zone_that_a_header_gave(save):
    conditions = load(streams=save(f"time (Pacific/Honolulu),tilt\n{ROWS}")).conditions
    assert conditions.streams_timezone == HONOLULU
    later = save(f"time,tilt\n{ROWS}")
    config = FullConfig(site={"streams": str(later)})
    from_file = load_record(config.model_copy(update={"site": config.site.filled_from(conditions)})).streams
    for streams in (from_file, NAIVE, read_streams(later), NAIVE.tz_localize(HONOLULU).tz_convert("UTC")):
        once = as_record(streams, None, conditions)[0]
        assert hours_ahead(once.index[0]) == -10
        assert as_record(once, None, conditions)[0].equals(once)


def test_memory_follows_the_rules_of_files():
    with pytest.raises(UserError, match=r"the streams have no zone.*site\.streams_timezone"):
        as_record(NAIVE, ONSETS.tz_localize(HONOLULU))
    with pytest.raises(UserError, match=r"the eruptions have no zone.*site\.timezone"):
        as_record(NAIVE.tz_localize(HONOLULU), list(ONSETS))
    conditions = as_record(NAIVE.tz_localize(HONOLULU), ONSETS.tz_localize(HONOLULU))[2]
    with pytest.raises(UserError, match="has had local times"):
        as_record(NAIVE, ONSETS.tz_localize("UTC"), conditions)
    streams, catalogue, _ = as_record(NAIVE, ONSETS, SiteConditions(timezone=HONOLULU, streams_timezone=HONOLULU))
    assert (f"{streams.index[0]:%R}", f"{catalogue.onsets[0]:%R}") == ("10:00", "10:10")


def test_a_frame_that_was_moved_by_hand_is_never_moved_again(save):
    read, local = read_streams(save(f"time,tilt\n{ROWS}")), SiteConditions(streams_timezone=HONOLULU)
    localised = read.tz_localize(None).tz_localize(HONOLULU)
    for part in (localised, read.iloc[:1], read.copy() * 2, as_streams(read)):
        assert hours_ahead(as_record(part, None, local)[0].index[0]) == -10
    joined = pd.concat([read, read_streams(save("time,tilt\n2022-07-14 01:00,1\n", "more.csv"))])
    shifted = read.shift(freq="10h")
    for moved in (localised.tz_convert("UTC"), shifted, as_streams(shifted), joined):
        with pytest.raises(UserError, match="index has changed"):
            as_record(moved, None, local)
    del shifted.attrs["zones"]
    assert hours_ahead(as_record(shifted, None, local)[0].index[0]) == -10
