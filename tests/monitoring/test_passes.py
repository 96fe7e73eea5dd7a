"""What one pass forecasts, shows and announces when something has changed or gone wrong."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from eruptcast.data.catalogue import Catalogue
from eruptcast.monitoring import champion, monitor
from eruptcast.monitoring.loop import guarded_pass
from eruptcast.tracking.store import open_store
from tests.support.live import (
    DAY,
    HOUR,
    ISO,
    OUTPUT,
    ROW,
    START,
    STEP,
    add_version,
    other_model,
    put,
    recorded,
    status,
    titles,
)
from tests.support.trained import make_champion


def assert_shows_what_predict_gives(live, model, catalogue):
    streams = live.streams[: live.now - ROW]
    expected, shown = model.predict(streams, catalogue, since="latest").iloc[0], status()
    assert shown["forecast"]["time"] == f"{expected['time']:{ISO}}"
    assert shown["forecast"]["probability"] == pytest.approx(expected["probability"], rel=1e-9)
    drivers = pd.DataFrame(shown["drivers"], columns=["driver", "effect", "unit"])
    pd.testing.assert_frame_equal(drivers, model.explain(streams, catalogue), check_dtype=False)


def test_a_late_catalogue_entry_gets_a_fresh_forecast_that_is_recorded_too(live):
    _, onset, _ = live.first_alert()
    now = onset.ceil(STEP) + 3 * ROW
    live.grow(now)
    live.write_catalogue(onset)
    live.once()
    assert status()["last_eruption"] < f"{onset:{ISO}}"
    assert live.at(now).n_added == 1 and live.at(now).n_added == 0
    assert_shows_what_predict_gives(live, live.model, live.catalogue.between(end=now))
    assert status()["last_eruption"] == f"{onset:{ISO}}"
    live.at(now + STEP)
    rows = recorded()
    assert list(rows["revision"]) == [0, 1, 0] and list(rows["time"]) == [now.floor(STEP), now, now.ceil(STEP)]


def test_an_eruption_after_the_end_of_the_data_is_shown_and_then_forecast_from(live):
    onset = live.catalogue.between(START).onsets[0]
    live.grow(onset.floor(ROW))
    live.write_catalogue(onset + HOUR)
    live.once(now=onset.ceil(ROW))
    assert status()["later_eruption"] == f"{onset:{ISO}}"
    live.at(onset.ceil(ROW))
    assert (status()["last_eruption"], status()["later_eruption"]) == (f"{onset:{ISO}}", None)


def test_drivers_are_those_of_the_forecast_and_not_of_later_data(live):
    live.at(START + DAY + STEP - ROW)
    live.now = START + DAY
    assert_shows_what_predict_gives(live, live.model, live.catalogue.between(end=live.now))


def test_it_shadows_the_challenger_follows_the_champion_and_outlives_the_store(live):
    live.at(START)
    uri = add_version(other_model())
    live.at(START + STEP)
    assert (status()["forecast"]["horizon"], status()["challenger"]["horizon"]) == ("18h", "6h")
    make_champion(uri)
    live.at(START + STEP + ROW)
    assert_shows_what_predict_gives(live, other_model(), live.catalogue.between(end=live.now))
    assert (status()["version"], status()["challenger"]) == (2, None)
    ends = [f"{live.now + horizon:{ISO}}" for horizon in (6 * HOUR, 2 * DAY)]
    assert [period["end"] for period in status()["forecast"]["periods"]] == ends
    Path("mlruns").rename("gone")
    live.at(START + 2 * STEP)
    assert "registry could not be followed" in status()["notes"][0]
    rows = [(row.role, row.version, row.horizon) for row in recorded().itertuples()]
    assert rows == [*[("champion", 1, "18h")] * 2, ("challenger", 2, "6h"), *[("champion", 2, "6h")] * 2]
    last = pd.read_csv(OUTPUT / "forecasts.csv").iloc[-1]
    expected = live.batch(other_model()).loc[live.now]
    assert last["probability_2d"] == pytest.approx(expected["probability_2d"])
    assert last["onset_p50"] == status()["forecast"]["onset_p50"] == f"{expected['onset_p50']:{ISO}}"


def test_a_model_with_a_delay_has_only_the_rows_whose_time_has_come_recorded(live):
    model = other_model(delay="3h")
    make_champion(add_version(model))
    live.at(START + HOUR)
    live.once(now=START + 2 * HOUR)  # no new data is needed for this one, or for the next
    live.once(now=START + 5 * HOUR)
    rows = recorded()
    assert list(rows["time"]) == [START, START + STEP, START + 2 * STEP] and status()["forecast"]
    assert list(rows["probability"]) == pytest.approx(list(live.batch(model)["probability"][:3]), rel=1e-9)


def test_a_damaged_version_is_set_aside_and_its_bad_copy_is_not_kept(live):
    live.at(START)
    before = set(Path("mlruns").rglob("model.json"))
    uri = add_version(other_model())
    (manifest,) = set(Path("mlruns").rglob("model.json")) - before
    whole = manifest.read_text()
    manifest.write_text(whole[:200])
    assert live.at(START + STEP).n_added == 1 and "Version 2 is damaged" in status()["notes"][0]
    make_champion(uri)
    assert live.at(START + 2 * STEP).n_added == 1 and status()["version"] == 1
    manifest.write_text(whole)
    live.at(START + 3 * STEP)
    assert (status()["version"], status()["notes"]) == (2, [])
    next(OUTPUT.glob("models/2-*/model.json")).write_text("{")
    assert live.at(START + 4 * STEP).n_added == 1 and status()["version"] == 2


def test_an_emptied_catalogue_is_named_once_and_closes_no_alert(live, webhook):
    opened, onset, _ = live.first_alert()
    assert titles(live.at(opened)) == ["ALERT"]
    for now in (opened + STEP, opened + 2 * STEP):
        live.grow(now)
        put("eruptions.csv", "onset\n")
        live.once()
        shown = status()
        assert (shown["state"], shown["forecast"]["status"]) == ("alert", "degraded")
        assert shown["forecast"]["probability"] == pytest.approx(live.batch()["probability"][now])
    assert webhook.titles == ["ALERT", "check the catalogue"]
    assert f"{live.catalogue.between(end=onset).onsets[-1]:%Y-%m-%d %H:%M}" in webhook.messages[-1]["message"]
    live.once("monitor.accept_catalogue=true")
    assert status()["last_eruption"] is None and "no longer used" in webhook.messages[2]["message"]


def test_a_row_in_the_future_and_a_row_that_is_withdrawn_are_named_and_a_corrected_one_is_not(live):
    live.grow(START)
    known = live.catalogue.between(end=START)
    for row, words in [
        ("2090-06-09T12:00:00Z", "lie in the future are not used: 2090-06-09 12:00 UTC."),
        ("2090-06-09T12:00:00Z", None),
        ("2000-06-09T12:00:00Z", None),
        ("2000-06-09T12:05:00Z", None),
        ("", "vanished from the catalogue: 2000-06-09 12:05 UTC. They are no longer used."),
    ]:
        live.write_catalogue(START, row)
        bodies = [event.body for event in live.once().events if event.kind == "catalogue"]
        assert [words in body for body in bodies] == [True] * bool(words)
        used = Catalogue.of([*known.onsets, *[pd.Timestamp(row)] * row.startswith("2000")])
        assert_shows_what_predict_gives(live, live.model, used)


def test_a_listed_eruption_is_erupting_which_closes_the_alert_and_is_no_outage(live):
    opened, onset, _ = live.first_alert()
    live.at(opened)
    live.grow(onset.ceil(ROW))
    rows = [f"{time:{ISO}}," for time in live.catalogue.between(end=onset).onsets]
    put("eruptions.csv", "\n".join(["onset,end", *rows, f"{onset:{ISO}},{onset + 5 * HOUR:{ISO}}", ""]))
    (event,) = live.once().events
    assert event.body.startswith(f"An eruption came, at {onset:%Y-%m-%d %H:%M} UTC")
    assert status()["state"] == "erupting" and "probability" not in status()["forecast"]
    live.write_streams(onset + 6 * HOUR)
    assert "no current forecast" not in titles(live.once(now=(onset + 6 * HOUR).floor(ROW)))
    assert status()["forecast"]["probability"] > 0


def test_a_line_that_is_still_being_written_is_not_read(live):
    live.at(START)
    live.grow(START + STEP)
    put("live.csv", Path("live.csv").read_text()[:-4])
    assert live.once().n_added == 0 and status()["data_end"] == f"{START + STEP - ROW:{ISO}}"
    assert live.at(START + STEP).n_added == 1


def test_a_forecast_is_not_shown_once_the_catalogue_has_changed_under_it(live):
    live.at(START)
    live.write_catalogue(START, f"{START - HOUR:{ISO}}")
    Path("live.csv").unlink()
    assert titles(live.once()) == ["no current forecast"] and status()["forecast"] is None


def test_an_idle_pass_reads_nothing_and_a_busy_one_reads_a_bounded_stretch(live, monkeypatch):
    read, spans = champion.read_growing_feed, []

    def measured(*arguments):
        streams = read(*arguments)
        spans.append(streams.end - streams.table.index[0])
        return streams

    monkeypatch.setattr(champion, "read_growing_feed", measured)
    live.at(START + 38 * DAY)
    live.at(START + 38 * DAY + STEP)
    needed = live.now - live.model.history_start(live.catalogue.between(end=live.now), live.now - 2 * STEP)
    assert spans[1] <= max(needed, 14 * DAY) + 3 * STEP
    written = (OUTPUT / "forecasts.csv").stat().st_mtime_ns
    live.once(now=live.now + ROW)
    monkeypatch.setattr(monitor, "read_catalogue", None)
    assert live.once(now=live.now + HOUR).n_added == 0 and status()["checked_at"] == f"{live.now:{ISO}}"
    assert len(spans) == 3 and (OUTPUT / "forecasts.csv").stat().st_mtime_ns == written


def test_live_skill_and_drift_are_shown_and_logged_to_one_run(live):
    _, onset, _ = live.first_alert()
    with live.monitor() as running:
        for now in pd.date_range(onset.floor(STEP) - 30 * HOUR, periods=9, freq=3 * STEP):
            live.grow(now)
            guarded_pass(running)
    record = status()["track_record"]
    assert record["prospective/n_eruptions"] >= 1 and 0 < record["drift/mean"] <= record["drift/max"] <= 1
    with open_store() as store:
        (run,) = store.client.search_runs([store.experiment_id("geyser")], "tags.command = 'monitor'")
    assert {name: run.data.metrics[name] for name in record} == pytest.approx(record)


def test_the_heartbeat_is_withheld_while_no_message_gets_through(live, webhook, monkeypatch):
    monkeypatch.setenv("ERUPTCAST_HEARTBEAT", f"http://{webhook.address}")
    webhook.refuses = lambda message: True
    opened, _, _ = live.first_alert()
    live.at(opened)
    assert webhook.beats == 0 and "not been delivered" in status()["notes"][0]
    webhook.refuses = lambda message: False
    live.once()
    assert (webhook.beats, webhook.titles, status()["notes"]) == (1, ["ALERT"], [])


def test_an_overview_is_written_for_several_sites_and_replaces_nobody_elses_file(live):
    live.at(START)
    overview = OUTPUT.with_name("overview.html")
    assert not overview.exists()
    shutil.copytree(OUTPUT, OUTPUT.with_name("other"))
    OUTPUT.with_name("other").joinpath("status.json").write_text(json.dumps(status() | {"site": "<other>"}))
    live.once()
    assert "&lt;other&gt;" in overview.read_text()
    overview.write_text("mine")
    live.once()
    assert overview.read_text() == "mine"
