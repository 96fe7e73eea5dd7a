"""Other kinds of champion and of site: a pooled model, a catalogue alone, and waveforms from a service."""

import os
import time
from pathlib import Path

import obspy
import pandas as pd
import pytest

from eruptcast import Forecaster, load_forecaster
from eruptcast.monitoring.loop import guarded_pass
from tests.support.live import DAY, HOUR, ISO, ROW, START, STEP, add_version, put, recorded, status
from tests.support.services import FdsnServer
from tests.support.trained import make_champion
from tests.support.waveforms import inventory, noise, trace


def test_a_pooled_champion_has_live_skill_and_a_change_of_gain_shows_as_drift(live):
    make_champion(add_version(load_forecaster(Path(__file__).parents[1] / "stored/format_1/pooled")))
    for now in (START, START + DAY):
        live.at(now)
    before = live.once().state.track_records.popitem()[1]
    assert before.skill["prospective/n_forecasts"] == 1
    live.grow(START + 20 * DAY)
    streams = live.streams[: live.now - ROW]
    put("live.csv", streams.assign(hf=streams["hf"].where(streams.index < START, 10 * streams["hf"])).to_csv())
    after = live.once().state.track_records.popitem()[1]
    assert after.drift["drift/feature/hf__median"] > 0.95 > 0.7 > before.drift["drift/feature/hf__median"]
    assert after.drift["drift/feature/mf__median"] < 0.7 and status()["track_record"]["drift/max"] > 0.95


def test_a_catalogue_alone_is_forecast_by_the_clock_and_outlives_its_file(live):
    model = Forecaster("renewal", horizon="18h", step="2h").fit(None, live.catalogue.between(end=START))
    make_champion(add_version(model))
    live.at(START, "site.streams=null")
    live.at(START + 9 * DAY, "site.streams=null")
    Path("eruptions.csv").unlink()
    live.once("site.streams=null", now=live.now + STEP + ROW)
    expected = model.predict(None, live.catalogue.between(end=live.now), since=START).set_index("time")[: live.now]
    rows, shown = recorded(), status()["forecast"]
    assert list(rows["time"]) == list(expected.index)
    assert list(rows["probability"]) == pytest.approx(list(expected["probability"]), rel=1e-9)
    assert (shown["status"], shown["onset_p50"]) == ("degraded", f"{expected['onset_p50'].iloc[-1]:{ISO}}")


def test_an_html_page_from_the_station_service_stops_no_forecast(live, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: live.now.timestamp())
    monkeypatch.setattr(time, "time_ns", lambda: live.now.value)
    live.grow(START + STEP)
    with FdsnServer(inventory=inventory()) as server:
        site = ["site.streams=null", "site.channel=XX.SIM", f"site.fdsn.service={server.url}", "scales.interval=10min"]
        with live.monitor(*site, f"site.start={START:{ISO}}", "cache.folder=cache") as monitor:
            for start, faults in ((START, []), (START + STEP, ["html"])):
                server.add(trace(noise(2.1 * 3600, rate=40), obspy.UTCDateTime(start.timestamp()), rate=40))
                server.faults, live.now = faults, start + STEP + HOUR / 10
                guarded_pass(monitor)
                for path in Path("cache").rglob("*.xml"):  # so that the metadata is due again
                    os.utime(path, (live.now.timestamp(),) * 2)
    assert list(recorded()["time"]) == list(pd.date_range(START + STEP, periods=2, freq=STEP))
    assert any(note.startswith("Using the metadata fetched earlier") for note in status()["notes"])
