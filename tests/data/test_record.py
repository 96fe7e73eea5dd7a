import re

import pandas as pd
import pytest

from eruptcast.config.site import SiteSettings
from eruptcast.data.io.output import write_table
from eruptcast.data.record import SIMULATED_MARKER, load_record, site_name
from eruptcast.errors import UserError
from eruptcast.schema import FullConfig

STREAMS = pd.DataFrame({"a": 1.0, "b": 2.0}, pd.date_range("2018-01-01", periods=10, tz="UTC"))


def load(seed=0, **site):
    return load_record(FullConfig(site=site, seed=seed))


def test_own_files_are_trimmed_and_keep_earlier_eruptions_as_history(tmp_path):
    streams = STREAMS.copy()
    streams.attrs["recipe"] = {"units": "counts"}
    write_table(streams, tmp_path / "a.parquet")
    record = load(
        streams=str(tmp_path / "a.parquet"),
        eruptions=["2018-01-01 10:00", "2018-01-04 10:00", "2018-01-08 10:00"],
        timezone="UTC",
        start="2018-01-03",
        end="2018-01-06",
        columns=["b"],
        geysertimes={"geyser": "Steamboat"},
    )
    assert record.streams.count().to_dict() == {"b": 3}
    assert record.catalogue.onsets.day.tolist() == [1, 4]
    assert (record.recipe, record.simulated, record.credit) == ({"units": "counts"}, False, None)


def test_one_onset_needs_no_list():
    assert len(load(eruptions="2004-10-01T19:02Z").catalogue) == 1


def test_a_stray_time_is_refused_unless_the_period_leaves_it_out(tmp_path):
    path = tmp_path / "a.csv"
    write_table(STREAMS, path)
    path.write_text(path.read_text() + "1970-01-01T00:00:00Z,1,2\n")
    with pytest.raises(UserError, match=r"a\.csv: a row is stamped 1970"):
        load(streams=str(path))
    assert len(load(streams=str(path), start="2000-01-01").streams) == 10
    with pytest.raises(UserError, match="leave no rows"):
        load(streams=str(path), start="2020-01-01")


def test_a_marker_labels_its_folder_as_simulated(tmp_path):
    write_table(STREAMS, tmp_path / "streams.csv")
    (tmp_path / SIMULATED_MARKER).touch()
    assert load(streams=str(tmp_path / "streams.csv")).simulated
    assert load(streams=str(tmp_path)).simulated


def test_the_simulations_own_seed_wins():
    own = load(seed=1, simulation={"length": "20d", "seed": 2})
    inherited = load(seed=2, simulation={"length": "20d"})
    assert own.simulated
    assert own.name == inherited.name
    assert own.streams.equals(inherited.streams)


def test_names_are_readable_and_distinct(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sites = [
        {"simulation": {}},
        {"simulation": {"gap_share": 0}},
        {"streams": "Kīlauea <2018>/streams.csv"},
        {"streams": "other/Kīlauea <2018>/streams.csv"},
        {"streams": {"A": "WIZ.csv", "B": "b.csv"}},
        {"streams": "桜島.csv"},
        {"eruptions": "eruptions.csv"},
        {"geysertimes": {"geyser": "Old Faithful"}},
    ]
    names = [site_name(SiteSettings(**site), 0) for site in sites] + [site_name(SiteSettings(simulation={}), 1)]
    assert names[0] == "simulated-geyser"
    assert names[2].startswith("kilauea-2018-")
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[a-z0-9-]+", name) for name in names)
    assert site_name(SiteSettings(streams=str(tmp_path / sites[2]["streams"])), 5) == names[2]
