import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.data.io.tables import read_streams
from eruptcast.data.junk import fit_junk_limits, mask_junk

NOISE = np.random.default_rng(0).lognormal(4, 0.3, 1000)


def kept(name, baseline, later):
    limits = json.loads(json.dumps(fit_junk_limits(pd.DataFrame({name: baseline})), allow_nan=False))
    return mask_junk(pd.DataFrame({name: np.array(later, float)}), limits)[name].dropna().tolist()


@pytest.mark.parametrize("name", ["rsam", "tremor"])
@pytest.mark.parametrize("spoiled", [[], [1e9] * 1500, [-9999] * 1500, [np.inf, np.nan, 0]])
def test_junk_goes_and_peaks_stay_whatever_junk_the_baseline_holds(name, spoiled):
    later = [0.5, 5e6, 1e9, -9999, -(2**31), np.inf, -np.inf, 0, 1e-12]
    assert kept(name, np.r_[NOISE, spoiled], later) == [0.5, 5e6]


@pytest.mark.parametrize("baseline", [np.zeros(100), np.full(100, np.nan), [], NOISE.round(), np.linspace(37, 14, 999)])
def test_counts_tilt_and_silent_streams_may_reach_zero_and_beyond(baseline):
    assert kept("x", baseline, [0, -5, 8e6, -9999, 2e9]) == [0, -5, 8e6]


def test_a_ratio_goes_with_its_own_stations_amplitudes():
    streams = pd.DataFrame(dict.fromkeys(("A.hf", "A.dsar", "B.dsar", "tilt"), NOISE))
    limits = fit_junk_limits(streams)
    streams.loc[5, "A.hf"] = 1e9
    assert mask_junk(streams, limits).isna().sum().tolist() == [1, 1, 0, 0]


@given(st.lists(st.floats(), max_size=30))
def test_limits_are_finite_and_each_row_is_judged_alone(values):
    streams = pd.DataFrame({"rsam": values, "x": values}, dtype=float)
    limits = fit_junk_limits(streams)
    assert np.isfinite(list(limits.values())).all()
    assert mask_junk(streams, limits)[:5].equals(mask_junk(streams[:5], limits))


def test_st_helens_loses_its_junk_days_and_keeps_its_unrest(data):
    streams = read_streams(data / "st_helens_2004/SHW_seismic_data.csv")["2004-04":]
    masked = mask_junk(streams, fit_junk_limits(streams[:"2004-04-30"]))
    assert masked[streams["rsam"] > 1e6].isna().all(axis=None)
    assert masked["rsam"][streams["rsam"].between(0.01, 1e6)].notna().all()


@pytest.mark.parametrize("name", ["redoubt_2009/RDN_1min.csv", "kilauea_2018/streams.csv", "kilauea_2025/streams.csv"])
def test_real_eruptions_survive_a_quiet_baseline(data, name):
    streams = read_streams(data / name)
    assert mask_junk(streams, fit_junk_limits(streams[:60])).equals(streams)
