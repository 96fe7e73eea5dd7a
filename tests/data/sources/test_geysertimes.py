import shutil
import time

import pandas as pd
import pytest

from eruptcast.config.compose import with_values
from eruptcast.data.sources import geysertimes
from eruptcast.data.sources.geysertimes import fetch_catalogue
from eruptcast.data.sources.polling import polling
from eruptcast.errors import UserError
from eruptcast.schema import compose_config
from tests.support.services import GeyserTimesServer, entry

FAULTS = [503, "garble", "cut", "html", "empty"]
DAY = 86_400


@pytest.fixture
def server():
    entries = [
        entry("2018-03-15T11:37"),
        entry("2018-03-15T11:38"),
        entry("2018-04-01T00:00", maj="0", min="1"),
        entry("2018-04-10T00:00", geyserID="1", geyser="Beehive"),
    ]
    with GeyserTimesServer(*entries) as running:
        yield running


@pytest.fixture
def config(server, tmp_path):
    service = f"site.geysertimes.service='{server.url}'"
    return compose_config(["site=steamboat", service, f"cache.folder={tmp_path}"])


def test_it_gives_one_onset_for_each_major_eruption(config, caplog):
    caplog.set_level("INFO", "eruptcast")
    assert list(fetch_catalogue(config).onsets) == [pd.Timestamp("2018-03-15T11:37Z")]
    assert "ODbL" in caplog.text


def test_a_loop_makes_one_request_a_minute(config, server, monkeypatch):
    fetch_catalogue(config)
    server.entries.append(entry("2018-04-19T22:28"))
    with monkeypatch.context() as another_process:
        another_process.setattr(geysertimes, "_COPIES", {})
        assert len(fetch_catalogue(config)) == 1
    shutil.rmtree(config.cache.root)
    assert len(fetch_catalogue(config)) == 1
    assert len(server.requests) == 1
    later = geysertimes.time.time() + 61
    monkeypatch.setattr(geysertimes.time, "time", lambda: later)
    assert len(fetch_catalogue(config)) == 2


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_is_an_error_and_is_not_retried_within_the_minute(config, server, fault):
    server.faults = [fault]
    for _ in range(2):
        with pytest.raises(UserError, match="try again in a minute"):
            fetch_catalogue(config)
    assert len(server.requests) == 1


@pytest.fixture
def wait(monkeypatch):
    """Stop the clock in June 2018, and move it on by some seconds."""
    steps = [pd.Timestamp("2018-06-01T00:00Z").timestamp()]
    monkeypatch.setattr(time, "time", lambda: sum(steps))
    return steps.append


def test_the_history_is_fetched_once_and_late_entries_are_still_found(config, server, wait):
    def poll(seconds):
        wait(seconds)
        count = len(fetch_catalogue(config))
        start, end = map(int, server.requests[-1][0].split("/")[4:6])
        return count, (end - start) // DAY

    server.entries.append(entry("2018-05-31T00:00"))
    assert poll(0) == (2, 151)
    server.entries += [entry("2018-06-01T00:00"), entry("2018-05-01T00:00"), entry("2018-01-05T00:00")]
    assert [poll(60), poll(60), poll(DAY), poll(30 * DAY)] == [(3, 2), (3, 2), (4, 91), (5, 182)]


def test_a_deleted_entry_goes(config, server, wait):
    server.entries.append(entry("2018-05-31T00:00"))
    assert len(fetch_catalogue(config)) == 2
    server.entries.pop()
    counts = []
    for _ in range(2):
        wait(60)
        counts.append(len(fetch_catalogue(config)))
    assert counts == [2, 1]  # One empty answer is not believed.


@pytest.mark.parametrize("fault", FAULTS)
def test_a_poll_keeps_to_the_last_good_copy_in_any_process(config, server, wait, monkeypatch, fault):
    before = fetch_catalogue(config)
    monkeypatch.setattr(geysertimes, "_COPIES", {})
    server.faults = [fault]
    wait(3 * 3600)
    with polling() as notes:
        assert fetch_catalogue(config).onsets.equals(before.onsets)
    assert ["fetched 3 hours ago" in note for note in notes] == [True]
    with pytest.raises(UserError, match="gave no catalogue"):  # A single forecast is not made from an old copy.
        fetch_catalogue(config)
    assert len(fetch_catalogue(with_values(config, {"site.end": "2018-05-01"}))) == 1
    wait(60)
    with polling() as notes:
        fetch_catalogue(config)
    assert not notes


def test_an_answer_that_lost_most_entries_is_refused(config, server, wait):
    fetch_catalogue(config)
    del server.entries[:2]
    wait(2 * DAY)
    with polling() as notes:
        assert len(fetch_catalogue(config)) == 1
    assert "1 entry, for a period that had 3" in notes[0]


@pytest.mark.parametrize(("status", "minutes"), [(503, [1, 2, 3, 5, 9, 17]), (429, [1, 11])])
def test_a_poll_backs_off(config, server, wait, status, minutes):
    fetch_catalogue(config)
    server.faults, server.retry_after, asked = [status] * 20, 600, []
    for minute in range(1, 21):
        wait(60)
        server.requests.clear()
        with polling():
            fetch_catalogue(config)
        asked += [minute] * len(server.requests)
    assert asked == minutes


def test_observers_names_are_not_kept(config, server):
    server.entries[0]["observer"] = "an observer's name"
    fetch_catalogue(config)
    (stored,) = config.cache.root.rglob("*.json")
    assert "Steamboat" in stored.read_text() and "name" not in stored.read_text()
