"""Files and SDS archives: choosing, caching, and following one that grows."""

import json
import shutil

import joblib
import pytest
from pandas.testing import assert_frame_equal

from eruptcast.config.compose import with_values
from eruptcast.data.sources.waveforms import archive, ingest_site
from eruptcast.data.sources.waveforms.days import Day
from eruptcast.data.sources.waveforms.recipe import Recipe
from eruptcast.errors import UserError
from tests.support.waveforms import MIDNIGHT, config, inventory, noise, trace, write, write_sds


@pytest.fixture
def computed(monkeypatch):
    """The days that are computed, counted from `MIDNIGHT`."""
    days, measure = [], Recipe.measure

    def counting(self, segments, day):
        days.append(day - int(MIDNIGHT.timestamp // 86_400))
        return measure(self, segments, day)

    monkeypatch.setattr(Recipe, "measure", counting)
    return days


@pytest.fixture
def three_days(tmp_path):
    for day in range(3):
        write_sds(tmp_path / "sds", trace(noise(300, seed=day), MIDNIGHT + day * 86_400 + 43_200))
    return config(waveforms=tmp_path / "sds", cache={"folder": tmp_path / "cache"})


def test_every_layout_and_format_gives_the_same_streams(tmp_path):
    item = trace(noise(600), MIDNIGHT - 300)
    expected = ingest_site(config(waveforms=write(tmp_path / "day [1].mseed", item)))
    (tmp_path / "loose/deep").mkdir(parents=True)
    item.slice(endtime=MIDNIGHT - 100.01).write(str(tmp_path / "loose/a.sac"), "SAC")
    item.slice(MIDNIGHT - 100).write(str(tmp_path / "loose/deep/b.txt"), "SLIST")
    for source in (write_sds(tmp_path / "sds", item), tmp_path / "loose", tmp_path / "lo*/**/*.*"):
        assert_frame_equal(ingest_site(config(waveforms=source)), expected, rtol=1e-5)
    assert len(expected) == 10
    assert str(expected.index.dtype) == "datetime64[ns, UTC]"
    assert json.loads(json.dumps(expected.attrs["recipe"])) == {
        "interval": "1min",
        "channel": "XX.SIM..HHZ",
        "units": "counts",
        "ingest": {"preset": "standard", "bands": {}, "earthquake_filter": False, "min_coverage": 0.8},
    }


@pytest.mark.parametrize("add", [write_sds, lambda root, item: write(root / "all.mseed", item)])
def test_the_one_vertical_seismometer_is_chosen_and_two_are_a_question(tmp_path, add):
    def chosen(**keys):
        return ingest_site(config(waveforms=tmp_path, **keys)).attrs["recipe"]["channel"]

    for name in ("XX.SIM..HHE", "XX.SIM..HHZ", "XX.SIM.20.HNZ"):
        add(tmp_path, trace(noise(120), channel=name))
    assert chosen() == "XX.SIM..HHZ"
    add(tmp_path, trace(noise(120), channel="XX.SIM.00.HHZ"))
    with pytest.raises(UserError, match=r"XX.SIM..HHZ, XX.SIM.00.HHZ. Choose one, as in site.channel="):
        chosen()
    assert chosen(channel="xx.sim.00.*") == "XX.SIM.00.HHZ"
    assert chosen(channel="XX.SIM.--.HHZ") == "XX.SIM..HHZ"
    assert chosen(channel="HHE") == "XX.SIM..HHE"
    with pytest.raises(UserError, match=r"matches nothing.*XX.SIM..HHE"):
        chosen(channel="BHZ")


def test_damaged_files_are_named_and_the_rest_is_kept(tmp_path, caplog):
    paths = [write(tmp_path / f"{part}.mseed", trace(noise(300), MIDNIGHT + 300 * part)) for part in range(4)]
    paths[1].write_bytes(b"not a waveform" * 500)
    paths[2].write_bytes(paths[2].read_bytes()[:-30_000])
    for _ in range(2):
        caplog.clear()
        missing = ingest_site(config(waveforms=tmp_path))["rsam"].isna()
        assert list(missing.iloc[[0, 4, 5, 9, 10, 14, 15, 19]]) == [0, 0, 1, 1, 0, 1, 0, 0]
        assert f"Skipped {paths[1]}" in caplog.text
        assert f"{paths[2]} is damaged" in caplog.text


def test_an_interrupted_run_resumes_and_a_finished_one_reads_nothing(three_days, computed, monkeypatch):
    save = Day.save

    def interrupted(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Day, "save", interrupted)
        ingest_site(three_days.model_copy(update={"n_jobs": 1}))
    frame = ingest_site(three_days)
    assert sorted(computed) == [0, 1, 2]
    assert frame["rsam"].count() == 15
    monkeypatch.delattr(archive, "read_traces")
    assert_frame_equal(ingest_site(three_days), frame)


def test_a_damaged_or_cleared_cache_changes_nothing(three_days):
    frame = ingest_site(three_days)
    for path in three_days.cache.root.rglob("*.*"):
        path.write_bytes(path.read_bytes()[:100])
    assert_frame_equal(ingest_site(three_days), frame)
    shutil.rmtree(three_days.cache.root)
    assert_frame_equal(ingest_site(three_days), frame)


def test_late_data_and_new_metadata_remake_only_their_days(three_days, tmp_path, computed):
    station = tmp_path / "station.xml"
    settings = config(waveforms=tmp_path / "sds", inventory=station)
    inventory().write(station, "STATIONXML")
    before = ingest_site(settings)
    computed.clear()
    write_sds(tmp_path / "sds", trace(noise(120), MIDNIGHT + 86_400 + 3600))
    change = MIDNIGHT + 2 * 86_400 + 600
    inventory((MIDNIGHT - 1e6, change, 5e8), (change, None, 1e9)).write(station, "STATIONXML")
    after = ingest_site(settings)
    assert sorted(computed) == [1, 2]
    assert after["rsam"].count() == 17
    assert after["rsam"].iloc[-1] == pytest.approx(before["rsam"].iloc[-1] / 2)


def test_a_growing_archive_gives_the_rows_of_the_finished_one(tmp_path):
    whole, keys = trace(noise(900) + 5000, MIDNIGHT - 420), {"ingest": {"earthquake_filter": True}}
    batch = ingest_site(config(waveforms=write_sds(tmp_path / "batch", whole), **keys))
    reached = 0
    for stop in (11_900, 41_999, 42_000, 42_300, 60_001, 90_000):
        write_sds(tmp_path / "live", trace(whole.data[reached:stop], whole.stats.starttime + reached / 100))
        live, reached = ingest_site(config(waveforms=tmp_path / "live", **keys)), stop
        assert_frame_equal(live, batch.iloc[: stop // 6000], check_exact=True)
    part = ingest_site(config(waveforms=tmp_path / "live", start=MIDNIGHT, end=MIDNIGHT + 150, **keys))
    assert_frame_equal(part, batch.iloc[7:9], check_exact=True)


def test_days_can_be_sent_to_other_processes(three_days, tmp_path):
    uncached = config(waveforms=tmp_path / "sds", cache={"enabled": False, "folder": tmp_path / "unused"})
    with joblib.parallel_config(backend="loky"):
        assert_frame_equal(ingest_site(uncached.model_copy(update={"n_jobs": 2})), ingest_site(three_days))
    assert not (tmp_path / "unused").exists()


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        (inventory(units="M/S**2"), "not velocity"),
        (inventory(channel="XX.TWO..HHZ"), "no sensitivity for XX.SIM"),
    ],
)
def test_metadata_that_cannot_give_velocity_is_refused(tmp_path, metadata, message):
    metadata.write(tmp_path / "station.xml", "STATIONXML")
    with pytest.raises(UserError, match=message):
        ingest_site(config(waveforms=write(tmp_path / "a", trace(noise(120))), inventory=tmp_path / "station.xml"))


def test_a_record_stamped_1970_is_refused_until_the_period_is_given(tmp_path):
    path = write(tmp_path / "a", trace(noise(120), start=0), trace(noise(120)))
    with pytest.raises(UserError, match="between 1970-01-01 and 2021-03-02"):
        ingest_site(config(waveforms=path))
    assert len(ingest_site(config(waveforms=path, start="2000-01-01"))) == 2


def test_only_the_streams_asked_for_are_held(three_days):
    narrow = with_values(three_days, {"site.columns": ["dsar", "rsam"]})
    assert_frame_equal(ingest_site(narrow), ingest_site(three_days)[["dsar", "rsam"]])


def test_a_record_that_cannot_be_decoded_costs_only_its_own_minute(tmp_path, caplog):
    path = write(tmp_path / "a", trace(noise(1200)))
    whole = ingest_site(config(waveforms=path))["rsam"]
    records = bytearray(path.read_bytes())
    records[10 * 4096 + 64 : 11 * 4096] = b"\xff" * 4032
    path.write_bytes(records)
    kept = ingest_site(config(waveforms=path))["rsam"].dropna()
    assert len(kept) == 19
    assert list(kept) == pytest.approx(list(whole[kept.index]), rel=0.03)
    assert f"{path} is damaged" in caplog.text
