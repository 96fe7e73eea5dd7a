"""The MLflow UI, in Debian's Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import drawn
from tests.support.processes import ERUPTCAST, answers, free_port, running, wait_until
from tests.support.trained import GEYSER

SKILL = "[col-id='metrics.`brier_skill`']"


def test_runs_sort_by_skill_and_a_version_shows_its_gates(geyser, geyser_site, cli, tmp_path, page):
    renewal = cli("train", *geyser_site, *GEYSER, "model=renewal", "validation=holdout")
    assert cli("promote", "model_uri=models:/geyser/1", "promote.reason=first | best")["promoted"]
    url = f"http://127.0.0.1:{(port := free_port())}"
    with running([*ERUPTCAST, "ui", f"ui.port={port}"], tmp_path) as server:
        wait_until(lambda: answers(f"{url}/health"), server)

        page.goto(re.search(rf"{url}/#\S+", (tmp_path / "process.log").read_text())[0])
        skills = [result["metrics"]["brier_skill"] for result in (geyser, renewal)]
        assert skills[0] > skills[1] and skill_column(page, 2) == pytest.approx(skills[::-1])  # the newest is first
        page.locator(f".ag-header-cell{SKILL}").get_by_text("brier_skill").click()
        expect(page.get_by_role("link", name="fold 12").first).to_be_visible()  # a sorted table nests no run
        assert skill_column(page, 3) == pytest.approx([*skills, None])

        run = f"{url}/#/experiments/{geyser['experiment_id']}/runs/{geyser['run_id']}"
        page.goto(f"{run}/artifacts/figures/timeline.png")
        assert drawn(page.locator("img[src^='blob:'], img[src^='data:image/png']")) >= 1
        page.goto(f"{run}/artifacts/report.html")
        page.reload()  # the UI does not follow a change of address between artifacts
        report = page.frame_locator("iframe")
        expect(report.locator("body")).to_contain_text(geyser["verdict"][:40])
        assert drawn(report.locator("img")) >= 5

        page.goto(f"{url}/#/models/geyser")
        expect(page.get_by_role("row", name=re.compile(r"promote\W+1\b.*first \| best"))).to_be_visible()
        page.goto(f"{url}/#/models/geyser/versions/2")
        gate = page.get_by_role("row", name=re.compile("^skill.*it must be above 0"))
        expect(gate).to_contain_text(f"Brier skill {skills[1]:.3f}")
        page.goto(f"{url}/#/models/geyser/versions/1")
        expect(page.get_by_role("row", name=re.compile("^loads and reproduces.*pass"))).to_be_visible()


def skill_column(page, count):
    """The first rows' Brier skill in the runs table."""
    cells = [page.locator(f".ag-row[row-index='{row}'] {SKILL}").inner_text() for row in range(count)]
    return [None if text == "-" else float(text) for text in cells]
