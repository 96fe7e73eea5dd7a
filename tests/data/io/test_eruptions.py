import json

import pandas as pd
import pytest

from eruptcast.data.io.eruptions import geysertimes_catalogue, read_eruptions
from eruptcast.errors import UserError


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, *arguments, **options):
        (tmp_path / "eruptions.txt").write_text(text)
        return read_eruptions(tmp_path / "eruptions.txt", *arguments, **options)

    return write_and_read


def spelled(times):
    return [None if pd.isna(time) else f"{time:%F %R}" for time in times]


@pytest.mark.parametrize(
    "text",
    [
        "2018 03 15 05 37 00\r\n2018 12 08 01 07 00",
        "# Steamboat\n2018 12 8 1 7 0\n\n2018  3 15  5 37 00\n2018 03 15 05 37 00\n",
        "2018,03,15,05,37,00\n2018,12,08,01,07,00\n",
        "Steamboat eruptions\nOnset\nMarch 15, 2018 5:37 AM\nDec 8, 2018 1:07 AM\n",
        "No;Date;Time;Duration\n1;15.03.2018;05:37;0:20\n2;08.12.2018;01:07;0:31\n",
        "Date,Time\n3/15/2018,537\n12/8/2018,107\n",
        "episode,reported,start\n#1,2019-01-01,2018-03-15 05:37\n#REF!,2019-01-01,2018-12-08 01:07\n",
        "time\n2018-03-15T11:37Z\n2018-12-08 01:07\n",
        "time_local,time_utc\n2018-03-15 05:37,2018-03-15 11:37\n2018-12-08 01:07,2018-12-08 08:07\n",
        "1521113820\n1544256420\n",
    ],
)
def test_local_times_follow_daylight_saving(read, text):
    catalogue = read(text, "America/Denver")
    assert spelled(catalogue.onsets) == ["2018-03-15 11:37", "2018-12-08 08:07"]
    assert catalogue.ends.isna().all()


@pytest.mark.parametrize("zone", ["Pacific/Honolulu", "pacific/honolulu", "HST", "UTC-10", "-10:00"])
def test_ends(read, zone):
    rows = [
        "start,end",
        "2025-01-01 10:00,2025-01-02 11:00",
        "2025-02-01 10:00,ongoing",
        "2025-03-01 10:00,02:00",
    ]
    catalogue = read("\n".join([*rows, "2025-04-01 10:00,2025-04-01", "2025-05-01 10:00"]), zone)
    assert spelled(catalogue.ends) == ["2025-01-02 21:00", None, "2025-03-02 12:00", "2025-04-02 10:00", None]


@pytest.mark.parametrize("clock", ["", " 00:00:00"])
def test_an_onset_known_to_the_day_covers_that_whole_day(read, clock):
    catalogue = read(f"date\n2018-11-04{clock}\n2018-12-01{clock}\n", "America/Denver")
    assert spelled(catalogue.onsets) == ["2018-11-04 06:00", "2018-12-01 07:00"]
    assert spelled(catalogue.ends) == ["2018-11-05 07:00", "2018-12-02 07:00"]


