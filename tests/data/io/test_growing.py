"""A feed that is read while it grows: leniently, and from its end."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eruptcast.data.io import files
from eruptcast.data.record import load_record
from eruptcast.errors import UserError
from eruptcast.schema import FullConfig

TIMES = pd.date_range("2018-01-01", periods=40_000, freq="1h", tz="UTC", unit="ns")
LINES = ["time,a,b\n", *(f"{time},{n}.25,1.5\n" for n, time in enumerate(TIMES.strftime("%FT%TZ")))]
DAMAGE = [
    "2018-01-0\n",
    "2018-01-01T05:00:00Z,12\n",
    "2018-01-01T05:00:00Z,122018-01-01T06:00:00Z,6.25,1.5\n",
    "2018-01-01T05:00:00Z,5.2.5,1.5\n",
    '2018-01-01T05:00:00Z,"5,1.5\n',
    "1970-01-01T00:00:00Z,5.25,1.5\n",
    "\0\0\0\0,5.25,1.5\n",
    "2018-01-01T05:00:00Z,5\xff,1.5\n",
    ",5.25,1.5\n",
]


def load(path, key="streams", **options):
    return load_record(FullConfig(site={key: str(path)}), **options)


@pytest.mark.parametrize("line", DAMAGE)
def test_a_damaged_line_is_set_aside_and_named(save, line):
    record = load(save("".join([*LINES[:6], line, *LINES[7:40]]).encode("latin-1")), lenient=True)
    assert record.streams["a"].tolist() == [n + 0.25 for n in range(39) if n != 5]
    [aside] = record.set_aside
    assert (aside.kind, aside.line, aside.text[:22]) == ("streams", 7, line.strip()[:22])
    assert str(aside).startswith("Line 7 of ")


@settings(max_examples=40, deadline=None)
@given(st.integers(1, 30), st.integers(1, 28), st.booleans())
def test_a_line_torn_anywhere_costs_no_other(tmp_path_factory, row, length, last):
    path = tmp_path_factory.getbasetemp() / "torn.csv"
    row = 31 if last else row
    torn = LINES[row][: min(length, LINES[row].rindex(",") - 1)]
    path.write_text("".join([*LINES[:row], torn + "\n" * (not last), *LINES[row + 1 : 32]]))
    assert load(path, lenient=True).streams["a"].tolist() == [n + 0.25 for n in range(31) if n != row - 1]


def test_a_last_line_with_no_end_is_not_trusted(save):
    path = save("".join(LINES[:9])[:-3])
    assert (len(load(path, lenient=True).streams), len(load(path).streams)) == (7, 8)


@pytest.mark.parametrize(
    "row", ["2018-13-45T10:00Z,", "2O18-03-05T10:00Z,", "2018-03-05 10:00,", "2018-03-05T10:00Z,2018-03-04T10:00Z"]
)
def test_a_mistyped_eruption_is_set_aside(save, row):
    path = save(f"start,end\n2018-03-01T10:00Z,\n2018-03-03T10:00Z,\n{row}\n")
    record = load(path, "eruptions", lenient=True)
    assert (len(record.catalogue), [(line.line, line.text) for line in record.set_aside]) == (2, [(4, row)])
    with pytest.raises(UserError, match="row 4"):
        load(path, "eruptions")


def test_a_fault_of_the_whole_table_is_still_refused(save):
    with pytest.raises(UserError, match="no zone"):
        load(save("onset\n2018-03-01 10:00\n2018-03-03 10:00\n"), "eruptions", lenient=True)
    with pytest.raises(UserError, match="encoding"):
        load(save("".join(["time,µ,b\n", *LINES[1:9]]).encode("cp1252")), lenient=True)


def test_one_half_of_a_record_is_read_whatever_the_other_holds(save):
    config = FullConfig(site={"streams": str(save("".join(LINES[:9]))), "eruptions": "missing.csv"})
    assert len(load_record(config, only="streams").streams) == 8
    config = FullConfig(site={"streams": "missing.csv", "eruptions": "2018-03-01T10:00Z"})
    assert len(load_record(config, only="eruptions").catalogue) == 1


@pytest.mark.parametrize("rows", [1, 100, 6000])
def test_the_end_of_a_long_file_is_read_without_the_rest(save, monkeypatch, rows):
    path = save("".join([*LINES[:-50], "2021-0\n", *LINES[-50:]]) + "".join(LINES[-1:]))
    monkeypatch.setattr(files, "read_content", lambda path: pytest.fail("the whole file was read"))
    record = load(path, since=TIMES[-rows], lenient=True)
    assert record.streams.index.equals(TIMES[-max(rows, 2) :])
    np.testing.assert_array_equal(record.streams["a"], np.arange(len(TIMES))[-max(rows, 2) :] + 0.25)
    assert [line.line for line in record.set_aside] == [len(LINES) - 49]


def test_a_file_that_does_not_grow_at_its_end_is_read_whole(save):
    newest_first = save("".join([LINES[0], *LINES[:0:-1]]))
    assert load(newest_first, since=TIMES[-9]).streams.index.equals(TIMES[-9:])
    by_station = save("".join(["station," + LINES[0], *(f"{name},{line}" for name in "XY" for line in LINES[-9000:])]))
    assert load(by_station, since=TIMES[-9]).streams.count().tolist() == [9] * 4
