"""The files of loggers, gauges and observatories, and the keys for those that are not recognised."""

import doctest
import logging

import openpyxl
import pandas as pd
import pytest

from eruptcast.config.compose import compose
from eruptcast.data.io import eruptions, tables
from eruptcast.data.io.eruptions import read_eruptions
from eruptcast.data.io.tables import as_streams, read_streams
from eruptcast.data.record import load_record
from eruptcast.errors import UserError
from eruptcast.schema import FullConfig

FILES = {
    "HOBO": (
        '\ufeff"Plot Title: Spring"\n"#","Date Time, GMT-07:00","Temp, °C (S/N: 1)","Stopped (S/N: 1)"\n'
        "1,06/20/21 01:00:00 PM,61.5,\n2,06/20/21 01:30:00 PM,62.5,Logged\n",
        "2021-06-20 20:00",
        {"Temp, °C (S/N: 1)": [61.5, 62.5]},
    ),
    "USGS RDB": (
        "# retrieved: 2021-07-01 09:00:00 EDT\nagency_cd\tsite_no\tdatetime\ttz_cd\t7_00060\t7_00060_cd\n"
        "5s\t15s\t20d\t6s\t14n\t10s\n"
        "USGS\t0123\t2021-06-20 13:00\tPDT\t5.5\tP\nUSGS\t0123\t2021-06-20 13:15\tPDT\t6\tP\n",
        "2021-06-20 20:00",
        {"7_00060": [5.5, 6]},
    ),
    "WebObs": (
        "#####\n# TZ: -4\n#\n#yyyy mm dd HH MM SS X(urad)\n2021 06 20 16 00 00 0.5\n2021 06 20 16 10 00 0.7\n",
        "2021-06-20 20:00",
        {"X(urad)": [0.5, 0.7]},
    ),
    "mm twice": ("yyyy,mm,dd,hh,mm,a\n2021,6,20,20,5,1\n2021,6,20,20,15,2\n", "2021-06-20 20:05", {"a": [1, 2]}),
    "GPS": (
        "site YYMMMDD yyyy.yyyy __MJD week d __east(m)\nWXYZ 21JUN20 2021.4668 59385 2163 0 0.25\n"
        "WXYZ 21JUN21 2021.4695 59386 2163 1 0.26\n",
        "2021-06-20 00:00",
        {"__east(m)": [0.25, 0.26]},
    ),
    "GPS dates": ("YYMMMDD up\n21JUN20 0.25\n21JUN21 0.26\n", "2021-06-20 00:00", {"up": [0.25, 0.26]}),
    "long": (
        "station,aspect,timestamp,value,error\n"
        + "".join(f"S1,{side},2021-06-2{n}T20:00:00Z,{n + k},0\n" for k, side in enumerate("EN") for n in (0, 1)),
        "2021-06-20 20:00",
        {"E": [0, 1], "N": [1, 2]},
    ),
    "thousands by points": ("time;a;b\n2021-06-20;1.000;3,25\n", "2021-06-20 00:00", {"a": [1000], "b": [3.25]}),
    "wide digits": ("time,a\n2021-06-20,\uff11\uff12\n2021-06-21,3\n", "2021-06-20 00:00", {"a": [12, 3]}),
    "minus signs": (
        "time,a,b\n2021-06-20,4.5-,(2.5)\n2021-06-21,1.5,3\n",
        "2021-06-20 00:00",
        {"a": [-4.5, 1.5], "b": [-2.5, 3]},
    ),
    "daily extremes": ("year,month,day,min,max\n2021,6,20,3,17\n", "2021-06-20 00:00", {"min": [3], "max": [17]}),
    "hourly extremes": ("year,month,day,hour,min,max\n2021,6,20,9,3,7\n", "2021-06-20 09:00", {"min": [3], "max": [7]}),
    "rain": ("year,month,day,hour,mm\n2021,6,20,9,3\n", "2021-06-20 09:00", {"mm": [3]}),
    "STA/LTA": ("time,sta,lta\n2021-06-20,3,7\n2021-06-21,4,8\n", "2021-06-20 00:00", {"sta": [3, 4], "lta": [7, 8]}),
}


