import obspy
import pandas as pd
import pytest

from eruptcast.data.io.tables import read_streams
from eruptcast.data.record import load_record
from eruptcast.schema import compose_config
from tests.support.services import FdsnServer, GeyserTimesServer, entry
from tests.support.waveforms import inventory, noise, trace, write, write_site


@pytest.mark.parametrize("output", ["streams.csv", "streams.parquet"])
def test_the_table_has_coverage_and_reads_back_as_streams(cli, tmp_path, output):
    write(tmp_path / "day.mseed", trace(noise(1800)))
    result = cli("ingest", "site.waveforms=day.mseed", "ingest.bands.low=[0.5,2]", f"output={output}")
    assert (result["output"], result["rows"], result["units"]) == (output, 3, "counts")
    table = pd.read_csv(output) if output.endswith("csv") else pd.read_parquet(output)
    assert list(table) == ["time", "rsam", "mf", "hf", "low", "dsar", "entropy", "coverage"]
    assert set(read_streams(output)) == set(result["streams"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ([], "site.waveforms or site.fdsn"),
        (["site.waveforms=none/*.mseed"], "matches no file"),
        (["site.waveforms=day.mseed", "scales.interval=5s"], "from 10s"),
        (["site.waveforms=day.mseed", "scales.interval=1h"], "no whole interval"),
        (["site.waveforms=day.mseed", "site.start=2022-01-01"], "no waveforms between"),
        (["site.waveforms=day.mseed", "site.inventory=day.mseed"], "cannot be read as StationXML"),
        (["site.waveforms=day.mseed", "site.channel=a.b.c"], "NET.STA.LOC.CHA"),
        (["ingest.bands.low=[2,1]"], "0 < low < high"),
        (["ingest.bands.coverage=[1,2]"], "cannot name a band"),
        (["site.fdsn.service='http://127.0.0.1'"], "needs a station and a start"),
    ],
)
def test_mistakes_are_named(cli, tmp_path, keys, message):
    write(tmp_path / "day.mseed", trace(noise(120)))
    assert message in cli("ingest", "output=streams.csv", *keys, exit_code=2)


@pytest.mark.parametrize(
    ("preset", "channel", "day", "rows", "eruptions"),
    [("steamboat", "WY.YNM..HHZ", "2018-03-15", 20, 1), ("whakaari", "NZ.WIZ.10.HHZ", "2019-12-09", 2, 5)],
)
def test_a_preset_needs_no_local_file(preset, channel, day, rows, eruptions):
    start = obspy.UTCDateTime(day)
    with (
        FdsnServer(trace(noise(1200), start, channel=channel), inventory=inventory(channel=channel)) as fdsn,
        GeyserTimesServer(entry("2018-03-15T11:37")) as geysertimes,
    ):
        keys = [f"site.fdsn.service='{fdsn.url}'", f"site.start={day}", f"site.end={(start + 86_400).date}"]
        if preset == "steamboat":
            keys.append(f"site.geysertimes.service='{geysertimes.url}'")
        record = load_record(compose_config([f"site={preset}", *keys]))
    assert list(record.streams) == ["rsam", "mf", "hf", "dsar"]
    assert (len(record.streams), len(record.catalogue)) == (rows, eruptions)
    assert (record.recipe["channel"], record.recipe["units"]) == (channel, "nm/s")


def test_an_archive_goes_through_ingest_train_and_predict(cli, tmp_path):
    onsets = write_site(tmp_path / "sds", days=8)
    pd.DataFrame({"onset": onsets}).to_csv("eruptions.csv", index=False)
    waveforms, eruptions = "site.waveforms=sds", "site.eruptions=eruptions.csv"
    assert cli("ingest", waveforms, "output=streams.parquet")["rows"] == 8 * 144
    quick = ["model.n_classifiers=5", "features.calculators=minimal", "features.baseline=1d"]
    trained = cli("train", waveforms, eruptions, "scales.window=3h", "scales.horizon=2h", *quick)
    assert trained["metrics"]["auc"] > 0.8
    for source, output in ((waveforms, "direct.csv"), ("site.streams=streams.parquet", "table.csv")):
        cli("predict", f"model_uri={trained['model_uri']}", source, eruptions, f"output={output}")
    direct = pd.read_csv("direct.csv")
    pd.testing.assert_frame_equal(direct, pd.read_csv("table.csv"))
    assert direct["status"].iloc[-1] == "ok"
