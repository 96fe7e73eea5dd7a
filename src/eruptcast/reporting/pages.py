"""Fill the package's HTML templates, in which users' text stays text."""

import base64
import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import jinja2
import pandas as pd

from eruptcast.data.grid import format_time
from eruptcast.data.record import Record
from eruptcast.reporting.glossary import terms_in
from eruptcast.templating import html_environment


@dataclass(frozen=True, eq=False)
class Section:
    """A part of a report: a heading in words, then any of a paragraph, a table and figures."""

    heading: str
    text: str = ""
    table: pd.DataFrame | None = None
    figures: Mapping[str, bytes | None] = field(default_factory=dict)
    """PNG files by their captions."""


def render_study(
    title: str,
    record: Record,
    verdict: str,
    sections: Sequence[Section],
    *,
    subject: str = "",
    terms: Mapping[str, str] | None = None,
) -> str:
    """The `report.html` of a run: its verdict, a ``subject`` that says what was forecast, and the sections.

    It ends by defining the shared terms that it uses, and its own ``terms``.
    """
    texts = [verdict, subject]
    for section in sections:
        texts += [section.heading, section.text, *(caption for caption, image in section.figures.items() if image)]
        if section.table is not None and len(section.table):
            texts += map(str, [*section.table.columns, *section.table.head(30).to_numpy().ravel()])
    values = {"verdict": verdict, "subject": subject, "terms": terms_in("\n".join(texts), terms or {})}
    return render_page(
        "study.html", title=title, simulated=record.simulated, credit=record.credit, sections=sections, **values
    )


def render_page(template: str, **values: Any) -> str:
    """One file that needs no other."""
    return _environment().get_template(template).render(values)


def markdown_text(text: object) -> str:
    """Text that Markdown shows as it is."""
    escaped = re.sub(r"([\\`*_\[\]|#!~])", r"\\\1", " ".join(str(text).split()))
    return html.escape(escaped, quote=False)  # the MLflow UI shows the backslash of an escaped < or >


def markdown_table(frame: pd.DataFrame) -> str:
    """A table in which every cell stays text."""
    rows = [[markdown_text(cell(value)) for value in row] for row in [frame.columns, *frame.to_numpy()]]
    rows.insert(1, [":--"] * frame.shape[1])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def cell(value: Any) -> str:
    """A value as a table shows it."""
    if value is None or pd.isna(value):
        return "-"
    if isinstance(value, pd.Timestamp):
        return format_time(value)
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def _narrowest(frame: pd.DataFrame) -> int:
    """How many letters wide a table is when every cell is wrapped between its words."""
    texts = (" ".join(map(cell, [name, *values])) for name, values in frame.items())
    return sum(max(map(len, text.split()), default=0) + 1 for text in texts)


@cache
def _environment() -> jinja2.Environment:
    environment = html_environment("eruptcast.reporting")
    environment.filters["cell"] = cell
    environment.filters["narrowest"] = _narrowest
    environment.filters["base64"] = lambda image: base64.b64encode(image).decode()
    return environment
