"""Fill the package's HTML templates, in which users' text stays text."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import jinja2
import pandas as pd

from eruptcast.data.grid import format_time
from eruptcast.data.record import Record


@dataclass(frozen=True, eq=False)
class Section:
    heading: str
    text: str = ""
    table: pd.DataFrame | None = None
    figures: Mapping[str, bytes | None] = field(default_factory=dict)
    """PNG files by their captions."""


def render_study(title: str, record: Record, verdict: str, sections: Sequence[Section]) -> str:
    """The `report.html` of a run, with its verdict first."""
    return render_page(
        "study.html", title=title, simulated=record.simulated, credit=record.credit, verdict=verdict, sections=sections
    )


def render_page(template: str, **values: Any) -> str:
    """One file that needs no other."""
    return _environment().get_template(template).render(values)


def markdown_text(text: object) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|#!&~])", r"\\\1", " ".join(str(text).split()))


def cell(value: Any) -> str:
    if value is None or pd.isna(value):
        return "-"
    if isinstance(value, pd.Timestamp):
        return format_time(value)
    return f"{value:.3f}" if isinstance(value, float) else str(value)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("eruptcast.reporting", "html"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["cell"] = cell
    environment.filters["base64"] = lambda image: base64.b64encode(image).decode()
    return environment
