"""Read tables of streams."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from eruptcast.records.catalogue import utc_index


def read_streams(
    path: Any, *, day_first: bool | None = None, columns: Sequence[str] | None = None
) -> pd.DataFrame:
    frame = pd.read_parquet(path) if str(path).endswith(".parquet") else pd.read_csv(path)
    return select_columns(as_streams(frame), columns)


def as_streams(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.set_index("time") if "time" in frame else frame
    return frame.set_axis(utc_index(frame.index).rename("time")).astype(float).sort_index()


def select_columns(streams: pd.DataFrame, columns: Sequence[str] | None) -> pd.DataFrame:
    return streams[list(columns)] if columns else streams
