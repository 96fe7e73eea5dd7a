"""Spoil a model's inputs in every way: whatever it still calls ok must be close to what it said with sound ones."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eruptcast import Forecaster, read_eruptions, read_streams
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


@pytest.mark.parametrize("name", [*FORECASTERS, "regimes"])
def test_sound_inputs_are_ok(name):
    assert (sound(name)[1]["status"] == "ok").mean() > 0.98


@pytest.mark.parametrize("name", FORECASTERS)
@settings(max_examples=15)
@given(damage=damages)
def test_a_row_that_is_still_ok_is_close_to_the_sound_forecast(name, damage):
    spoilt, whole = still_ok(name, damage)
    wrong = (spoilt["probability"] - whole["probability"]).abs() > CLOSE
    if (name, damage.kind) == ("renewal", "truncate"):  # With no streams, only the length of the repose can tell.
        last = damage.inputs()[1].onsets[-1]
        wrong &= spoilt.index > last + 4 * (CATALOGUE.onsets[1:] - CATALOGUE.onsets[:-1]).max()
    assert not wrong.any()


@settings(max_examples=15)
@given(damage=damages)
def test_a_row_that_is_still_ok_names_no_other_regime(damage):
    spoilt, whole = still_ok("regimes", damage)
    assert ((spoilt["regime"] == whole["regime"]) | spoilt["regime"].isin(["unsettled", "unfamiliar"])).all()


@pytest.mark.parametrize(
    ("kind", "gain", "status", "words"),
    [
        ("stick", 1, "stuck", "One value has lasted in mf"),
        ("rescale", 0.1, "out_of_range", "change of gain"),
        ("rescale", 1e-4, "out_of_range", "other units"),
        ("hole", 1, "low_coverage", "window of mf is missing"),
    ],
)
def test_a_fault_is_named_and_the_mixture_goes_on_without_the_stream(kind, gain, status, words):
    inputs = Damage(kind, len(STREAMS) - 300, 300, ("mf",), gain).inputs()
    alone, mixed = (sound(name)[0].predict(*inputs, since="latest").iloc[0] for name in ("consensus", "hybrid"))
    assert (alone["status"], mixed["status"]) == (status, "degraded")
    assert np.isnan(alone["probability"]) and 0 < mixed["probability"] < 1
    assert words in alone["reason"] and words in mixed["reason"]


def test_a_stuck_sensor_is_no_regime():
    table = sound("regimes")[0].predict(Damage("stick", len(STREAMS) - 600, 300, ("rsam",), 1).inputs()[0])
    assert table["status"].iloc[[-7, -1]].tolist() == ["stuck", "degraded"]
    assert not table["alert"].iloc[-7]


def test_an_unlisted_eruption_is_doubted_until_the_next_onset_and_marks_the_cycles_after():
    place = len(CATALOGUE.between(end=SINCE)) + 1
    missed, following = CATALOGUE.onsets[place : place + 2]
    table = sound("hybrid")[0].predict(STREAMS, CATALOGUE.take(np.arange(len(CATALOGUE)) != place), since=SINCE)
    reason = table.set_index("time")["reason"]
    assert (reason[:missed] == "").all()
    assert reason[missed + 12 * ROW : following].str.contains("the catalogue lists none").all()
    assert reason[following + ROW :].iloc[0] == "An onset seems to be unlisted in one of the last few cycles."


def test_a_catalogue_is_not_doubted_within_its_declared_delay():
    model = Forecaster("boosting", settings=quick_settings(), site={"catalogue_delay": "20h"}, n_jobs=1)
    model.fit(STREAMS[:TRAINED], CATALOGUE)
    assert set(model.predict(STREAMS, CATALOGUE, since=SINCE)["status"]) == {"ok"}
    known = CATALOGUE.between(end=SINCE)
    table = model.predict(STREAMS, known, since=SINCE)
    wait = table.loc[table["status"] == "doubtful_catalogue", "time"].iloc[0] - CATALOGUE.onsets[len(known)]
    assert pd.Timedelta("20h") <= wait <= pd.Timedelta("24h")


@pytest.fixture(scope="module")
def kilauea(data):
    streams, catalogue = (
        read_streams(data / "kilauea_2018/streams.csv"),
        read_eruptions(data / "kilauea_2018/eruptions.csv"),
    )
    until = pd.Timestamp("2018-07-20", tz="UTC")
    model = Forecaster(settings=quick_settings(), window="12h", step="1h", horizon="6h", n_jobs=1)
    return model.fit(streams[streams.index < until], catalogue.between(end=until)), streams, catalogue, until


def test_real_faults_at_kilauea_are_not_ok(kilauea):
    model, streams, catalogue, until = kilauea
    later, hour = streams.index >= until, pd.Timedelta("1h")

    def last_ok(streams, catalogue):
        table = model.predict(streams, catalogue, since=until - hour)
        return table.loc[table["status"] == "ok", "time"].max()

    assert set(model.predict(streams, catalogue, since=until)["status"]) == {"ok"}
    assert last_ok(streams, catalogue.between(end=until)) < catalogue.between(until).onsets[0] + hour
    assert last_ok(streams.mul(np.where(later, 0, 1), axis=0), catalogue) <= until + 12 * hour
    assert last_ok(streams.mul(np.where(later, 1e-9, 1), axis=0), catalogue) <= until + hour
