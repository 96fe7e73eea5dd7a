from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from eruptcast.data.catalogue import Catalogue
from eruptcast.forecasting.kinds import Outlook
from eruptcast.monitoring.outcomes import prospective_skill

HOUR = timedelta(hours=1)
TIMES = pd.date_range("2020-01-01", periods=20, freq="h", tz="UTC", unit="ns")
CATALOGUE, OUTLOOK = Catalogue.of([TIMES[9] + HOUR / 2]), Outlook(2 * HOUR, 0.2, 0.5)


def forecasts():
    """Two are in sample, two are late, and the two before the eruption are high."""
    issued = pd.DataFrame({"time": TIMES, "issued_at": TIMES, "probability": 0.1, "score": 0.1, "status": "ok"})
    issued.loc[8:9, ["probability", "status"]] = 0.9, "degraded"
    issued.loc[4:5, "issued_at"] += 3 * HOUR
    return issued.assign(in_sample=TIMES[2] > TIMES)


def test_forecasts_with_a_known_outcome_are_scored_and_late_ones_are_charged_climatology():
    skill = prospective_skill(forecasts(), CATALOGUE, OUTLOOK, TIMES[15], HOUR)
    assert (skill["n_forecasts"], skill["n_eruptions"], skill["auc"]) == (10, 1, 1)
    assert skill["brier_skill"] == pytest.approx(1 - (10 * 0.01 + 2 * 0.04) / (10 * 0.04 + 2 * 0.64))


def test_a_past_that_was_filled_in_and_a_hole_in_observation_are_not_scored():
    assert prospective_skill(forecasts().assign(issued_at=TIMES[-1]), CATALOGUE, OUTLOOK, TIMES[-1], HOUR) == {}
    holed = replace(CATALOGUE, unobserved=np.array([[TIMES[12].value, TIMES[13].value]]))
    assert prospective_skill(forecasts(), holed, OUTLOOK, TIMES[15], HOUR)["n_forecasts"] == 8


def test_a_span_that_passes_with_no_onset_has_missed():
    issued = forecasts().assign(onset_p05=TIMES, onset_p95=TIMES + 3 * HOUR)
    # From hours 7 to 9 it holds the onset, from 2, 3, 6, 10 and 11 it misses, and from 12 and 13 it is still open.
    assert prospective_skill(issued, CATALOGUE, OUTLOOK, TIMES[15], HOUR)["onset_coverage_90"] == 3 / 8