@pytest.mark.parametrize(
    ("text", "zone", "message"),
    [
        ("2018 03 15 05 37 00\n", None, "row 1: the time has no zone.*site.timezone"),
        (
            "time\n2018-01-01T00:00Z\n2018-11-04 01:30\n",
            "America/Denver",
            "row 3.*ambiguous.*daylight saving",
        ),
        ("2018-03-11 02:30\n", "America/Denver", "does not exist.*daylight saving"),
        ("2018-03-11 02:30\n", "Denver", "such as America/Denver"),
        ("start,end\n2018-01-02 10:00,2018-01-01 10:00\n", "UTC", "row 2: the eruption ends"),
        ("n,start\n1,2018-01-02\n2,\n3,2018-01-05\n", "UTC", "row 3: the onset.*missing"),
        ("n,start\n1,2018-01-02\n2,2018-01-05\n3,unknown\n", "UTC", "row 4: 'unknown'"),
        ("n,start\n1,2018-01-02\n2,2018-01-05\n3,\n", "UTC", "row 4: the onset.*missing"),
        ("volcano,onset\nA,2018-01-02\nB,2018-01-05\n", "UTC", "'A', 'B'.*site.source"),
        ("", "UTC", "is empty"),
        ("some words\n", "UTC", "no times"),
        ('{"entries": [', "UTC", "not valid JSON"),
        ("".join(f"{1521113820 + 60 * n}\n" for n in range(2100)), "UTC", "site.streams"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_the_cause(read, text, zone, message):
    with pytest.raises(UserError, match=message):
        read(text, zone)


@pytest.mark.parametrize(
    ("header", "onset", "end"),
    [
        ("start (UTC),end", "05:00", "20:00"),
        ("start,end_utc", "15:00", "20:00"),
        ("from,to", "15:00", "06:00"),
    ],
)
def test_a_header_can_say_utc(read, header, onset, end):
    catalogue = read(f"{header}\n2025-01-01 05:00,2025-01-01 20:00\n", "Pacific/Honolulu")
    assert (f"{catalogue.onsets[0]:%R}", f"{catalogue.ends[0]:%R}") == (onset, end)


def test_a_header_alone_is_a_site_with_no_eruptions(read):
    assert len(read("onset\n")) == 0


def test_a_plain_table_can_mark_majors(read):
    assert len(read("onset,type\n2018-01-02,Major\n2018-01-05,minor\n", "UTC", majors_only=True)) == 1


def entry(number, minutes, primary=None, geyser="Steamboat", **flags):
    fields = {"eruptionID": number, "geyser": geyser, "time": 1_530_403_200 + 60 * minutes, "maj": 0, "q": 0}
    return {key: str(value) for key, value in (fields | {"primaryID": primary or number} | flags).items()}


ENTRIES = [
    entry(1, 30, maj=1, durationSec=1200),
    entry(2, 55, primary=1),
    entry(3, 32),
    entry(4, 300, min=1),
    entry(5, 600, q=1, maj=1),
    entry(6, 940, ie=1),
    entry(7, 900, primary=6, maj=1),
    entry(8, 100, geyser="Grand"),
]


def test_geysertimes_entries_become_one_onset_for_each_eruption(read):
    catalogue = geysertimes_catalogue(ENTRIES, source="steamboat geyser")
    assert spelled(catalogue.onsets) == ["2018-07-01 00:30", "2018-07-01 05:00", "2018-07-01 15:00"]
    assert spelled(catalogue.ends) == ["2018-07-01 00:50", None, None]
    answer = json.dumps({"status": "success", "entries": ENTRIES})
    assert read(answer, source="Steamboat", majors_only=True).onsets.equals(catalogue.onsets[[0, 2]])
    assert len(geysertimes_catalogue([], source="Steamboat")) == 0
    with pytest.raises(UserError, match="'Grand', 'Steamboat'"):
        geysertimes_catalogue(ENTRIES)


def test_a_geysertimes_export_with_stray_quotes(read):
    names = {
        "time": "eruption_time_epoch",
        "primaryID": "associated_primaryID",
        "durationSec": "duration_seconds",
    }
    export = pd.DataFrame(ENTRIES).rename(columns=names).fillna("NULL").assign(eruption_comment='"tall')
    text = "\n".join("\t".join(row) for row in [export.columns, *export.to_numpy()])
    assert read(text, source="Steamboat").onsets.equals(geysertimes_catalogue(ENTRIES[:-1]).onsets)


@pytest.mark.parametrize(
    "header",
    [
        "Global Volcanism Program,,,,\nVolcano Name,Eruption Category,Start Year,Start Month,Start Day,"
        "Start Day Uncertainty,End Year,End Month,End Day",
        "Volcano_Name,Activity_Type,StartDateYear,StartDateMonth,StartDateDay,StartDateDayUncertainty,"
        "EndDateYear,EndDateMonth,EndDateDay",
    ],
)
def test_global_volcanism_program_dates_cover_their_uncertainty(read, header):
    rows = [
        "Etna,Confirmed Eruption,2019,1,5,,,,",
        "Kīlauea,Confirmed Eruption,2020,12,20,,2021,5,23",
        "Kīlauea,Uncertain Eruption,2015,1,1,,,,",
        "Kīlauea,Confirmed Eruption,1990,6,16,15,,,",
        "Kīlauea,Confirmed Eruption,1950,2,0,,,,",
        "Kīlauea,Confirmed Eruption,1900,0,0,,,,",
        "Kīlauea,Confirmed Eruption,-850,0,0,,,,",
    ]
    catalogue = read("\n".join([header, *rows]), "UTC", source="Kilauea")
    assert list(catalogue.onsets.strftime("%F")) == ["1900-01-01", "1950-02-01", "1990-06-01", "2020-12-20"]
    assert list(catalogue.ends.strftime("%F")) == ["1901-01-01", "1950-03-01", "1990-07-02", "2021-05-24"]


@pytest.mark.parametrize(
    ("name", "zone", "count", "first", "first_end"),
    [
        ("catalogues/YNM_eruptive_periods.txt", "America/Denver", 32, "2018-03-15 11:37", None),
        ("catalogues/WIZ_eruptive_periods.txt", "UTC", 5, "2012-08-04 16:52", None),
        (
            "catalogues/kilauea_episodes_hst.csv",
            "Pacific/Honolulu",
            50,
            "2024-12-23 12:20",
            "2024-12-24 02:00",
        ),
        ("catalogues/PuuOo.csv", "Pacific/Honolulu", 49, "1983-01-03 10:00", "1983-01-04 10:00"),
        ("catalogues/geysertimes_entries.json", None, 1, "2019-06-15 22:40", None),
        ("kilauea_2018/eruptions.csv", None, 50, "2018-05-29 11:56", None),
        ("kilauea_2025/eruptions.csv", None, 27, "2024-12-23 12:20", None),
    ],
)
def test_real_catalogues(data, name, zone, count, first, first_end):
    catalogue = read_eruptions(data / name, zone, source="Steamboat")
    assert (len(catalogue), spelled(catalogue.onsets)[0], spelled(catalogue.ends)[0]) == (
        count,
        first,
        first_end,
    )
    if zone and "hst" not in name:  # That one names its zone in its header.
        with pytest.raises(UserError, match=r"site\.timezone"):
            read_eruptions(data / name)
