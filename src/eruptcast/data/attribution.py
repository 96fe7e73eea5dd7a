"""The notices that the licences of public data ask for."""

from pathlib import Path

from eruptcast.files import replacing

GEYSERTIMES_CREDIT = (
    "Contains information from GeyserTimes (https://geysertimes.org), which is made available here under the "
    "Open Database License (ODbL, https://opendatacommons.org/licenses/odbl/)."
)


def write_attribution(table: Path, credit: str | None) -> None:
    """Put a record's credit, if it has one, beside a file made from it: ``x.csv`` gets ``x.csv.attribution.txt``."""
    if credit:
        with replacing(table.with_name(f"{table.name}.attribution.txt")) as temporary:
            temporary.write_text(credit + "\n", encoding="utf-8")
