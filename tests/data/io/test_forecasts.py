import pandas as pd
import pytest

from eruptcast.config.site import SiteSettings
from eruptcast.data.io.forecasts import read_forecast
from eruptcast.errors import UserError

TIMES = [f"2020-01-15 {hour}:00" for hour in (10, 11, 12)]


def read(tmp_path, header, *rows, **site):
    (path := tmp_path / "theirs.csv").write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return read_forecast(path, SiteSettings(**site))


def lines(*values, times=TIMES, separator=","):
    return [f"{time}{separator}{value}" for time, value in zip(times, values, strict=True)]


@pytest.mark.parametrize(
    ("header", "rows", "site"),
    [
        ("time,probability", lines(0.005, 0.25, 1), {}),
        ("time,consensus", lines(0.005, 0.25, 1)[::-1] + lines(0.005, 0.25, 1)[:1], {}),
        ("\ufeffTime,Probability (%)", lines(0.5, 25, 100), {}),
        ("time,probability", lines("0.5%", "25 %", "100%"), {}),
        ("time,probability", lines(0.5, 25, 100), {}),
        ("time;probability", lines("0,005", "0,25", "1", separator=";"), {}),
        ("time,consensus,probability", lines("0.9,0.005", "0.9,0.25", "0.9,1"), {}),
        (
            "time (Pacific/Honolulu),probability",
            lines(0.005, 0.25, 1, times=[f"2020-01-15 0{h}:00" for h in "012"]),
            {},
        ),
        (
            "time,probability",
            lines(0.005, 0.25, 1, times=[f"2020-01-15 {h}:00" for h in (19, 20, 21)]),
            {"streams_timezone": "Asia/Tokyo"},
        ),
    ],
)
def test_a_table_as_tools_write_it_gives_the_same_forecast(tmp_path, header, rows, site):
    table = read(tmp_path, header, *rows, **site)[0]
    assert list(table["time"]) == list(pd.to_datetime(TIMES, utc=True))
    assert list(table["probability"]) == pytest.approx([0.005, 0.25, 1])


def test_the_reading_says_when_it_took_percentages(tmp_path):
    assert "read as percentages" in str(read(tmp_path, "time,probability", *lines(0.5, 25, 100))[1])
    assert "percentages" not in read(tmp_path, "time,probability", *lines(0.5, 0.25, 1))[1].content


def test_quantiles_are_in_the_zone_of_the_issue_times(tmp_path):
    rows = lines("0.1,2020-01-16 09:00,yes", ",,no", "0.3,2020-01-16T00:00Z,no")
    table = read(tmp_path, "time (Asia/Tokyo),probability,onset_p50,alert", *rows)[0]
    assert list(table["onset_p50"].dropna()) == [pd.Timestamp("2020-01-16", tz="UTC")] * 2
    assert list(table["alert"]) == [True, False, False] and table["probability"].isna().sum() == 1


@pytest.mark.parametrize(
    ("header", "rows", "words"),
    [
        ("time,rsam", lines(1, 2, 3), "no column named probability or consensus"),
        ("time,probability", [], "no rows"),
        ("time,probability", lines(0.1, 1.7, 0.3), "row 3: 1.7 in column 'probability' is not a probability"),
        ("time,probability", lines(0.1, -0.2, 0.3), "row 3: -0.2"),
        ("time,probability", lines(10, 250, 30), "row 3: 250"),
        ("time,probability", lines("10%", 0.2, "30%"), "row 3.*% sign"),
        ("time,probability", lines("low", "high", "low"), "no number"),
        (
            "time,probability",
            lines(0.1, 0.2, 0.3, times=[*TIMES[:2], TIMES[1]]),
            "different forecasts for 2020-01-15 11",
        ),
        ("time,probability,onset_p05,onset_p95", lines(*["0.1,2020-02-02,2020-02-01"] * 3), "not in order"),
    ],
)
def test_a_table_that_is_no_forecast_is_refused_by_its_cause(tmp_path, header, rows, words):
    with pytest.raises(UserError, match=words):
        read(tmp_path, header, *rows)