@pytest.mark.parametrize("kind", FILES)
def test_an_instruments_file_reads_as_it_is(save, kind):
    text, first, values = FILES[kind]
    streams = read_streams(save(text))
    assert (f"{streams.index[0]:%F %R}", streams.to_dict("list")) == (first, values)


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        ("sent,measured,a\n2021-07-01 09:00,2021-06-20 20:00,1\n", "time_column", {"time_column": "measured"}),
        ("year,doy,a\n2021,171,1\n", "time_column", {"time_column": ["year", "doy"], "time_format": "%Y %j"}),
        ("time,a\n21-06-20 20:00,1\n", "time_format", {"time_format": "%y-%m-%d %H:%M"}),
        ("time,a\n59385.5,1\n", "time_format", {"time_format": "mjd"}),
        ("time,a (µm)\n2021-06-20,1\n".encode("cp1252"), "encoding=cp1252", {"encoding": "cp1252"}),
        ("time,a\n2021-06-20,1\n".encode("utf-16"), "encoding", {"encoding": "utf-16"}),
        (
            "year,month,day,h,minutos,sec,a\n2021,6,20,1,2,3,1\n",
            "time_column",
            {"time_column": ["year", "month", "day", "h", "minutos", "sec"]},
        ),
        (
            "time,gas,a\n" + "".join(f"2021-06-2{n},{gas},{k}\n" for n in range(4) for k, gas in enumerate(["C", "S"])),
            "rows",
            {"rows": {"gas": "s"}},
        ),
    ],
)
def test_a_refusal_names_the_key_that_mends_it(save, text, message, options):
    path = save(text)
    with pytest.raises(UserError, match=rf"site\.streams_{message}"):
        read_streams(path)
    streams = read_streams(path, **options)
    assert (f"{streams.index[0]:%F}", streams.iloc[0].tolist()) == ("2021-06-20", [1])
    assert streams.columns[0] in ("a", "a (µm)")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_column": "when"}, "names 'when'.*'time', 'a'"),
        ({"time_format": "%d.%m.%Y"}, "row 2: '2021-06-20' does not fit"),
        ({"time_format": "dd/mm/yyyy"}, "is not a format"),
        ({"encoding": "ansi-ish"}, "is not an encoding"),
        ({"rows": {"a": 2}}, "keeps no row.*'1'"),
        ({"timezone": "Honolulu"}, "such as Pacific/Honolulu"),
    ],
)
def test_a_wrong_key_is_refused(save, options, message):
    with pytest.raises(UserError, match=message):
        read_streams(save("time,a\n2021-06-20,1\n"), **options)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        page = book.create_sheet(title.replace("_", " "))
        for row in rows:
            page.append(row)
    book.save(path)
    return path


def test_a_workbook_of_several_tables_needs_its_sheet_named(tmp_path):
    short, long = ([("time", "a"), *((f"2021-06-2{n}", n) for n in range(rows))] for rows in (2, 5))
    path = workbook(tmp_path / "a.xlsx", Notes=[("From the summit",)] * 9, Tilt=short)
    assert len(read_streams(path)) == 2
    path = workbook(path, Tilt=short, Gas=long)
    for sheet in (None, "Rain"):
        with pytest.raises(UserError, match=r"'Tilt', 'Gas'.*site\.streams_sheet"):
            read_streams(path, sheet=sheet)
    assert len(read_streams(path, sheet="tilt")) == 2


def test_the_global_volcanism_programs_workbook(tmp_path):
    header = ("Volcano Number", "Volcano Name", "Eruption Number", "VEI", "Start Year", "Start Month", "Start Day")
    listed = [
        ("Global Volcanism Program",),
        header,
        (1, "Aa", 7, 1, 2001, 3, 4),
        (2, "Far/Ash Island", 8, 3, 2016, 4, 2),
    ]
    path = workbook(tmp_path / "a.xlsx", Eruption_List=listed, Events=[("Event Number", "Type"), *[(1, "Ash")] * 9])
    catalogue = read_eruptions(path, "UTC", source="2")
    assert (f"{catalogue.onsets[0]:%F}", catalogue.columns) == ("2016-04-02", {"VEI": [3]})
    with pytest.raises(UserError, match="nearest sources are 'Far/Ash Island'"):
        read_eruptions(path, "UTC", source="Ash Island")


def test_the_keys_on_the_command_line_and_the_line_that_says_what_was_read(save, caplog):
    streams = save(
        "Messung;Güte;a;Notiz\n20.06.21 20h;3;1;x\n21.06.21 20h;1;2;y\n22.06.21 20h;2;3;z\n".encode("cp1252")
    )
    catalogue = save("von,bis,Event Type\n2021-06-21 10:00,2021-06-21 11:00,a\n2021-06-22 10:00,,b\n", "e.csv")
    keys = [
        *(f"streams={streams}", "streams_time_column=Messung", "streams_time_format=%d.%m.%y %Hh"),
        *("streams_encoding=cp1252", "streams_timezone=UTC+02:00", "streams_rows.a=>=2", f"eruptions={catalogue}"),
        *("eruptions_time_column=von", "eruptions_end_column=bis", "eruptions_rows.event_type=a", "timezone=-10:00"),
    ]
    with caplog.at_level(logging.INFO):
        record = load_record(compose(FullConfig, [f"site.{key}" for key in keys]))
    assert f"{record.catalogue.ends[-1]:%F %R}" == "2021-06-21 21:00"
    assert caplog.messages[-1] == (
        f"{streams}: 2 rows of 2 streams, 2021-06-21 18:00 to 2021-06-22 18:00 UTC; times from 'Messung', in "
        "UTC+02:00; left out 1 row whose 'a' is not >=2, 'Notiz' (no numbers)"
    )


def test_one_stream_is_chosen_by_its_name_as_typed(save):
    path = save("time,Tilt (urad),b\n2021-06-20,1,2\n")
    config = compose(FullConfig, [f"site.streams={path}", "site.columns=Tilt (urad)"])
    assert list(load_record(config).streams) == ["Tilt (urad)"]


def test_a_frames_columns_do_not_depend_on_its_indexs_unit():
    times = pd.date_range("2021-06-20", periods=3, tz="UTC")
    frame = pd.DataFrame(dict.fromkeys(["a", "record", "sta", "start", " b "], (1.0, 2.0, 3.0)), times)
    for unit in ("ns", "us", "s"):
        assert list(as_streams(frame.set_axis(times.as_unit(unit)))) == ["a", "sta", "start", "b"]


@pytest.mark.parametrize("module", [tables, eruptions])
def test_the_examples_in_the_help_run(module):
    result = doctest.testmod(module)
    assert result.attempted
    assert not result.failed
