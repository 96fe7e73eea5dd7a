"""The table, figure and report of one config on many sites."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from eruptcast.data.record import Record
from eruptcast.evaluation.suite import SiteResult, suite_metrics, suite_table, suite_verdict
from eruptcast.reporting.pages import Section, render_study
from eruptcast.reporting.style import COLOURS, PALE, fixed_figure, legend_above, plain
from eruptcast.reporting.summaries import with_interval
from eruptcast.words import duration_words

_LONGEST_NAME, _TALLEST = 26, 40


def suite_figure(results: Sequence[SiteResult]) -> Figure:
    """For each site, its skill beside its best baseline's, and how many onsets its spans held."""
    tested = [result for result in results if result.error is None]
    table, places = suite_table(tested), np.arange(len(tested))
    spans = table["onset_coverage_90"].notna().any()
    figure, axes = fixed_figure(1, 1 + spans, height=min(_TALLEST, 1.5 + 0.32 * len(table)), left=2.1, gap=0.4)
    skill = axes[0]
    skill.axvline(0, color="black", linewidth=0.8)
    skill.hlines(places, table["brier_skill_low"], table["brier_skill_high"], color=COLOURS["sky"], linewidth=2.5)
    skill.plot(table["brier_skill"], places, "o", color=COLOURS["blue"], label="this model")
    skill.plot(table["best_baseline_skill"], places, "x", color=COLOURS["red"], label="best baseline")
    names = [name if len(name) <= _LONGEST_NAME else f"{name[:12]}...{name[-11:]}" for name in table["site"]]
    notes = [" (leaks)" * (not result.counts) for result in tested]
    skill.set_yticks(places, [plain(name + note) for name, note in zip(names, notes, strict=True)], fontsize=9)
    skill.set(xlabel="Brier skill, with its 95% interval", xlim=(max(-1, skill.get_xlim()[0]), None))
    if spans:
        for level, marker, colour in ((50, "s", "orange"), (90, "o", "green")):
            axes[1].axvline(level, color=PALE, linewidth=0.8)
            held = 100 * table[f"onset_coverage_{level}"]
            axes[1].plot(held, places, marker, color=COLOURS[colour], label=f"{level}% span", clip_on=False)
        axes[1].set(xlabel="share of the onsets inside the span (%)", xlim=(0, 100), xticks=[0, 50, 90], yticks=[])
    for axis in axes:
        axis.set_ylim(len(table) - 0.5, -0.5)
        legend_above(axis)
    return figure


def suite_summary(results: Sequence[SiteResult]) -> pd.DataFrame:
    """The sites that were tested and their mean, in words."""
    tested, means = [result for result in results if result.error is None], suite_metrics(results)
    rows = [
        [
            result.name + " (leaks)" * (not result.counts),
            f"{row.n_test_eruptions:,.0f}",
            with_interval(result.metrics, "brier_skill"),
            f"{row.best_baseline_skill:z.3f} ({row.best_baseline})",
            *(_share(result.metrics, f"onset_coverage_{level}") for level in (50, 90)),
        ]
        for result, row in zip(tested, suite_table(tested).itertuples(), strict=True)
    ]
    skills = (with_interval(means, f"mean/{key}") for key in ("brier_skill", "best_baseline_skill"))
    rows.append(["Mean", "", *skills, *(_share(means, f"mean/onset_coverage_{level}") for level in (50, 90))])
    titles = ["Site", "Eruptions", "Brier skill", "Best baseline", "In 50% span", "In 90% span"]
    return pd.DataFrame(rows, columns=titles)


def suite_report(title: str, record: Record, results: Sequence[SiteResult], images: Mapping[str, bytes]) -> str:
    """The `report.html` of `benchmark`."""
    subject = (
        "At each site the forecast is the chance that an eruption starts within that site's horizon. Each was "
        "backtested on its own, out of sample."
    )
    text = (
        "Brackets hold 95% intervals. The best baseline is the best of climatology, renewal and amplitude. It is "
        "chosen in hindsight, which favours it."
    )
    caption = "Each site's skill, and the share of its onsets that came inside the forecast spans of time."
    tested = [[x.name, duration_words(x.horizon), x.verdict] for x in results if x.horizon]
    sections = [
        Section("Skill at each site", text, suite_summary(results), {caption: images.get("sites")}),
        Section("The verdict at each site", table=pd.DataFrame(tested, columns=["Site", "Horizon", "Verdict"])),
    ]
    if failed := [[result.name, result.error] for result in results if result.error]:
        sections.append(Section("Sites that could not be tested", table=pd.DataFrame(failed, columns=["Site", "Why"])))
    return render_study(title, record, suite_verdict(results), sections, subject=subject)


def _share(metrics: Mapping[str, float], key: str) -> str:
    return f"{metrics[key]:.0%}" if key in metrics else "-"
