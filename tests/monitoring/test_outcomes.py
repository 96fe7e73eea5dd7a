from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast import Forecaster
from eruptcast.data.catalogue import Catalogue
from eruptcast.feature_extraction.matrix import feature_matrix
from eruptcast.monitoring.events import Watch
from eruptcast.monitoring.outcomes import feature_drift, prospective_skill, watched_features
from tests.support.sites import quick_settings, small_site

HOUR = timedelta(hours=1)
TIMES = pd.date_range("2020-01-01", periods=20, freq="h", tz="UTC", unit="ns")


def test_only_timely_forecasts_with_a_known_outcome_are_scored():
    issued = pd.DataFrame({"time": TIMES, "issued_at": TIMES, "probability": 0.1, "score": 0.1, "base_rate": 0.2})
    issued = issued.assign(status="ok", in_sample=TIMES[2] > TIMES)
    issued.loc[8:9, "probability"] = 0.9
    issued.loc[4:5, "issued_at"] += 3 * HOUR
    skill = prospective_skill(issued, Catalogue.of([TIMES[9] + HOUR / 2]), 2 * HOUR, TIMES[15], HOUR)
    assert (skill["n_forecasts"], skill["n_eruptions"], skill["auc"]) == (10, 1, 1)
    assert skill["brier_skill"] == pytest.approx(1 - 0.01 / (0.8 * 0.04 + 0.2 * 0.64))


def test_a_change_of_gain_shows_as_drift():
    streams, catalogue = small_site()
    forecaster = Forecaster(settings=quick_settings()).fit(streams, catalogue)
    preparation, scales = forecaster.fitted.preparation, forecaster.fitted.preparation.scales
    sizes = {"interval": scales.interval, "window": scales.window, "min_coverage": 0.8, "n_jobs": 1}
    training = feature_matrix(
        preparation.scaled(streams), streams.index[72::12], columns=watched_features(forecaster), **sizes
    )
    steady, drifted = (feature_drift(forecaster, streams.assign(hf=streams["hf"] * gain), training) for gain in (1, 10))
    assert drifted["hf__median"] > 0.95 > 0.7 > steady["hf__median"] and drifted["mf__median"] == steady["mf__median"]


@given(st.text("A.x", max_size=20))
def test_messages_alternate_and_an_outage_is_no_all_clear(hours):
    watch, kinds = Watch(), []
    for time, mark in zip(TIMES, hours, strict=False):
        row = {"time": time, "issued_at": time, "status": "gap" if mark == "x" else "ok", "alert": mark == "A"}
        kinds += [event.kind for event in watch.see(row | {"probability": 0.5}, "site", "", HOUR)]
    changes = np.diff([0, *(mark == "A" for mark in hours.replace("x", ""))])
    assert [kind for kind in kinds if "alert" in kind] == [
        ["", "alert_opened", "alert_closed"][x] for x in changes if x
    ]
    assert kinds.count("outage") == ("." + hours).replace("A", ".").count(".x")
