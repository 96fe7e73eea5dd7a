"""Stress tests, on a simulated geyser."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from eruptcast.data.catalogue import Catalogue
from eruptcast.data.record import Record
from eruptcast.evaluation.job import plan_job
from eruptcast.schema import compose_config
from eruptcast.studies.stress.faults import Fault
from eruptcast.studies.stress.report import finding, verdict
from eruptcast.studies.stress.study import StressTest, summarise
from tests.support.sites import QUICK, small_site


@cache
def stress(model="hybrid", **site):
    config = compose_config(
        [*QUICK, "stress.draws=2", "validation=holdout", "validation.n_bootstrap=200", f"model={model}"]
    )
    job = plan_job(config, Record("simulated", *small_site(**site), simulated=True))
    return StressTest(job, job.backtest())


def test_the_consensus_gains_skill_from_more_eruptions():
    summary = summarise(stress("consensus").training_size())
    assert list(summary["case"]) == list(range(1, len(summary) + 1)) and set(summary["draws"]) == {2}
    assert abs(summary["brier_skill"].iloc[0]) < 0.02 and summary["brier_skill"].iloc[-1] > 0.05


def test_the_default_model_gains_skill_from_more_eruptions():
    test = stress()
    draws = test.training_size()
    skill = summarise(draws).set_index("case")["brier_skill"]
    assert list(skill.index) == list(range(2, len(test.eruptions) + 1))
    assert skill.iloc[-1] > max(0.05, skill.iloc[0] + 0.05)
    assert draws.query("draw == 0")["brier_skill"].iloc[-1] == pytest.approx(test.reference.metrics["brier_skill"])


def test_a_short_record_teaches_nothing_of_the_eruptions_before_it():
    test = stress()
    data, onsets = test.short_record(3), test.job.catalogue.onsets
    assert len(data.catalogue.between(end=test.fold.start)) == 3
    np.testing.assert_array_equal(
        data.history.block.values[:, -50:],
        test.reference.data.history.features(
            data.history.block.columns, np.arange(len(test.reference.data.times))[-50:]
        ),
    )
    unknown = onsets < onsets[test.eruptions[-3] - 1]
    moved = Catalogue.of(onsets.where(~unknown, onsets - pd.Timedelta("7h")))
    job = plan_job(test.job.config, replace(test.job.record, catalogue=moved))
    other = StressTest(job, job.backtest())
    assert other.reference.metrics["brier_skill"] != test.reference.metrics["brier_skill"]
    assert other._on_short_record(3)[0]["auc"] == test._on_short_record(3)[0]["auc"]


def test_coarse_rows_lose_a_precursor_of_texture():
    summary = summarise(stress().interval()).set_index("case")
    assert list(summary.index) == ["10min", "1h"]
    assert summary.at["10min", "auc_consensus"] > 0.15 + summary.at["1h", "auc_consensus"]


def test_faults_cost_the_consensus_its_skill_or_silence_it():
    test = stress("consensus")
    summary = summarise(test.faults()).set_index("case")
    assert summary.at["none", "brier_skill"] == pytest.approx(test.reference.metrics["brier_skill"])
    silenced = summary.loc[["mf dead", "mf stuck", "gain times 1000"]]
    assert (silenced["share_silent"] > 0.95).all() and (silenced["brier_skill"].abs() < 0.02).all()
    assert summary.at["gaps in 20% of the time", "share_forecast"] < summary.at["none", "share_forecast"] - 0.1
    assert summary.at["noise of 2 times the row-to-row change", "change"] < 0


def test_a_change_has_an_interval_only_from_enough_test_eruptions():
    few, many = stress("renewal", length="40d"), stress("renewal", length="200d")
    assert few.reference.metrics["n_test_eruptions"] < 5 and few.faults()["change_low"].isna().all()
    assert "too few to judge" in verdict(few, {})
    wrong = summarise(many.faults()).iloc[-1]
    assert wrong["change_low"] < wrong["change"] < wrong["change_high"]
    assert many.reference.metrics["brier_skill"] + wrong["change"] == pytest.approx(wrong["brier_skill"])


def test_a_dead_stream_degrades_the_default_model_and_does_not_silence_it():
    summary = summarise(stress(length="40d", gap_share=0, earthquakes_per_day=0).faults()).set_index("case")
    np.testing.assert_allclose(summary[["share_ok", "share_degraded", "share_silent"]].sum(axis=1), 1)
    assert summary.at["none", "change"] == pytest.approx(0, abs=1e-9)
    assert summary.at["mf dead", "share_degraded"] > 0.9 and summary.at["none", "share_ok"] > 0.5


def test_wrong_onsets_keep_their_durations_and_sizes_and_spare_the_past():
    onsets = pd.date_range("2020-01-01", periods=20, freq="1D", tz="UTC")
    catalogue = Catalogue.of(onsets, onsets + pd.Timedelta("1h"), {"size": np.arange(20)})
    streams = pd.DataFrame(index=onsets)
    _, given = Fault("", onset_error_hours=2).apply(streams, catalogue, onsets[10], np.random.default_rng(0))
    assert given.onsets[:10].equals(catalogue.onsets[:10]) and (given.onsets[11:] != onsets[11:]).all()
    assert set(given.ends - given.onsets) == {pd.Timedelta("1h")} and list(given.columns["size"]) == list(range(20))


@pytest.mark.parametrize(
    ("skill", "words"),
    [
        ([0.0, 0.3, 0.1, 0.28, 0.3], "With 4 training eruptions or more, it keeps 80% of the skill of 5."),
        ([0.0, 0.0, 0.0, 0.1, 0.3], "No smaller number comes near the skill of 5 training eruptions, 0.30."),
        ([0.1, 0.1, 0.1, 0.0, -0.1], "There is no skill even with 5 training eruptions."),
    ],
)
def test_a_lucky_small_size_is_not_called_enough(skill, words):
    summary = pd.DataFrame({"case": range(1, 6), "brier_skill": skill})
    assert finding("training_size", summary) == words
