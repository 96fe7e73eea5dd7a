import shutil

import pandas as pd
import pytest

from eruptcast.data.sources import geysertimes
from eruptcast.data.sources.geysertimes import fetch_catalogue
from eruptcast.errors import UserError
from eruptcast.schema import compose_config
from tests.support.services import GeyserTimesServer, entry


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
        another_process.setattr(geysertimes, "_ANSWERS", {})
        assert len(fetch_catalogue(config)) == 1
    shutil.rmtree(config.cache.root)
    assert len(fetch_catalogue(config)) == 1
    assert len(server.requests) == 1
    later = geysertimes.time.time() + 61
    monkeypatch.setattr(geysertimes.time, "time", lambda: later)
    assert len(fetch_catalogue(config)) == 2


@pytest.mark.parametrize("fault", [503, "garble", "cut"])
def test_a_failure_is_an_error_and_is_not_retried_within_the_minute(config, server, fault):
    server.faults = [fault]
    for _ in range(2):
        with pytest.raises(UserError, match="try again in a minute"):
            fetch_catalogue(config)
    assert len(server.requests) == 1
