"""The page, as a duty officer sees it: in Chromium, on a phone, in another time zone, and later."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eruptcast.monitoring import chart
from eruptcast.studies.regimes.model import RegimeModel
from tests.support.browser import page  # noqa: F401
from tests.support.live import DAY, HOUR, ISO, OUTPUT, ROW, START, STEP, add_version, put, status
from tests.support.sites import quick_settings
from tests.support.trained import make_champion

ZONE, MINUTE = "Pacific/Honolulu", pd.Timedelta("1min")


@pytest.fixture
def phone(page):  # noqa: F811
    """Opens a file with the phone's clock at a time, and checks that nothing in it fails or runs off the screen."""

    @contextmanager
    def opened(path, now):
        screen = page.context.browser.new_page(viewport={"width": 390, "height": 844}, timezone_id=ZONE)
        errors = []
        screen.on("pageerror", lambda error: errors.append(error))
        screen.on("console", lambda message: errors.append(message.text))
        screen.clock.install(time=now.to_pydatetime())
        screen.goto(Path(path).resolve().as_uri())
        yield screen
        assert screen.evaluate("document.documentElement.scrollWidth") <= 390 and errors == []
        screen.close()

    return opened


def local(time):
    time = pd.Timestamp(time).tz_convert(ZONE)
    return f"{time:%a} {time.day} {time:%b, %H:%M}"


def colour(element):
    return element.evaluate("x => getComputedStyle(x).backgroundColor + getComputedStyle(x).borderStyle")


def test_an_alert_reads_at_a_glance_in_local_time_and_goes_out_of_date_by_the_readers_clock(live, phone):
    opened, onset, _ = live.first_alert()
    live.grow(opened)
    live.once("monitor.every=1min", now=opened + ROW)
    row = status()["forecast"]
    with phone(OUTPUT / "status.html", live.now + 2 * MINUTE) as screen:
        card = screen.inner_text("#current")
        assert screen.title() == f"ALERT {row['probability']:.1%} · geyser (simulated)"
        assert f"{row['probability']:.1%} chance of an eruption by {local(opened + 18 * HOUR)}" in card
        assert f"alerts open above {row['alert_threshold']:.1%}" in card and ZONE in screen.inner_text("#zone")
        assert f"between {local(row['onset_p05'])} and {local(row['onset_p95'])}" in card
        assert local(live.catalogue.between(end=onset).onsets[-1]) in screen.inner_text("#eruption")
        assert "12 min ago" in screen.inner_text("#data") and screen.locator("#drivers li").count()
        box = screen.locator("#freshness").bounding_box()
        assert box["y"] + box["height"] < 660 and screen.is_hidden("#expired")  # all on a phone's first screen

        screen.clock.fast_forward("03:00")  # with no reload
        assert screen.is_visible("#expired") and screen.is_hidden("#current") and screen.is_hidden("#drivers")
    with phone(OUTPUT / "status.html", live.now + 3 * DAY) as screen:
        assert screen.title() == "OUT OF DATE, ALERT OPEN · geyser (simulated)"
        assert f"The alert of {local(opened)} stays open" in screen.inner_text("#expired")
        assert "3.0 days ago" in screen.inner_text("#data")
        assert "chance of an eruption by" not in screen.inner_text("body")


def test_each_state_looks_different_and_the_overview_puts_alerts_first(live, phone):
    opened, onset, closed = live.first_alert()
    live.at(opened, "output=monitor/z", "monitor.every=1h")
    live.at(opened, "output=monitor/a")
    live.at(closed, "output=monitor/a")
    live.once("output=monitor/replay", f"monitor.now={closed:{ISO}}")
    live.write_streams(opened - STEP)
    live.once("output=monitor/b")
    looks = {}
    for name, now in (("z", opened), ("a", closed), ("b", closed), ("replay", pd.Timestamp.now("UTC"))):
        with phone(f"monitor/{name}/status.html", now) as screen:
            assert screen.is_visible("#current")
            looks[screen.title().split()[0]] = colour(screen.locator("#current"))
            if name == "a":
                assert f"Eruption {local(onset)}" in screen.inner_text("#alerts")
    assert list(looks) == ["ALERT", "No", "NO", "REPLAY"] and len(set(looks.values())) == 4

    with phone("monitor/overview.html", closed) as screen:
        links = screen.locator("a:visible").all()
        order = [link.get_attribute("href") for link in sorted(links, key=lambda link: link.bounding_box()["y"])]
        assert order[:2] == ["./z/status.html", "./b/status.html"] and len(order) == 4
        assert screen.title() == "1 in ALERT · 2 with NO FORECAST · 4 sites"
        assert "OUT OF DATE" in screen.locator(".site").first.inner_text()


def test_a_regime_model_has_its_panel_and_names_stay_text(live, phone):
    settings = quick_settings()
    model = RegimeModel.fit(live.streams[:START], settings=settings, n_jobs=1, window="12h", k=4, bandwidth="2d")
    model.names = [f"<b>{name}" for name in model.names]
    make_champion(add_version(model))
    live.at(START + 6 * DAY, f"monitor.start={START:{ISO}}")
    with phone(OUTPUT / "status.html", live.now) as screen:
        assert f"Regime: {status()['forecast']['regime']}" in screen.inner_text("#current")
        for drawn in ("svg.bands path", "svg.forecast path.line"):
            assert max(path.bounding_box()["width"] for path in screen.locator(drawn).all()) > 5


def test_gaps_and_junk_are_drawn_as_gaps(live):
    streams = live.streams[: START + 5 * DAY - ROW].copy()
    streams.loc[START + DAY : START + DAY + 6 * HOUR - ROW, "mf"] = np.nan
    streams.loc[START + 3 * DAY : START + 4 * DAY - ROW, "mf"] = 2.0**31 - 1
    live.grow(START + 5 * DAY)
    put("live.csv", streams.to_csv(date_format=ISO))
    live.once()
    (trace,) = [trace for trace in live.once().state.feed.traces if trace.name == "mf"]
    panel = chart.stream_panel(trace, chart.Axis(START, live.now), live.now)
    assert panel.gaps == "M200.0 0H250.0V100H200.0ZM600.0 0H800.0V100H600.0Z" and panel.line.count("M") == 3
    assert max(filter(None, trace.values)) < 1e5

    like = {"version": 2, "horizon": "6h", "alert_threshold": 0.5, "base_rate": 0.1, "alert": False}
    rows = [like | {"time": f"{START + place * STEP:{ISO}}", "probability": 0.2} for place in (0, 1, 3, 4)]
    rows[0] |= {"version": 1, "horizon": "18h"}
    panel = chart.forecast_panel(rows, like, chart.Axis(START, START + 5 * STEP), STEP)
    assert panel.gaps == "M0.0 0H200.0V100H0.0ZM400.0 0H600.0V100H400.0Z"
