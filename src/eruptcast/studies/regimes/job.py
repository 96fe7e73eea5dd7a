"""Read the record of a regime study, and settle where its causal replay starts."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import pandas as pd

from eruptcast.data.grid import format_time
from eruptcast.data.io.output import check_output
from eruptcast.data.record import Record, is_simulation, load_record
from eruptcast.errors import UserError
from eruptcast.studies.regimes.prepared import Prepared, prepare
from eruptcast.studies.regimes.settings import RegimeConfig
from eruptcast.studies.regimes.simulation import simulated_record

_TUNED_ON_ALL = "There is no causal replay, as the tuning saw the whole record. validation.test_start=DATE gives one."


@dataclass(frozen=True, eq=False)
class RegimeJob:
    """A record and settings that suit each other."""

    record: Record
    streams: pd.DataFrame
    truth: pd.Series | None
    """The state of each row of a simulated record."""
    config: RegimeConfig
    prepared: Prepared
    start: pd.Timestamp | None
    """Of the causal replay."""
    why_not: str = ""
    """Why there is no replay."""

    def with_config(self, config: RegimeConfig) -> Self:
        """The same record and start, under other settings."""
        return replace(self, config=config, prepared=prepare(self.streams, config, config.regimes, before=self.start))


def plan_regimes(config: RegimeConfig) -> RegimeJob:
    """Read the record, and refuse what cannot work, before any long work and before a run is opened."""
    if config.output:
        check_output(config.output)
    record, truth = simulated_record(config) if is_simulation(config.site) else (load_record(config), None)
    if record.streams is None:
        raise UserError("Regimes need streams. Give site.streams=FILE or site.waveforms=FOLDER.")
    streams, start = record.streams, config.validation.test_start
    job = partial(RegimeJob, record, streams, truth, config)
    prepared = partial(prepare, streams, config, config.regimes)
    wanted = start is not None or config.regimes.mode == "causal"
    if config.regimes.tune and not wanted:
        return job(prepared(), None, _TUNED_ON_ALL)
    present = streams.index[streams.notna().any(axis=1)]
    if not len(present):
        raise UserError("The streams hold no values.")
    start = pd.Timestamp(start or present[len(present) // 2].floor("D"))
    try:
        causal = prepared(before=start)
        if not causal.usable_after(start):
            raise UserError(f"No window with data ends after {format_time(start)}; move validation.test_start earlier.")
        return job(causal, start)
    except UserError as error:
        whole = prepared()  # a fault of the whole record is the one to report
        if wanted:
            raise
        return job(whole, None, f"There is no causal replay. {error}")
