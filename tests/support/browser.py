"""A page in Debian's Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import wait_until


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.fail("Chromium is not installed: apt-get install chromium")
    with sync_playwright() as playwright:
        # No name but loopback's resolves, so nothing that the UI links to is ever asked for.
        flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        expect.set_options(timeout=120_000)
        opened = browser.new_page(viewport={"width": 1800, "height": 1000})
        opened.set_default_timeout(120_000)
        yield opened
        browser.close()


def drawn(images):
    expect(images.first).to_be_visible()
    return wait_until(lambda: images.evaluate_all("all => all.filter(image => image.naturalWidth > 500).length"))
