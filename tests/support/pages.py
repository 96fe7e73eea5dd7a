"""Check in a real browser that a report reads on a phone and prints whole."""

from pathlib import Path

PHONE, PAPER = {"width": 390, "height": 844}, {"width": 718, "height": 1047}  # A4, less margins of 1 cm

_SIDEWAYS = """() => [document.documentElement, ...document.body.querySelectorAll('*')]
    .filter(x => x.getBoundingClientRect().right > innerWidth + 0.5
        || (x.clientWidth && x.scrollWidth > x.clientWidth + 1))
    .map(x => x.tagName + ': ' + x.textContent.trim().slice(0, 60))"""
_UNPRINTED = """() => [...document.body.querySelectorAll('*:not(script, [hidden], [hidden] *)')]
    .filter(x => !x.checkVisibility()
        || (getComputedStyle(x).overflowY != 'visible' && x.scrollHeight > x.clientHeight + 1)
        || (x.tagName == 'IMG' && !x.naturalWidth))
    .map(x => x.tagName + ': ' + x.textContent.trim().slice(0, 60))"""


def page_faults(page, report):
    """What scrolls sideways on a phone, and what is cut off or hidden on paper. ``report`` is a path, or HTML."""
    page.set_content(report if str(report).lstrip().startswith("<") else Path(report).read_text(encoding="utf-8"))
    page.emulate_media(media="screen")
    page.set_viewport_size(PHONE)
    faults = [f"too wide for a phone: {found}" for found in page.evaluate(_SIDEWAYS)]
    page.emulate_media(media="print")
    page.set_viewport_size(PAPER)
    faults += [f"too wide for paper: {found}" for found in page.evaluate(_SIDEWAYS)]
    return faults + [f"not printed: {found}" for found in page.evaluate(_UNPRINTED)]


def assert_reads_well(page, report):
    """The report opens with its finding, fits a phone, prints whole, and has no code name in a heading."""
    assert page_faults(page, report) == []
    assert page.locator("p:not(.warn)").first.get_attribute("class") == "lead"
    assert [text for text in page.locator("h2").all_inner_texts() if "_" in text] == []
