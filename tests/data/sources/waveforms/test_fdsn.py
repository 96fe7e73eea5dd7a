"""The FDSN client, against a loopback service."""

import errno
import time
from pathlib import Path

import obspy
import pytest
from pandas.testing import assert_frame_equal

from eruptcast.data.sources.polling import polling
from eruptcast.data.sources.waveforms import client, ingest_site, metadata
from eruptcast.data.sources.waveforms.days import DayTask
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
    def run(cache="cache", limit_gb=1, settle="3d", **site):
        site = {"channel": "XX.SIM", "start": MIDNIGHT, "end": MIDNIGHT + 86_400} | site
        service = {"service": server.url, "backoff_s": 0, "retries": 3, "settle": settle}
        settings = config(fdsn=service, cache={"folder": tmp_path / cache, "waveforms_gb": limit_gb}, **site)
        return ingest_site(settings.model_copy(update={"n_jobs": 1}))

    return run


@pytest.fixture
def wait(monkeypatch):
    """Move the clock on by some seconds."""
    now_ns, ahead = time.time_ns, []
    monkeypatch.setattr(time, "time_ns", lambda: now_ns() + sum(ahead) * 10**9)
    monkeypatch.setattr(time, "time", lambda: time.time_ns() / 1e9)
    return ahead.append


def add_days(server, *days):
    for day in days:
        server.add(trace(noise(120, seed=day), MIDNIGHT + day * 86_400 + 3600))


def test_a_service_gives_the_streams_of_the_same_file(server, fetch, tmp_path):
    server.add(WHOLE)
    inventory().write(tmp_path / "station.xml", "STATIONXML")
    local = ingest_site(config(waveforms=write(tmp_path / "a", WHOLE), inventory=tmp_path / "station.xml"))
    assert_frame_equal(fetch(), local, check_exact=True)
    assert fetch().attrs == local.attrs


def test_empty_days_are_missing_and_settled_days_are_left_alone(server, fetch, wait):
    server.add(WHOLE)
    server.add(trace(noise(120), MIDNIGHT + 2 * 86_400 + 3600))
    frame = fetch(end=MIDNIGHT + 3 * 86_400)
    assert frame.loc["2021-03-03"].isna().all(axis=None)
    assert frame["rsam"].count() == 22
    for seconds in (1, 3601, 10**6):
        wait(seconds)
        server.requests.clear()
        assert_frame_equal(fetch(end=MIDNIGHT + 3 * 86_400), frame)
    assert [query["starttime"][:16] for query in server.waveform_requests] == ["2021-03-04T01:01"]  # the record's end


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
    server.retry_after = 30
    settings = config(cache={"folder": tmp_path}, **site).model_copy(update={"n_jobs": 1})
    assert ingest_site(settings)["rsam"].count() == 20
    assert waits == [2, 2, 4, 30]


def test_an_outage_is_an_error_and_the_next_run_resumes(server, fetch):
    server.add(WHOLE)
    server.add(trace(noise(120), MIDNIGHT + 86_400 + 3600))
    server.add(trace(noise(120), MIDNIGHT + 2 * 86_400 + 3600))
    server.faults = [None, None, None, 503, 503, 503, 503]
    with pytest.raises(UserError, match=r"503.*run again"):
        fetch(end=MIDNIGHT + 3 * 86_400)
    server.bytes_sent = 0
    assert fetch(end=MIDNIGHT + 3 * 86_400)["rsam"].count() == 24
    assert server.bytes_sent < 30_000  # the last day's two minutes


def test_an_unreadable_answer_is_named_and_not_kept(server, fetch, caplog):
    server.add(WHOLE)
    server.add(trace(noise(120), MIDNIGHT + 86_400 + 3600))
    server.faults = [None, *["garble"] * 4]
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
    monkeypatch.setattr(metadata, "_LIFE_S", -1)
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


@pytest.mark.parametrize("fault", [204, "stop", "error text", "html"])
def test_one_bad_answer_changes_nothing(server, fetch, fault):
    server.add(WHOLE)
    add_days(server, 1)
    clean = fetch(cache="clean", end=MIDNIGHT + 2 * 86_400)
    server.faults = [None, fault]
    assert_frame_equal(fetch(end=MIDNIGHT + 2 * 86_400), clean, check_exact=True)


