"""The FDSN client, against a loopback service."""

import obspy
import pytest
from pandas.testing import assert_frame_equal

from eruptcast.data.sources.waveforms import fdsn, ingest_site
from eruptcast.errors import UserError
from tests.support.services import FdsnServer
from tests.support.waveforms import CHANNEL, MIDNIGHT, config, inventory, noise, trace, write

WHOLE = trace(noise(1200) + 3000, MIDNIGHT + 3600)


@pytest.fixture
def server():
    with FdsnServer(inventory=inventory()) as running:
        yield running


@pytest.fixture
def fetch(server, tmp_path):
    def run(cache="cache", **site):
        site = {"channel": "XX.SIM", "start": MIDNIGHT, "end": MIDNIGHT + 86_400} | site
        service = {"service": server.url, "backoff_s": 0, "retries": 3}
        settings = config(fdsn=service, cache={"folder": tmp_path / cache}, **site)
        return ingest_site(settings.model_copy(update={"n_jobs": 1}))

    return run


def test_a_service_gives_the_streams_of_the_same_file(server, fetch, tmp_path):
    server.add(WHOLE)
    inventory().write(tmp_path / "station.xml", "STATIONXML")
    local = ingest_site(config(waveforms=write(tmp_path / "a", WHOLE), inventory=tmp_path / "station.xml"))
    assert_frame_equal(fetch(), local, check_exact=True)
    assert fetch().attrs == local.attrs


def test_empty_days_are_missing_and_settled_days_are_not_asked_for_twice(server, fetch):
    server.add(WHOLE)
    server.add(trace(noise(120), MIDNIGHT + 2 * 86_400 + 3600))
    frame = fetch(end=MIDNIGHT + 3 * 86_400)
    assert frame.loc["2021-03-03"].isna().all(axis=None)
    assert frame["rsam"].count() == 22
    server.requests.clear()
    assert_frame_equal(fetch(end=MIDNIGHT + 3 * 86_400), frame)
    assert len(server.requests) == 2  # before and after the data of the last day
    assert all(query["endtime"] > "2021-03-04T00:30" for query in server.waveform_requests)


def test_a_growing_feed_is_fetched_once_and_equals_the_batch(server, fetch):
    reached, live = 0, []
    for stop in (31_000, 31_500, 60_000, 120_000):
        server.add(trace(WHOLE.data[reached:stop], WHOLE.stats.starttime + reached / 100))
        live.append(fetch())
        reached = stop
    followed, server.bytes_sent = server.bytes_sent, 0
    batch = fetch(cache="another")
    assert followed < 1.2 * server.bytes_sent
    for frame, rows in zip(live, (5, 5, 10, 20), strict=True):
        assert_frame_equal(frame, batch.iloc[:rows], check_exact=True)


def test_late_data_fills_the_gaps_of_a_recent_day(server, fetch):
    start = obspy.UTCDateTime(obspy.UTCDateTime().date) - 2 * 86_400 + 3600
    period = {"start": start, "end": start + 2 * 86_400}
    minutes = [trace(WHOLE.data[i * 6000 : (i + 1) * 6000], start + 60 * i) for i in range(20)]
    for item in [*minutes[::2], trace(noise(120), start + 86_400)]:
        server.add(item)
    assert fetch(**period)["rsam"].count() == 12
    for item in minutes[1::2]:
        server.add(item)
    server.requests.clear()
    frame = fetch(**period)
    assert len(server.requests) < 10
    assert frame["rsam"].count() == 22
    assert_frame_equal(frame, fetch(cache="another", **period), check_exact=True)


def test_passing_faults_are_retried_with_longer_waits(server, tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr("tenacity.nap.time.sleep", waits.append)
    server.add(WHOLE)
    server.faults = [500, None, 503, "cut", 429]
    site = {"channel": CHANNEL, "start": MIDNIGHT, "end": MIDNIGHT + 7200, "fdsn": {"service": server.url}}
    assert ingest_site(config(cache={"folder": tmp_path}, **site))["rsam"].count() == 20
    assert waits == [2, 2, 4, 8]


def test_an_outage_is_an_error_and_the_next_run_resumes(server, fetch):
    server.add(WHOLE)
    server.add(trace(noise(120), MIDNIGHT + 86_400 + 3600))
    server.add(trace(noise(120), MIDNIGHT + 2 * 86_400 + 3600))
    server.faults = [None, None, None, 503, 503, 503, 503]
    with pytest.raises(UserError, match=r"503.*run again"):
        fetch(end=MIDNIGHT + 3 * 86_400)
    server.requests.clear()
    assert fetch(end=MIDNIGHT + 3 * 86_400)["rsam"].count() == 24
    assert all(query["endtime"] > "2021-03-03T00:30" for query in server.waveform_requests)


def test_an_unreadable_answer_is_named_and_not_kept(server, fetch, caplog):
    server.add(WHOLE)
    server.add(trace(noise(120), MIDNIGHT + 86_400 + 3600))
    server.faults = [None, "garble"]
    assert fetch(end=MIDNIGHT + 2 * 86_400)["rsam"].count() == 2
    assert "unreadable miniSEED for 2021-03-02" in caplog.text
    assert fetch(end=MIDNIGHT + 2 * 86_400)["rsam"].count() == 22


def test_credentials_come_from_the_environment_and_are_never_shown(server, fetch, monkeypatch, caplog, tmp_path):
    server.add(WHOLE)
    server.account = ("analyst", "right-secret")
    with pytest.raises(UserError, match="ERUPTCAST_FDSN_USER"):
        fetch()
    assert len(server.waveform_requests) == 1
    monkeypatch.setenv("ERUPTCAST_FDSN_USER", "analyst")
    monkeypatch.setenv("ERUPTCAST_FDSN_PASSWORD", "wrong-secret")
    with pytest.raises(UserError, match="ERUPTCAST_FDSN_PASSWORD") as refusal:
        fetch()
    monkeypatch.setenv("ERUPTCAST_FDSN_PASSWORD", "right-secret")
    assert len(fetch()) == 20
    assert "-secret" not in f"{refusal.value}{caplog.text}"
    assert not any(b"-secret" in path.read_bytes() for path in tmp_path.rglob("*.*"))


def test_without_metadata_an_exact_channel_stays_in_counts(server, fetch):
    server.add(WHOLE)
    server.inventory = None
    with pytest.raises(UserError, match="lists no channel"):
        fetch()
    assert fetch(channel=CHANNEL).attrs["recipe"]["units"] == "counts"


def test_kept_metadata_outlasts_an_outage_and_gives_way_to_new(server, fetch, monkeypatch):
    server.add(WHOLE)
    before = fetch()
    monkeypatch.setattr(fdsn, "_METADATA_LIFE_S", -1)
    server.faults = [503] * 4
    assert_frame_equal(fetch(), before)
    server.inventory = inventory((MIDNIGHT - 1e6, None, 1e9))
    assert list(fetch()["rsam"]) == pytest.approx(list(before["rsam"] / 2))


def test_what_was_fetched_serves_while_the_service_is_down(server, fetch, caplog):
    server.add(WHOLE)
    before = fetch()
    server.requests.clear()
    assert len(fetch(end=MIDNIGHT + 4200)) == 10
    assert not server.requests
    server.faults = [503] * 4
    assert_frame_equal(fetch(), before)
    assert "Using the data fetched earlier" in caplog.text
