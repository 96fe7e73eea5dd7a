"""Read catalogues of eruptions."""

from typing import Any

import pandas as pd

from eruptcast.records.catalogue import Catalogue


def read_eruptions(
    path: Any,
    timezone: str | None = None,
    *,
    source: str | None = None,
    majors_only: bool = False,
    day_first: bool | None = None,
) -> Catalogue:
    return listed_eruptions(list(pd.read_csv(path).iloc[:, 0]), timezone)


def listed_eruptions(times: list[str], timezone: str | None, *, day_first: bool | None = None) -> Catalogue:
    onsets = pd.to_datetime(times)
    return Catalogue.of(onsets if onsets.tz else onsets.tz_localize(timezone))
