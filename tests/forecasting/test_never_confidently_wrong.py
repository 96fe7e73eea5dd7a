"""Spoil a model's inputs in every way: whatever it still calls ok must be close to what it said with sound ones."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eruptcast import Forecaster
from eruptcast.schema import compose_config
from eruptcast.studies.regimes.model import RegimeModel
from eruptcast.studies.transfer.plan import plan_transfer
from eruptcast.studies.transfer.sites import load_pool
from eruptcast.studies.transfer.study import run_study
from tests.support.sites import POOL, quick_settings, small_site

STREAMS, CATALOGUE = small_site(length="100d", gap_share=0)
ROW, WINDOW, TRAINED = pd.Timedelta("10min"), 72, 144 * 65
SINCE = STREAMS.index[TRAINED]
FORECASTERS = ["hybrid", "consensus", "renewal", "amplitude", "boosting", "pooled"]
CLOSE = 0.1


@dataclass(frozen=True)
class Damage:
    kind: str
    start: int
    rows: int
    streams: tuple[str, ...]
    gain: float

    def inputs(self):
        streams, catalogue = STREAMS.copy(), CATALOGUE
        part = STREAMS.index[self.start : self.start + self.rows], list(self.streams)
        if self.kind == "cut":
            streams = streams[self.start :]
        elif self.kind == "truncate":
            catalogue = catalogue.between(end=STREAMS.index[self.start])
        elif self.kind == "stick":
            streams.loc[part] = streams.loc[part].iloc[0].to_numpy()
        else:
            streams.loc[part] *= {"hole": np.nan, "zero": 0, "rescale": self.gain}[self.kind]
        return streams, catalogue

    def too_early(self, times):
        """The rows in which no test can tell yet: a sound stream repeats a value, dips or gets loud for as long."""
        start = STREAMS.index[self.start]
        rows = {"stick": 4, "zero": 4, "rescale": WINDOW // 2 if 1 < self.gain < 1e6 else 3}.get(self.kind, 0)
        if self.kind == "truncate":  # until an unlisted eruption has shown in the streams
            start, rows = [*CATALOGUE.between(start).onsets, start][0], 12
        return (times > start - ROW) & (times <= start + rows * ROW)


damages = st.builds(
    Damage,
    kind=st.sampled_from(["cut", "hole", "stick", "zero", "rescale", "truncate"]),
    start=st.integers(TRAINED, len(STREAMS) - 10 * WINDOW),
    rows=st.sampled_from([7, 40, 150, 1000, len(STREAMS)]),
    streams=st.sampled_from([("mf",), ("rsam",), tuple(STREAMS)]),
    gain=st.sampled_from([1e-9, 0.1, 10, 1e3]),
).filter(lambda damage: damage.kind != "rescale" or damage.gain < 1 or damage.rows >= WINDOW // 2)


@cache
def sound(name):
    """A model of the record's first part, and what it says of the rest."""
    past = STREAMS[:TRAINED]
    if name == "pooled":
        config = compose_config([*POOL, "transfer.studies=[]"])
        study = run_study(plan_transfer(load_pool(config), config, config.transfer), n_jobs=1)
        model = study.forecaster(study.final).bind(past)
    elif name == "regimes":
        model = RegimeModel.fit(past, settings=quick_settings(), n_jobs=1)
    else:
        model = Forecaster(name, settings=quick_settings(), n_jobs=1).fit(past, CATALOGUE)
    return model, model.predict(STREAMS, CATALOGUE, since=SINCE).set_index("time")


def still_ok(name, damage):
    """The rows that are ok with and without the damage, with it and without."""
    model, whole = sound(name)
    spoilt = model.predict(*damage.inputs(), since=SINCE).set_index("time")
    kept = spoilt.index[(spoilt["status"] == "ok") & ~damage.too_early(spoilt.index)]
    kept = kept.intersection(whole.index[whole["status"] == "ok"])
    return spoilt.loc[kept], whole.loc[kept]
