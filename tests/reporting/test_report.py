import io
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

from eruptcast.data.record import Record
from eruptcast.errors import UserError
from eruptcast.evaluation.evidence import evaluate
from eruptcast.reporting.backtest import backtest_figure, backtest_figures, backtest_tables
from eruptcast.reporting.pages import Section, markdown_table, render_study
from eruptcast.reporting.report import forecast_report
from eruptcast.reporting.summaries import alert_summary, hours_words
from tests.support.browser import page  # noqa: F401
from tests.support.forecasts import HOUR, SCALES, forecast_table, mixture_table, reposes
from tests.support.pages import assert_reads_well, page_faults

STREAM = "<script>$x_" + "long" * 20 + "$"
CATALOGUE = reposes(40)
RECORD = Record("A_site_" * 12, None, CATALOGUE, simulated=True)


@cache
def mixture():
    table = mixture_table(CATALOGUE, STREAM)
    return table, evaluate(table, CATALOGUE, SCALES, n_bootstrap=100, tolerance=5 * HOUR)


@cache
def report():
    (table, evidence), images = mixture(), {}
    for name, figure in backtest_figures(table, CATALOGUE, SCALES, evidence).items():
        figure.savefig(buffer := io.BytesIO())
        images[name] = buffer.getvalue()
    return forecast_report(RECORD.name, RECORD, table, SCALES, evidence, images, method="By hand.")


def test_a_report_fits_a_phone_and_prints_whole(page):  # noqa: F811
    assert_reads_well(page, report())
    assert page.locator("img").count() == 9 and page.locator("script").count() == 0
    assert page.get_by_role("cell", name="caught", exact=True).count() == 40


def test_the_check_of_pages_can_fail(page):  # noqa: F811
    html = "<details><summary>31 rows</summary><p>Hidden</p></details><p style='width: 500px'>Wide</p>"
    faults = page_faults(page, html)
    assert "not printed: P: Hidden" in faults and "too wide for a phone: P: Wide" in faults


def test_a_report_says_what_was_forecast_and_its_counts_agree():
    assert "within the next 6 hours. It was tested every hour" in report()
    assert set(re.findall(r"(\d+) test eruptions", report())) == {"40"}
    assert "11 had a degraded one and 5 had none" in report()


def test_a_page_defines_the_terms_that_it_uses_and_no_others():
    html = render_study("t", RECORD, "Its Brier skill is 0.", [Section("Reposes")], terms={"Pool": "Some volcanoes."})
    assert re.findall("<dt>(.*?)</dt>", html) == ["Repose", "Brier skill", "Pool"]


def test_the_tables_give_each_expert_and_each_fold():
    tables = backtest_tables(*mixture())
    experts = tables["tables/experts.csv"]
    assert list(experts["expert"]) == [f"level/{STREAM}", "climatology"] and len(tables["tables/folds.csv"]) == 40
    np.testing.assert_allclose(experts.iloc[:, 1:], [[0.75, 0.7, 0.9], [0, 0.3, 0.1]], atol=0.01)


def test_a_plain_forecast_has_no_figures_of_what_it_lacks():
    table = forecast_table(CATALOGUE)
    evidence = evaluate(table, CATALOGUE, SCALES, n_bootstrap=100)
    assert backtest_figure(table, CATALOGUE, SCALES, evidence)._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(UserError, match=r"It has timeline, eruptions, close_up, roc, calibration and ppv\."):
        backtest_figure(table, CATALOGUE, SCALES, evidence, "fan")


def test_figures_do_not_grow_with_the_record():
    catalogue = reposes(1500)
    table = mixture_table(catalogue).assign(fold=lambda rows: rows["fold"] // 20)
    figures = backtest_figures(table, catalogue, SCALES, evaluate(table, catalogue, SCALES, n_bootstrap=100))
    for name, figure in figures.items():
        assert sum(len(line.get_xdata()) for axis in figure.axes for line in axis.lines) < 20_000, name
        assert sum(len(axis.get_children()) for axis in figure.axes) < 100, name


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ((16, 1, 0, 1, 0), "16 of 17 test eruptions, typically 12 hours ahead; 1 was missed. They were in force 20%"),
        ((16, 1, 0, 1, 0), "1 was false (one in 4 years)."),
        ((1, 0, 2, 0, 1), "2 came during an outage. They were in force 20% of the time, and none was false. 1 was sti"),
    ],
)
def test_alerts_are_counted_in_good_english(counts, words):
    names = "eruptions_caught", "eruptions_missed", "eruptions_in_outage", "false_alerts", "open_alerts"
    metrics = dict(zip(names, counts, strict=True))
    metrics |= {"median_lead_hours": 730 / 60, "time_in_alert": 0.2, "false_alerts_per_year": counts[3] / 4}
    assert words in alert_summary({f"alerts/{name}": value for name, value in metrics.items()})


def test_durations_and_tables_read_as_words():
    said = [hours_words(hours) for hours in (0.01, 0.4, 2.54, 47, 60, 1e7)]
    assert said == ["36 seconds", "24 minutes", "2.5 hours", "47 hours", "2.5 days", "1,141 years"]
    assert markdown_table(pd.DataFrame({"a|b": [0.5]})) == "| a\\|b |\n| :-- |\n| 0.500 |"