@pytest.mark.parametrize("fault", [204, "error text"])
def test_a_fault_that_lasts_a_whole_run_is_made_good_by_the_next(server, fetch, fault):
    server.add(WHOLE)
    add_days(server, 1)
    server.faults = [None, 204, None, 204] if fault == 204 else [None, *[fault] * 4]
    assert fetch(end=MIDNIGHT + 2 * 86_400)["rsam"].count() < 22
    healed = fetch(end=MIDNIGHT + 2 * 86_400)
    assert_frame_equal(healed, fetch(cache="clean", end=MIDNIGHT + 2 * 86_400), check_exact=True)


def test_dropouts_cost_no_bytes_and_ever_fewer_requests(server, fetch, wait):
    start = obspy.UTCDateTime(obspy.UTCDateTime().date) - 86_400
    for part in range(11):
        server.add(trace(noise(599, rate=40, seed=part), start + 600 * part, rate=40))
    period = {"start": start, "end": start + 6000}
    fetch(**period)
    server.bytes_sent, busy = 0, []
    for minute in range(0, 80, 2):
        server.requests.clear()
        with polling():
            fetch(**period)
        busy += [minute] * bool(server.waveform_requests)
        wait(120)
    assert (busy, server.bytes_sent) == ([0, 6, 16, 36, 76], 0)


def test_a_silent_station_costs_one_request_and_its_return_is_seen(server, fetch):
    add_days(server, 0)
    period = {"end": MIDNIGHT + 40 * 86_400}
    fetch(**period)
    assert len(server.waveform_requests) < 25
    for _ in range(3):
        server.requests.clear()
        with polling():
            fetch(**period)
        assert len(server.requests) == 1
    add_days(server, 39)
    server.requests.clear()
    assert fetch(**period)["rsam"].count() == 4
    assert len(server.requests) < 12


def test_raising_settle_picks_up_an_old_backfill(server, fetch):
    server.add(WHOLE)
    fetch()
    server.add(trace(noise(120), MIDNIGHT))
    assert [fetch(settle=settle)["rsam"].count() for settle in ("3d", "30000d")] == [20, 22]


def test_another_interval_or_recipe_downloads_nothing(server, fetch, tmp_path):
    item = trace(noise(2400), MIDNIGHT + 86_400 - 1200)
    server.add(item)
    inventory().write(tmp_path / "station.xml", "STATIONXML")
    local = {"waveforms": write(tmp_path / "a", item), "inventory": tmp_path / "station.xml"}
    fetch(end=MIDNIGHT + 2 * 86_400)
    server.bytes_sent = 0
    for keys in ({"interval": "7min"}, {"interval": "10s", "ingest": {"bands": {"slow": [0.005, 1]}}}):
        expected = ingest_site(config(**local, **keys))
        assert_frame_equal(fetch(end=MIDNIGHT + 2 * 86_400, **keys), expected, check_exact=True)
    assert server.bytes_sent == 0


def test_raw_waveforms_keep_to_their_limit_and_are_fetched_again_only_if_needed(server, fetch, tmp_path):
    add_days(server, 0, 1, 2)
    keys = {"end": MIDNIGHT + 3 * 86_400, "limit_gb": 60e-6}
    frame, day = fetch(**keys), server.bytes_sent / 3
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.mseed")) == 2 * day <= 60_000
    server.bytes_sent = 0
    assert_frame_equal(fetch(**keys), frame)
    assert server.bytes_sent == 0
    assert fetch(interval="30s", **keys)["rsam"].count() == 12
    assert server.bytes_sent == day


def test_damaged_raw_waveforms_are_fetched_again(server, fetch, tmp_path):
    server.add(trace(WHOLE.data[:60_000], WHOLE.stats.starttime))
    fetch()
    (path,) = tmp_path.rglob("*.mseed")
    path.write_bytes(path.read_bytes()[:-4096])
    server.add(trace(WHOLE.data[60_000:], WHOLE.stats.starttime + 600))
    assert_frame_equal(fetch(), fetch(cache="clean"), check_exact=True)


