import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from eruptcast.data.io import output
from eruptcast.data.io.output import check_output, write_table
from eruptcast.data.io.tables import read_streams
from eruptcast.errors import UserError

NAMES = ["=1+1", "'@a", '<b>x</b>, "y"', "µrad; -1"]


def times(count, step="1min"):
    return pd.date_range("2018-01-01", periods=count, freq=step, tz="UTC", unit="ns", name="time")


@pytest.mark.parametrize("suffix", [".csv", ".TSV", ".csv.gz", ".parquet"])
@given(values=st.lists(st.floats(), min_size=1, max_size=5), step=st.sampled_from(["1D", "1500ms"]))
def test_a_table_reads_back_exactly(tmp_path_factory, suffix, values, step):
    streams = pd.DataFrame(dict.fromkeys(NAMES, values), times(len(values), step))
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    write_table(streams, path)
    assert_frame_equal(read_streams(path), streams, check_exact=True, check_freq=False)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    frame = pd.DataFrame({"=name": ["=cmd()", 'a,"b"\nc', None], "x": [-1.5, np.nan, 2.5]}, times(3))
    write_table(frame.tz_convert("Asia/Tokyo"), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [
            ["time", "'=name", "x"],
            ["2018-01-01T00:00:00Z", "'=cmd()", "-1.5"],
            ["2018-01-01T00:01:00Z", 'a,"b"\nc', ""],
            ["2018-01-01T00:02:00Z", "", "2.5"],
        ]


def test_a_failed_write_leaves_the_old_table(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    (tmp_path / "a.csv").write_text("old")
    monkeypatch.setattr(output, "_write_rows", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_table(pd.DataFrame({"a": [1.0]}), tmp_path / "a.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_unusable_output_is_refused(tmp_path):
    (tmp_path / "file").touch()
    cases = {
        None: "output=",
        tmp_path: "is a folder",
        tmp_path / "a.doc": "format",
        tmp_path / "file/a.csv": "cannot",
    }
    for path, message in cases.items():
        with pytest.raises(UserError, match=message):
            check_output(path)
