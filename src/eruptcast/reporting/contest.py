"""The figure and the report of a comparison of two forecasts."""

import textwrap
from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from eruptcast.data.grid import format_time
from eruptcast.data.record import Record
from eruptcast.evaluation.contest import Contest
from eruptcast.evaluation.rows import scored_rows
from eruptcast.reporting.pages import Section, render_study
from eruptcast.reporting.style import COLOURS, date_axis, fixed_figure, legend_above, mark_onsets, plain, thinned
from eruptcast.reporting.summaries import with_interval
from eruptcast.words import counted, duration_words

_LAST_ERUPTIONS = 20


def contest_figure(contest: Contest) -> Figure:
    """Above, how the first's lead built up, ending in its interval. Below, the two forecasts."""
    found, onsets = contest.comparison, contest.first.onsets
    figure, (lead, forecasts) = fixed_figure(2, height=6.2, gap=0.9, left=0.9)
    running = found.running_lead.iloc[thinned(found.n_times)]
    times = running.index.to_numpy("datetime64[ns]")
    lead.axhline(0, color="black", linewidth=0.8)
    lead.plot(times, running, color=COLOURS["green"], label="earned so far")
    lead.vlines(times[-1], found.lead_low, found.lead_high, color="black", label="95% interval of the whole")
    lead.plot(times[-1], found.lead, "o", color="black")
    lead.set(ylabel="A's lead in Brier skill")
    legend_above(lead, "Above 0, A is ahead")

    shared = found.running_lead.index
    if onsets is not None and len(earlier := onsets[onsets <= shared[-1]][:-_LAST_ERUPTIONS]):
        shared = shared[shared >= earlier[-1]]
    shared = shared[thinned(len(shared), 3000)]
    for side, entrant, colour in (("A", contest.first, COLOURS["blue"]), ("B", contest.second, COLOURS["orange"])):
        probability = scored_rows(entrant.table).set_index("time")["probability"].loc[shared]
        label = plain(textwrap.shorten(f"{side}: {entrant.name}", 42, placeholder="..."))
        forecasts.plot(shared.to_numpy("datetime64[ns]"), probability, color=colour, linewidth=1.1, label=label)
    forecasts.set(ylabel="chance of an onset", ylim=(0, None))
    if onsets is not None:
        mark_onsets(forecasts, onsets, "onset")
    legend_above(forecasts)
    for axis in (lead, forecasts):
        date_axis(axis)
    return figure


def contest_table(contest: Contest) -> pd.DataFrame:
    """Each side's scores on the shared times."""
    sides = {"A": (contest.first, contest.comparison.first), "B": (contest.second, contest.comparison.second)}
    rows = [
        [f"{side}: {entrant.name}", with_interval(scores, "brier_skill"), with_interval(scores, "auc")]
        for side, (entrant, scores) in sides.items()
    ]
    return pd.DataFrame(rows, columns=["Forecast", "Brier skill", "AUC"])


def contest_report(contest: Contest, record: Record, images: Mapping[str, bytes]) -> str:
    """The `report.html` of `compare`."""
    times, horizon = contest.comparison.running_lead.index, contest.first.horizon
    subject = (
        f"Both forecast the chance that an eruption starts at {record.name} within "
        f"{f'the next {duration_words(horizon)}' if horizon else 'the horizon'}. They are compared on the "
        f"{counted(len(times), 'time')} that they share, from {format_time(times[0])} to {format_time(times[-1])} UTC."
    )
    text = (
        "Both are scored against the same climatology, which also stands in for either during an outage. The 95% "
        "interval of the lead draws the same eruptions for both, so it can be narrower than either's own."
    )
    caption = "How the lead built up, and the two forecasts before the last onsets."
    own = pd.DataFrame({"Forecast": ["A", "B"], "Verdict": [contest.first.verdict, contest.second.verdict]})
    sections = [
        Section("On the times that they share", text, contest_table(contest), {caption: images.get("lead")}),
        Section("Each on its own test", table=own),
    ]
    return render_study(f"{record.name}: two forecasts compared", record, contest.verdict, sections, subject=subject)
