import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.studies.regimes.density import NONE, confirm, density, dominant, memory, runs, settle

UNLIKE = np.abs(np.subtract.outer([0, 5, 6], [0, 5, 6]))
spells = st.lists(st.tuples(st.integers(NONE, 2), st.integers(1, 14)), min_size=1, max_size=25)


def labels_of(*pairs):
    return np.repeat(*zip(*pairs, strict=True))


def causal_regimes(labels, bandwidth, shortest):
    return confirm(dominant(density(labels, 3, bandwidth, causal=True)), shortest)


def in_hindsight(labels, bandwidth=2.0, shortest=5):
    return settle(dominant(density(labels, 3, bandwidth, causal=False)), labels, shortest, UNLIKE)


@given(spells, st.floats(0.3, 5), st.booleans())
def test_density_is_a_gaussian_weighted_count(pairs, bandwidth, causal):
    labels = labels_of(*pairs)
    shares = density(labels, 3, bandwidth, causal=causal)
    assert np.isnan(shares[labels == NONE]).all()
    for place in np.flatnonzero(labels != NONE):
        age = place - np.arange(len(labels))
        seen = (labels != NONE) & (np.abs(age) <= np.ceil(3 * bandwidth)) & ((age >= 0) | (not causal))
        weights = np.bincount(labels[seen], np.exp(-((age[seen] / bandwidth) ** 2) / 2), 3)
        assert shares[place] == pytest.approx(weights / weights.sum())


@given(spells, st.floats(0.3, 3), st.integers(1, 6))
def test_a_causal_regime_depends_on_its_memory_alone(pairs, bandwidth, shortest):
    labels = labels_of(*pairs)
    whole, span = causal_regimes(labels, bandwidth, shortest), memory(bandwidth, shortest)
    alone = [causal_regimes(labels[max(0, n - span) : n], bandwidth, shortest)[-1] for n in range(1, len(labels) + 1)]
    assert alone == whole.tolist()


@given(spells, st.floats(0.3, 5), st.integers(1, 8))
def test_every_regime_is_long_enough_and_no_gap_is_one(pairs, bandwidth, shortest):
    labels = labels_of(*pairs)
    regimes = in_hindsight(labels, bandwidth, shortest)
    assert (regimes[labels == NONE] == NONE).all()
    assert all(len(places) >= shortest for places in runs(regimes, shortest))


def test_a_short_run_goes_to_the_neighbour_that_it_is_like():
    regimes = in_hindsight(labels_of((0, 20), (1, 4), (2, 20)), bandwidth=0.5)
    assert regimes.tolist() == [0] * 20 + [2] * 24


def test_a_short_run_at_the_end_is_not_called_background():
    assert in_hindsight(labels_of((0, 20), (2, 4))).tolist() == [0] * 20 + [NONE] * 4


def test_a_gap_beside_a_change_does_not_move_it():
    labels = labels_of((0, 30), (1, 3), (NONE, 8), (1, 30))
    assert dominant(density(labels, 3, 5.0, causal=False))[30] == 0
    assert (in_hindsight(labels, bandwidth=5.0, shortest=10) == labels).all()


def test_a_regime_is_confirmed_after_its_length_and_resumes_at_once_after_a_blip():
    regimes = confirm(labels_of((0, 6), (1, 2), (0, 2), (1, 5)), 4)
    assert regimes.tolist() == [NONE] * 3 + [0] * 3 + [NONE] * 2 + [0] * 2 + [NONE] * 3 + [1] * 2