def test_credentials_do_not_break_a_service_with_no_accounts(server, fetch, monkeypatch):
    server.add(WHOLE)
    monkeypatch.setenv("ERUPTCAST_FDSN_USER", "analyst")
    monkeypatch.setenv("ERUPTCAST_FDSN_PASSWORD", "secret")
    assert len(fetch()) == 20
    assert sum(path.endswith("queryauth") for path, _ in server.requests) == 1


def test_a_worker_needs_no_credentials_and_makes_no_request(server, fetch, monkeypatch):
    server.add(WHOLE)
    server.account, run = ("analyst", "secret"), DayTask.run
    monkeypatch.setenv("ERUPTCAST_FDSN_USER", "analyst")
    monkeypatch.setenv("ERUPTCAST_FDSN_PASSWORD", "secret")

    def on_a_worker(task):
        monkeypatch.delenv("ERUPTCAST_FDSN_USER")
        server.requests.clear()
        return run(task)

    monkeypatch.setattr(DayTask, "run", on_a_worker)
    assert (len(fetch()), server.requests) == (20, [])


def test_a_service_that_forbids_polling_is_not_polled(server, fetch, monkeypatch):
    assert list(map(client.forbids_polling, ["EARTHSCOPE", "iris", "GEONET", server.url])) == [1, 1, 0, 0]
    monkeypatch.setattr(client, "_FORBID_POLLING", ("127.0.0.1",))
    server.add(WHOLE)
    with polling(), pytest.raises(UserError, match=r"forbid polling.*SeedLink"):
        fetch()
    assert not server.requests
    assert len(fetch()) == 20


@pytest.mark.parametrize("fault", ["html", "garble", 204, 503])
def test_a_poll_keeps_to_the_last_good_metadata(server, fetch, wait, fault):
    server.add(WHOLE)
    before = fetch()
    wait(3700)
    server.faults = [fault]
    with polling() as notes:
        assert_frame_equal(fetch(), before)
    assert [note[:34] for note in notes] == ["Using the metadata fetched earlier"]


def test_a_poll_backs_off_from_an_outage_and_recovers(server, fetch, wait):
    add_days(server, 0)
    before, asked = fetch(), []
    server.faults = [503] * 5
    add_days(server, 1)
    for minute in range(16):
        server.requests.clear()
        with polling() as notes:
            assert_frame_equal(fetch(end=MIDNIGHT + 2 * 86_400), before)
        assert "503" in notes[0]
        asked += [minute] * len(server.requests)
        wait(60)
    assert asked == [0, 1, 2, 4, 8]
    with polling() as notes:
        assert fetch(end=MIDNIGHT + 2 * 86_400)["rsam"].count() == 4
    assert not notes


def test_a_full_disk_stops_nothing(server, fetch, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    server.add(WHOLE)
    monkeypatch.setattr(Path, "replace", full)
    with polling() as notes:
        assert len(fetch()) == 20
    assert ["No space left" in note for note in notes] == [True]


def test_a_closed_station_is_named(server, fetch):
    server.inventory = inventory((MIDNIGHT - 1e7, MIDNIGHT - 86_400, 5e8))
    with pytest.raises(UserError, match="closed at 2021-03-01"):
        fetch(channel=CHANNEL)
    assert not server.waveform_requests


def test_an_old_day_that_always_fails_does_not_hold_up_a_poll(server, fetch, monkeypatch):
    add_days(server, 0, 1)
    fetch(end=MIDNIGHT + 3 * 86_400)
    add_days(server, 2)
    answer = server.answer

    def failing(path, query, request):
        return (500, b"") if query["starttime"] < "2021-03-03" else answer(path, query, request)

    monkeypatch.setattr(server, "answer", failing)
    with polling() as notes:
        assert fetch(end=MIDNIGHT + 3 * 86_400)["rsam"].count() == 6
    assert "500" in notes[0]
