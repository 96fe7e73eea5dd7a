"""What a catalogue says beside its onsets: ends, types, numbers and holes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from eruptcast.data.catalogue import Catalogue
from eruptcast.data.io.eruptions import read_eruptions
from eruptcast.data.record import as_record, load_record
from eruptcast.errors import UserError
from eruptcast.schema import FullConfig

ONSETS = pd.DatetimeIndex(["2021-02-03 11:47:12", "2021-05-14 06:05:58"], tz="UTC")


@pytest.fixture
def read(save):
    return lambda text, zone="UTC", **options: read_eruptions(save(text, "eruptions.csv"), zone, **options)


@pytest.mark.parametrize("header", ["Year,Month,Day,HH,MM,SS", "yr,mo,dy,hr,mn,sec", "yyyy,mm,dd,hh,mi,ss"])
def test_the_parts_of_a_time(read, header):
    assert read(f"{header}\n2021,2,3,11,47,12\n2021,5,14,6,5,58\n").onsets.tolist() == ONSETS.tolist()


@pytest.mark.parametrize("header", ["Starting,Ending", "date_start,date_end", "Eruption began,Eruption ended"])
def test_the_names_of_an_end(read, header):
    assert read(f"{header}\n2021-02-03T11,2021-03-20T12\n").ends[0] == pd.Timestamp("2021-03-20 12:00Z")


def test_ends_under_an_unknown_name_are_not_dropped(read):
    text = "onset,bis\n2021-02-03 11:00,2021-02-04 12:00\n2021-05-14 06:00,2021-05-14 09:00\n"
    with pytest.raises(UserError, match=r"'bis'.*site\.eruptions_end_column"):
        read(text)
    assert read(text, end_column="bis").ends.hour.tolist() == [12, 9]
    assert read(text, end_column="none").ends.isna().all()


def test_a_logbook_gives_each_date_once(read):
    onsets = read("Date,Time\n2022-07-14,06:10\n,23:24\n2022-07-15,00:58\n,02:32\n").onsets
    assert list(onsets.strftime("%d %R")) == ["14 06:10", "14 23:24", "15 00:58", "15 02:32"]
    with pytest.raises(UserError, match="row 3: the cell in 'Date' is empty"):
        read("Date,Time\n2022-07-14,23:24\n,00:58\n")


def test_only_eruptions_are_eruptions(read):
    def typed(*kinds):
        return "start,Type\n" + "".join(f"2021-02-0{n + 1} 10:00,{kind}\n" for n, kind in enumerate(kinds))

    assert read(typed("Eruption", "Intrusion", "Éruption")).onsets.day.tolist() == [1, 3]
    assert len(read(typed("effusive", "explosive"))) == 2
    unclear = typed("Eruption", "Explosion", "Intrusion")
    with pytest.raises(UserError, match=r"'Eruption', 'Explosion', 'Intrusion'.*site\.eruptions_rows"):
        read(unclear)
    assert read(unclear, rows={"type": ["eruption", "intrusion"]}).onsets.day.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("duration_s", "270"),
        ("Duration (minutes)", "4.5"),
        ("durationHours", "0.075"),
        ("duration", "0:04:30"),
        ("duration", "4m 30s"),
        ("duration", "4.5 mins"),
        ("duration (mm:ss)", "4:30"),
    ],
)
def test_a_duration_gives_the_end(read, name, cell):
    catalogue = read(f"onset,{name}\n2021-02-03 10:00,{cell}\n2021-02-03 12:00,\n")
    assert (f"{catalogue.ends[0]:%T}", catalogue.ends[1], catalogue.columns) == ("10:04:30", pd.NaT, {})


def test_a_duration_with_no_unit_gives_no_end(read, caplog):
    assert read("onset,duration\n2021-02-03 10:00,4:30\n").ends.isna().all()
    assert "has no unit" in caplog.text


def test_numbers_are_kept_unless_they_count_rows_or_tell_the_future(read, caplog):
    rng = np.random.default_rng(0)
    volume = rng.uniform(1, 3, 40)
    minutes = (volume * 60 * rng.lognormal(0, 0.03, 40)).round()
    onsets = pd.Timestamp("2021-02-03") + pd.to_timedelta(np.r_[0, minutes[:-1].cumsum()], unit="min")
    table = pd.DataFrame({"onset": onsets, "volume": volume, "height": np.r_[-9999, np.full(39, 5)]}).assign(
        No=rng.permutation(40), eventID=7, year=2021, seq=range(40), interval=1, observer="A",
        x=minutes, y=(minutes / 60).round(1), z=np.log(minutes),
    )  # fmt: skip
    catalogue = read(table[::-1].to_csv())
    assert list(catalogue.columns) == ["volume", "height"]
    np.testing.assert_allclose(catalogue.columns["volume"], volume)
    assert np.isnan(catalogue.columns["height"][0])
    assert caplog.text.count("would leak the future") == 3


def test_a_number_that_is_near_the_repose_by_chance_is_kept(read):
    rng = np.random.default_rng(0)
    onsets = pd.Timestamp("2021-02-03") + pd.to_timedelta(rng.normal(150, 3, 40).cumsum().round(), unit="min")
    table = pd.DataFrame({"onset": onsets, "explosivity index": rng.integers(2, 4, 40)})
    assert list(read(table.to_csv(index=False)).columns) == ["explosivity index"]


def test_times_alone_in_memory_are_a_span_with_no_streams():
    assert as_record(pd.DataFrame(index=ONSETS), None)[0].shape == (2, 0)


def test_a_note_among_the_numbers_does_not_cost_the_catalogue(read):
    heights = read("onset,height\n2021-02-03 10:00,130\n2021-02-03 12:00,140+\n").columns["height"]
    np.testing.assert_array_equal(heights, [130, np.nan])


def test_unobserved_periods_are_in_the_catalogues_zone(save):
    def periods(text):
        site = {"eruptions": "2021-02-03 10:00", "timezone": "UTC-10", "unobserved": str(save(text))}
        return pd.to_datetime(load_record(FullConfig(site=site)).catalogue.unobserved.ravel()).strftime("%d %R")

    found = periods("start,end\n2021-02-05,2021-02-05\n2021-02-03 22:00,06:00\n")
    assert list(found) == ["04 08:00", "04 16:00", "05 10:00", "06 10:00"]
    assert periods("start,end\n").empty
    for text, message in (("start\n2021-02-05\n", "no column `end`"), ("start,end\n2021-02-05,\n", "row 2.*no end")):
        with pytest.raises(UserError, match=message):
            periods(text)


@pytest.mark.parametrize(
    "eruptions",
    [
        Catalogue.of(ONSETS),
        ONSETS[::-1],
        ONSETS.tz_convert("Asia/Tokyo"),
        ONSETS.tz_localize(None).to_numpy(),
        ONSETS.to_pydatetime().tolist(),
        tuple(ONSETS.strftime("%FT%TZ")),
        ONSETS.to_series(),
        pd.Series(ONSETS, [5, 9]),
        pd.Series([True, True, False], ONSETS.append(ONSETS[1:] + pd.Timedelta("1h"))),
        pd.DataFrame({"time": ONSETS}),
        {"onset": ONSETS},
    ],
)
def test_eruptions_in_any_python_form(eruptions):
    assert as_record(None, eruptions)[1].onsets.tolist() == ONSETS.tolist()


def test_a_frame_of_eruptions_keeps_its_ends_and_numbers():
    frame = pd.DataFrame({"end": ONSETS + pd.Timedelta("1h"), "volume": [3, 2]}, ONSETS)
    for given in (
        frame,
        frame.reset_index(names="onset"),
        frame.assign(duration=pd.Timedelta("1h")).drop(columns="end"),
    ):
        catalogue = as_record(None, given)[1]
        assert (catalogue.ends.hour.tolist(), catalogue.columns["volume"].tolist()) == ([12, 7], [3, 2])
    assert len(as_record(None, [])[1]) == 0
    holed = replace(catalogue, unobserved=np.array([[1, 2]]))
    assert as_record(None, holed)[1] is holed


@pytest.mark.parametrize(
    ("streams", "eruptions", "message"),
    [
        ("streams.csv", None, "read_streams"),
        (np.zeros(3), None, "must be a DataFrame"),
        (pd.DataFrame({"a": [1.0, 2.0]}), None, "no column of times"),
        (None, "eruptions.csv", "read_eruptions"),
        (None, ["2021-02-03", "soon"], "row 2: 'soon'"),
        (None, [ONSETS[0], pd.NaT], "row 2: the onset.*missing"),
        (None, [1, 2, 3], "too small"),
    ],
)
def test_a_mistake_in_python_is_a_user_error(streams, eruptions, message):
    with pytest.raises(UserError, match=message):
        as_record(streams, eruptions)
