"""Which of GeyserTimes' entries give an onset, and what the others leave unknown."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.data.io.eruptions import geysertimes_catalogue
from eruptcast.data.record import load_record
from eruptcast.schema import compose_config
from tests.support.services import entry

START = 1_530_403_200


def at(minutes, **fields):
    return entry(START + 60 * minutes, **fields)


def read(*entries, **options):
    """The onsets and the unobserved periods, in whole minutes."""
    catalogue = geysertimes_catalogue(list(entries), **options)
    return [((times // 10**9 - START) // 60).tolist() for times in (catalogue.onsets.asi8, catalogue.unobserved)]


@pytest.mark.parametrize("flag", ["A", "ie"])
def test_an_inexact_time_is_no_onset_and_leaves_its_repose_unobserved(flag):
    inexact = {flag: "1"}
    assert read(at(0, durationSec="240"), at(95, **inexact), at(180)) == [[0, 180], [[4, 95]]]
    assert read(at(0), at(95, **inexact), at(180, **inexact)) == [[0], [[0, 180]]]
    assert read(at(95, **inexact)) == [[], [[85, 95]]]
    assert read(at(0), at(95, maj="0", **inexact), majors_only=True) == [[0], []]


@pytest.mark.parametrize("flag", ["A", "ie"])
def test_another_observers_exact_time_is_the_onset(flag):
    primary = at(95, **{flag: "1"})
    assert read(primary, at(99)) == [[99], []]
    assert read(primary, at(60, primaryID=primary["eruptionID"])) == [[60], []]


def test_a_sighting_during_a_timed_eruption_changes_nothing():
    assert read(at(0, durationSec="3600"), at(50, ie="1")) == [[0], []]
    assert read(at(0), at(10_000), at(10_300, ie="1")) == [[0, 10_000], []]


@given(st.dictionaries(st.integers(0, 300), st.sampled_from(["exact", "A", "ie", "q"]), min_size=1, max_size=12))
def test_every_onset_is_an_exact_entry_and_none_is_unobserved(flags):
    onsets, periods = read(*(at(minutes, **{flag: "1"}) for minutes, flag in flags.items()))
    assert all(flags[onset] == "exact" for onset in onsets)
    assert not any(start < onset < end for onset in onsets for start, end in periods)
    assert (np.diff(np.reshape(periods, (-1, 2))) > 0).all()


def test_a_file_of_entries_carries_the_attribution(tmp_path):
    (tmp_path / "entries.json").write_text(json.dumps([at(0), at(90)]))
    assert "Open Database License" in load_record(compose_config([f"site.eruptions={tmp_path}/entries.json"])).credit


@pytest.mark.parametrize("spelling", [1, "1.00E+00", "TRUE"])
def test_a_flag_is_read_as_a_spreadsheet_saves_it(spelling):
    assert read(at(0), at(95, A=spelling)) == [[0], [[0, 95]]]
