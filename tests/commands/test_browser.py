"""The MLflow UI and the pages, in Debian's Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import ERUPTCAST, answers, free_port, running, wait_until


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        # No name but loopback's resolves, so nothing that the UI links to is ever asked for.
        flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        expect.set_options(timeout=120_000)
        opened = browser.new_page(viewport={"width": 1500, "height": 1000})
        opened.set_default_timeout(120_000)
        yield opened
        browser.close()


def drawn(images):
    expect(images.first).to_be_visible()
    return wait_until(lambda: images.evaluate_all("all => all.filter(image => image.naturalWidth > 500).length"))


def test_the_run_its_figures_the_champion_and_the_pages(kilauea, kilauea_site, cli, tmp_path, page):
    cli("promote")
    url = f"http://127.0.0.1:{(port := free_port())}"
    with running([*ERUPTCAST, "ui", f"ui.port={port}"], tmp_path) as server:
        wait_until(lambda: answers(f"{url}/health"), server)
        runs = f"{url}/#/experiments/{kilauea['experiment_id']}/runs"
        assert runs in (tmp_path / "process.log").read_text()
        page.goto(runs)
        expect(page.get_by_role("link", name="hybrid, walk_forward").first).to_be_visible()
        page.goto(f"{runs}/{kilauea['run_id']}/artifacts/figures/timeline.png")
        assert drawn(page.locator("img[src^='blob:'], img[src^='data:image/png']")) >= 1
        page.goto(f"{runs}/{kilauea['run_id']}/artifacts/report.html")
        page.reload()  # the UI does not follow a change of address between artifacts
        report = page.frame_locator("iframe")
        expect(report.locator(".lead")).to_have_text(kilauea["verdict"])
        assert drawn(report.locator("img")) >= 5
        page.goto(f"{url}/#/models/kilauea")
        expect(page.get_by_text("champion").first).to_be_visible()

    live = cli("monitor", *kilauea_site, "site.name=kilauea", "monitor.once=true", "monitor.now=2018-07-21T18:05Z")
    page.goto(Path(live["status_page"]).resolve().as_uri())
    expect(page.locator("#current")).to_contain_text(f"Probability {live['latest']['probability']:.1%}")
    expect(page.locator("#expired")).to_be_hidden()
    assert drawn(page.locator("img")) == 1
    page.clock.set_fixed_time("2200-01-01")
    page.reload()
    expect(page.locator("#expired")).to_be_visible()
    expect(page.locator("#current")).to_be_hidden()
