import gzip
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from eruptcast.data.io import files
from eruptcast.data.io.eruptions import read_eruptions
from eruptcast.data.io.tables import as_streams, read_streams
from eruptcast.errors import UserError

TIMES = pd.date_range("2018-03-11 05:30", periods=9, freq="10h", tz="UTC", unit="ns", name="time")
CLEAN = pd.DataFrame({"rsam": np.arange(9) * 400 + 0.25, "tilt": np.arange(9) - 4.5}, TIMES)


def table(time="%Y-%m-%dT%H:%M:%SZ", separator=",", header="time,rsam,tilt", number=str):
    spell = time if callable(time) else lambda moment: moment.strftime(time)
    rows = [separator.join([str(spell(t)), number(a), number(b)]) for t, a, b in CLEAN.itertuples()]
    return "\n".join([header.replace(",", separator), *rows]) + "\n"


def same(frame, expected=CLEAN):
    assert_frame_equal(frame, expected, check_freq=False, check_exact=True)


HEADER, *ROWS = table().splitlines(keepends=True)
SAVED = {
    "naive": table("%Y-%m-%d %H:%M"),
    "offset": table(lambda t: t.tz_convert("America/Denver").isoformat()),
    "zone name": table(lambda t: f"{t.tz_convert('Pacific/Honolulu'):%Y-%m-%d %H:%M} HST"),
    "zone in header": table(lambda t: f"{t.tz_convert('Pacific/Honolulu'):%F %R}", header="Time (HST),rsam,tilt"),
    "offset in header": table(lambda t: f"{t.tz_convert('Asia/Tokyo'):%F %R}", header="time (UTC+9),rsam,tilt"),
    "day first": table("%d/%m/%Y %H:%M"),
    "month first": table(lambda t: f"{t.month}/{t.day}/{t:%y} {t.hour % 12}:{t:%M %p}"),
    "month name": table('"%b %d, %Y %H:%M"'),
    "short month name": table("%d-%b-%y %H:%M:%S"),
    "compact": table("%Y%m%dT%H%M%SZ"),
    "digits": table("%Y%m%d%H%M"),
    "unix": table(lambda t: t.value // 10**9),
    "unix float": table(lambda t: t.timestamp()),
    "unix ms": table(lambda t: t.value // 10**6),
    "unix ns": table(lambda t: t.value),
    "excel days": table(lambda t: round(t.timestamp() / 86400 + 25569, 8)),
    "date and time": table("%d.%m.%Y,%H:%M", header="Date,Time,rsam,tilt"),
    "date and datetime": table("%F,%F %R", header="date,datetime,rsam,tilt"),
    "date and unix": table(lambda t: f"{t:%F},{t.value // 10**9}", header="date,timestamp,rsam,tilt"),
    "parts": table("%Y,%m,%d,%H,%M", header="Year,Month,Day,Hour,Minute,rsam,tilt"),
    "decimal comma": table(separator=";", number=lambda x: str(x).replace(".", ",")),
    "thousands": table(number=lambda x: f'"{x:,}"'),
    "tabs": table(separator="\t"),
    "spaces": table("%Y-%m-%d %H:%M:%S", separator="   "),
    "padded": table(separator=" , "),
    "other time name": table(header="datetime,rsam,tilt"),
    "unnamed time": table(header=",rsam,tilt"),
    "row numbers": "," + HEADER + "".join(f"{n},{row}" for n, row in enumerate(ROWS)),
    "commented header": "# station YNM\n# " + table(),
    "title": "Station YNM, 2018\nExported,2024-05-01,\n\n" + table(),
    "units": HEADER + "UTC,nm/s,urad\n" + "".join(ROWS),
    "footer": table() + "\nTotal,14402.25,-4.5\n",
    "still being written": table() + "2018-03-15T00:00:00Z,12",
    "windows": "\ufeff" + table().replace("\n", ",\r\n") + ",,,\r\n",
    "empty rows": table().replace("\n", "\n\n"),
    "joined files": table() + table(),
    "reversed": HEADER + "".join(ROWS[::-1]),
    "words": table(header="time,rsam,tilt,operator").replace("5\n", "5,Ann\n"),
    "coverage": table(header="time,rsam,tilt,coverage").replace("5\n", "5,1.0\n"),
    "gzip": gzip.compress(table().encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(save, form):
    same(read_streams(save(SAVED[form])))


def test_parquet_and_excel(tmp_path):
    CLEAN.tz_convert("Asia/Tokyo").to_parquet(tmp_path / "a.parquet")
    CLEAN.tz_localize(None).to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    same(read_streams(tmp_path / "a.parquet"))
    same(read_streams(tmp_path / "a.xlsx"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of data"),
        ("rsam,mf\n1,2\n3,4\n", "no column of times"),
        ("time,rsam\n0,2\n60,4\n", "too small for a Unix time"),
        ("time\n2018-01-01\n", "no column of numbers"),
        ("time,a\n2018-01,1\n2018-02,1\n", "row 2: '2018-01' is not a valid time"),
        ("time,a,a\n2018-01-01,1,2\n", "two columns named 'a'"),
        ("time,a\n01/02/2018,1\n02/02/2018,2\n", "row 2.*site.day_first"),
        ("time,a\n13/02/2018,1\n14/02/2018,1\n02/15/2018,2\n", "row 4.*other order"),
        ("time,a\n18-03-15,1\n18-03-16,1\n", "row 2.*four-digit year"),
        ("time,a\n2018-02-27,1\n\n2018-02-30,1\n", "row 4: '2018-02-30' is not a valid time"),
        ("time,a\n2018-02-27,1\n9999-02-28,1\n", "row 3"),
        ('time,a\n2018-01-01,"1,234"\n2018-01-02,"2,500"\n', "row 2.*decimal comma"),
        ("time,a\n2018-01-01,1\n2018-01-02,1.2.3\n2018-01-03,2\n", "row 3: '1.2.3'"),
        ("time,a\n2018-01-01,1\n2018-01-02,1,5\n", "row 3: more cells"),
        ('time,a,b\n2018-01-01,1,"x\n2018-01-02,1,y\n', "row 2: a quote"),
        ("local time,a\n2018-01-01 10:00,1\n", "'local'.*site.streams_timezone"),
        ("time,a\n" + "".join(f"2018-01-0{1 + n // 5},{n}\n" for n in range(20)), "lost their hours"),
        (table().encode("utf-16"), "UTF-8"),
        (gzip.compress(table().encode())[:-20], "incomplete"),
        (b"PAR1 and no more", "incomplete"),
    ],
)
def test_a_refusal_names_the_cause(save, content, message):
    with pytest.raises(UserError, match=f"streams.csv.*{message}"):
        read_streams(save(content))


def test_the_setting_decides_only_what_the_file_does_not(save):
    path = save("time,a\n01/02/2018,1\n")
    assert [read_streams(path, day_first=first).index[0].month for first in (True, False)] == [2, 1]
    same(read_streams(save(SAVED["day first"]), day_first=False))


def test_a_count_after_a_date_is_not_its_hour(save):
    assert read_streams(save("date count\n2018-03-15 12\n2018-03-16 3\n"))["count"].tolist() == [12, 3]


def test_blank_and_worded_cells_are_missing_and_a_correction_wins(save, caplog):
    rows = ["01,1", "02,", "03,#DIV/0!", "04,4", "04,5", "05"]
    streams = read_streams(save("time,a\n" + "".join(f"2018-01-{row}\n" for row in rows)))
    np.testing.assert_array_equal(streams["a"], [1, np.nan, np.nan, 5, np.nan])
    assert "#DIV/0!" in caplog.text
    assert "later row is kept" in caplog.text


def test_swapped_dates_are_refused_but_shuffled_ones_are_sorted(save):
    days = pd.date_range("2018-01-01", "2018-06-30")
    swapped = [f"{day:%Y-%d-%m}" if day.day <= 12 else f"{day:%F}" for day in days]
    with pytest.raises(UserError, match="Day and month look swapped"):
        read_streams(save("time,a\n" + "".join(f"{day},1\n" for day in swapped)))
    for order in (np.random.default_rng(0).permutation(len(days)), np.roll(np.arange(len(days)), 40)):
        streams = read_streams(save("time,a\n" + "".join(f"{days[n]:%F},{n}\n" for n in order)))
        assert streams["a"].tolist() == list(range(len(days)))


def test_files_join_in_time_and_stations_side_by_side(save, tmp_path):
    late, early = save(HEADER.upper() + "".join(ROWS[4:]), "b.csv"), save(HEADER + "".join(ROWS[:6]), "a.csv")
    for paths in ([early, late], tmp_path / "*.csv", tmp_path):
        same(read_streams(paths))
    stations = read_streams({"A": early, "B": [late]}, columns=["rsam"])
    assert stations.count().to_dict() == {"A.rsam": 6, "B.RSAM": 5}
    with pytest.raises(UserError, match=r"'gas'.*rsam, tilt"):
        read_streams(early, columns=["gas"])


def test_a_station_column_spreads_the_streams(save):
    streams = read_streams(save("time,station,a\n2018-01-01,X,1\n2018-01-01,Y,2\n2018-01-02,X,3\n"))
    assert streams.sum().to_dict() == {"X.a": 4, "Y.a": 2}


def test_a_table_that_unpacks_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(UserError, match="split it"):
        read_streams(save(gzip.compress(table().encode() * 10)))


@pytest.mark.parametrize(
    "times",
    [
        TIMES.strftime("%FT%TZ"),
        TIMES.tz_localize(None).as_unit("s"),
        TIMES.tz_convert("America/Denver"),
        TIMES.asi8 // 10**9,
        TIMES.asi8 / 10**6,
        pd.Index(TIMES.asi8 // 10**9, dtype=object),
        pd.Index([t.tz_convert("Asia/Tokyo") if t.day % 2 else t for t in TIMES], dtype=object),
    ],
)
def test_a_frame_in_memory(times):
    frame = CLEAN.set_axis(times.rename("time") if isinstance(times, pd.Index) else pd.Index(times, name="time"))
    same(as_streams(frame))
    same(as_streams(frame.reset_index().iloc[::-1]))


CELLS = st.sampled_from(
    [
        *(
            "time",
            "end",
            "Date",
            "year",
            "month",
            "day",
            "station",
            "geyser",
            "maj",
            "eruptionID",
            "Start Year",
        ),
        *("2018-03-15", "2018-03-16T05:37Z", "1/2/18", "13/2/2018 5:37 PM", "2018 03 15 05 37 00", "05:37"),
        *(
            "1700-01-01",
            "2262-04-11",
            "1521092220",
            "20180315",
            "43174.5",
            "2018",
            "3",
            "-1",
            "1,5",
            "1e400",
            "9" * 25,
        ),
        *("", " ", '"', "#", "nan", "é:", "٣"),
    ]
) | st.text(max_size=6)
TEXTS = st.builds(
    lambda rows, separator: "\n".join(separator.join(row) for row in rows).encode(),
    st.lists(st.lists(CELLS, min_size=1, max_size=4), max_size=5),
    st.sampled_from(",;\t "),
)
DAMAGED = st.builds(
    lambda text, place, cell, cut: (text[:place] + cell + text[place + cut :]).encode(),
    st.sampled_from([text for text in SAVED.values() if isinstance(text, str)]),
    st.integers(0, 300),
    CELLS,
    st.integers(0, 30),
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=300)
@given(TEXTS | DAMAGED | st.binary(max_size=40))
def test_any_file_is_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes(content)
    with suppress(UserError):
        streams = read_streams(path)
        assert streams.index.dtype == "datetime64[ns, UTC]"
        assert streams.index.is_monotonic_increasing
        assert streams.index.is_unique
        assert (streams.dtypes == np.float64).all()
    with suppress(UserError):
        catalogue = read_eruptions(path, "America/Denver")
        assert catalogue.onsets.is_monotonic_increasing
        assert not (catalogue.ends < catalogue.onsets).any()


@given(
    st.lists(st.datetimes(pd.Timestamp("1900"), pd.Timestamp("2100")), min_size=1, max_size=2, unique=True),
    st.sampled_from(["%d/%m/%Y %H:%M:%S.%f", "%A %d %B %Y %I:%M:%S.%f %p", "%Y.%m.%d_%H:%M:%S.%f UTC"]),
)
def test_any_time_survives_its_spelling(tmp_path_factory, times, spelling):
    path = tmp_path_factory.getbasetemp() / "spelled.csv"
    path.write_text("time,a\n" + "".join(f"{time:{spelling}},1\n" for time in sorted(times)))
    assert read_streams(path, day_first=True).index.tz_localize(None).tolist() == sorted(times)


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("kilauea_2018/streams.csv", None),
        ("kilauea_2025/streams.csv", None),
        ("st_helens_2004/SHW_seismic_data.csv", None),
        ("redoubt_2009/RDN_1min.csv", "s"),
    ],
)
def test_real_tables_equal_a_plain_reading(data, name, unit):
    plain = pd.read_csv(data / name, index_col="time", dtype=str).astype(float)
    plain.index = plain.index.astype(int) if unit else plain.index
    same(
        read_streams(data / name),
        plain.set_axis(pd.to_datetime(plain.index, utc=True, unit=unit).as_unit("ns")),
    )


def test_st_helens_as_published_is_refused(data):
    with pytest.raises(UserError, match=r"row 1124: time runs backwards.*18 times.*swapped"):
        read_streams(data / "st_helens_2004/SHW_as_published.csv")


@pytest.mark.parametrize("separator", [", ", "; ", "| "])
def test_one_stream_after_a_separator_and_a_space(tmp_path, separator):
    rows = ["time,tilt", "2025-01-01T00:00:00Z,37.3", "2025-01-01T00:30:00Z,37.2"]
    (tmp_path / "tilt.csv").write_text("\n".join(rows).replace(",", separator) + "\n")
    assert read_streams(tmp_path / "tilt.csv")["tilt"].tolist() == [37.3, 37.2]
