import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu
from sklearn.metrics import adjusted_rand_score

from eruptcast.config.simulation import SimulationSettings
from eruptcast.studies.regimes.signatures import cluster_names, find_signatures, in_words, mann_whitney, with_signatures
from eruptcast.studies.regimes.simulation import simulate_tremor
from tests.support.tremor import day, preparation_of, steps, study_of

SIMULATION = SimulationSettings(length="220d", interval="10min")


@pytest.fixture(scope="module")
def study():
    return study_of(steps((20, 400), (30, 50), (15, 150), (25, 50), (15, 400)))


@pytest.mark.parametrize("n_states", [2, 3, 5])
def test_known_regimes_are_found(n_states):
    streams, truth = simulate_tremor(SIMULATION, n_states, seed=20 + n_states)
    found = study_of(streams)
    usable = found.windows.usable
    states = truth[found.windows.times[usable] - pd.Timedelta("6h")]
    assert states.nunique() == n_states
    assert adjusted_rand_score(states, found.reading.regime[usable]) >= 0.9
    assert found.metrics["stability"] >= 0.9


@pytest.mark.parametrize("weighting", ["persistence", "equal"])
def test_a_stationary_record_has_one_regime(weighting):
    found = study_of(simulate_tremor(SIMULATION, 1, seed=20)[0], weighting=weighting)
    assert found.regimes["name"].tolist() == ["background"]
    assert found.metrics["score"] == 0
    assert find_signatures(found, preparation_of(steps((30, 50)))).types == [None]


def test_without_joining_a_stationary_record_gives_an_unstable_sequence():
    found = study_of(steps((150, 50)), min_persistence=0)
    assert found.metrics["n_changes"] > 2
    assert found.metrics["stability"] < 0.6


def test_clusters_are_numbered_by_amplitude_under_any_seed(study):
    assert study.regimes["cluster"].tolist() == [2, 0, 1, 0, 2]
    assert study.regimes["start"].tolist() == [day(n) for n in (0, 20, 50, 65, 90)]
    other = study_of(steps((20, 400), (30, 50), (15, 150), (25, 50), (15, 400)), seed=7)
    assert other.regimes.equals(study.regimes)


def test_a_brief_lull_is_not_the_background():
    found = study_of(steps((50, 50), (8, 5), (50, 50)))
    assert found.regimes["name"].tolist() == ["background", "cluster 0", "background"]


def test_gaps_and_junk_are_no_regime():
    found = study_of(steps((35, 50), (2, np.nan), (10, 50), (9, 1e9), (15, 50), (12, np.nan), (10, 50)))
    assert set(found.regimes["cluster"]) == {0}
    assert found.regimes[["start", "end"]].to_numpy().tolist() == [
        [day(a), day(b)] for a, b in ((0, 47), (56, 71), (83, 93))
    ]
    assert found.metrics["n_changes"] == 0


def test_signatures_give_words_and_types_that_take_names(study):
    signatures = find_signatures(study, preparation_of(steps((30, 50))))
    assert signatures.types[0] == signatures.types[4] != signatures.types[1] == signatures.types[3] == "A"
    assert "higher RSAM median" in signatures.words[0]
    assert "lower RSAM median" in signatures.words[1]
    assert signatures.features.groupby("regime").size().max() == 30
    assert signatures.features["q_value"].max() <= 0.05
    named = with_signatures(study, signatures, {signatures.types[0]: "degassing"})
    assert named["name"].tolist() == ["degassing", "background", "cluster 1", "background", "degassing"]
    assert cluster_names(study.map.names, named) == ["background", "cluster 1", "degassing", "unfamiliar"]


@pytest.mark.parametrize(
    ("name", "shift", "words"),
    [("rsam", 0, "lower standard deviation of log RSAM"), ("tilt", -100, "higher tilt standard deviation")],
)
def test_words_name_the_scale_that_was_measured(name, shift, words):
    """The loud regime scatters half as much as a share of its level, and so five times as much in its own units."""
    streams = steps((30, 50), (20, 1))
    streams.loc[day(30) :] = 500 * streams.loc[day(30) :] ** 0.5
    streams = (streams + shift).set_axis([name], axis=1)
    found, preparation = study_of(streams), preparation_of(streams)
    effect, _ = mann_whitney(found.windows.features[[f"{name}__standard_deviation"]].to_numpy(), found.members[-1:])
    assert in_words([f"{name}__standard_deviation"], effect[0], preparation) == f"much {words}"
    assert "RSAM standard deviation" not in "; ".join(find_signatures(found, preparation).features["words"])


@given(st.lists(st.integers(0, 6), min_size=12, max_size=40).filter(lambda x: len(set(x)) > 1), st.integers(1, 10))
def test_mann_whitney_is_scipys(values, size):
    effect, p = mann_whitney(np.array(values, float)[:, None], [np.arange(size)])
    expected = mannwhitneyu(values[:size], values[size:], method="asymptotic")
    assert p.item() == pytest.approx(expected.pvalue)
    assert effect.item() == pytest.approx(2 * expected.statistic / size / (len(values) - size) - 1)
