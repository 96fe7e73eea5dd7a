import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.data.catalogue import Catalogue
from eruptcast.data.holes import find_holes
from eruptcast.data.io.eruptions import read_eruptions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
START, HOUR = pd.Timestamp("2020-01-01", tz="UTC"), pd.Timedelta(hours=1)


def onset_hours(mean, variation, count, seed=0):
    return np.random.default_rng(seed).gamma(variation**-2, mean * variation**2, count).cumsum()


def listing(hours):
    return Catalogue.of(START + pd.to_timedelta(hours, unit="h"))


def suggested(sentence):
    return pd.Timedelta(re.search(r"site.longest_repose=(\w+)", sentence)[1])


@given(
    st.sampled_from([0.2, 1.5, 8, 12, 24, 200]),
    st.sampled_from([0.001, 0.08, 0.3, 1, 2]),
    st.integers(0, 500),
    st.integers(0, 1000),
)
def test_a_complete_catalogue_has_no_holes(mean, variation, count, seed):
    assert find_holes(listing(onset_hours(mean, variation, count, seed))) is None


@pytest.mark.parametrize("hours", [6, 24])
def test_rounded_times_are_not_nights(hours):
    assert find_holes(listing(onset_hours(100, 1, 300) // hours * hours)) is None


def test_unwatched_nights_are_found_and_either_key_declares_them():
    hours = onset_hours(1.5, 0.08, 120)
    catalogue = listing(hours[hours % 24 > 10])
    sentence = find_holes(catalogue)
    assert re.search("from (23:30|00:00) to 10:[03]0 UTC", sentence)
    assert 2 * HOUR < suggested(sentence) < 2.5 * HOUR
    assert find_holes(catalogue, suggested(sentence)) is None
    assert find_holes(catalogue, 24 * HOUR) == sentence
    nights = START.value + HOUR.value * (24 * np.arange(9)[:, None] + np.array([0, 10]))
    assert find_holes(replace(catalogue, unobserved=nights)) is None
    assert find_holes(replace(catalogue, unobserved=nights[:2]))


def test_no_longest_repose_is_suggested_where_a_night_is_shorter_than_a_repose():
    hours = onset_hours(100, 0.5, 200)
    sentence = find_holes(listing(hours[hours % 24 > 10]))
    assert "site.unobserved" in sentence
    assert "site.longest_repose" not in sentence


def test_onsets_missed_at_random_leave_multiples_of_the_usual_repose():
    hours = onset_hours(3, 0.08, 200)
    catalogue = listing(hours[np.random.default_rng(1).random(200) > 0.2])
    assert "multiples of the usual one" in find_holes(catalogue)
    assert find_holes(catalogue, suggested(find_holes(catalogue))) is None


def test_of_the_real_catalogues_only_the_rangers_has_holes(data):
    found = {path.parent.name: find_holes(read_eruptions(path)) for path in data.glob("*/eruptions.csv")}
    assert [name for name, sentence in found.items() if sentence] == ["old_faithful_rangers"]
    assert 2 * HOUR <= suggested(found["old_faithful_rangers"]) <= 2.5 * HOUR
