"""The descriptions of models and versions, which the registry's pages show as Markdown."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from eruptcast.reporting.pages import markdown_table
from eruptcast.tracking.keys import LONGEST_VALUE


def with_table(description: str, heading: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """End a description with a table, in place of an earlier one under that heading. Any other text stays.

    The registry holds 5,000 characters, so the last rows are left out where they do not fit.
    """
    title = f"## {heading}"
    own = re.sub(rf"{title}\s*\n(\|.*\n?)*", "", description).strip()
    lines = spaced_tables(markdown_table(pd.DataFrame(rows, columns=header, dtype=object))).split("\n")
    for count in range(len(lines), 2, -1):
        text = "\n\n".join(filter(None, [own, title, "\n".join(lines[:count])]))
        if len(text) <= LONGEST_VALUE:
            return text
    return own


def spaced_tables(markdown: str) -> str:
    """The registry's pages draw a Markdown table with no room between its columns, so end each cell with a space."""
    gap = "\N{EM SPACE}\N{ZERO WIDTH SPACE}"  # Markdown would trim a space that ends the cell
    return re.sub(r"(?m)^\|(?![ :|-]*$).*", lambda row: row[0].replace(" |", f"{gap} |"), markdown)
