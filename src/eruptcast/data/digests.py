"""Digests of a record's content, which tell whether two runs read the same data."""

import hashlib

import pandas as pd

from eruptcast.data.record import Record

_DIGESTED_ROWS = 1_000_000


def content_digest(frame: pd.DataFrame) -> str:
    """A digest of a table's names, index and every value. Stored runs and studies rely on it staying as it is."""
    digest = hashlib.sha256(repr(list(frame.columns)).encode())
    for first in range(0, len(frame), _DIGESTED_ROWS):
        rows = frame.iloc[first : first + _DIGESTED_ROWS].reset_index()
        digest.update(pd.util.hash_pandas_object(rows, index=False).to_numpy().tobytes())
    return digest.hexdigest()[:32]


def record_tables(record: Record) -> dict[str, pd.DataFrame]:
    """Each part that the record has, as a table to digest."""
    tables = {} if record.streams is None else {"streams": record.streams}
    if (catalogue := record.catalogue) is not None:
        times = pd.DataFrame({"onset": catalogue.onsets, "end": catalogue.ends})
        tables["eruptions"] = times.set_index(["onset", "end"])
        if len(columns := pd.DataFrame(catalogue.columns)):
            tables["eruption columns"] = columns.set_axis(catalogue.onsets)
        if len(catalogue.unobserved):
            tables["unobserved"] = pd.DataFrame(catalogue.unobserved, columns=["start", "end"])
    return tables
