import numpy as np
import pandas as pd
import pytest

from eruptcast.data.catalogue import Catalogue
from eruptcast.forecasting.dataset import label
from eruptcast.tuning.comparison import compare

TIMES = pd.date_range("2020-01-01", periods=960, freq="1h", tz="UTC", unit="ns")
CATALOGUE = Catalogue.of(TIMES[47::48])


def forecast(times, sureness):
    labels = label(times, CATALOGUE, pd.Timedelta("12h"))
    probability = 0.25 + sureness * (labels - 0.25)
    columns = {"probability": probability, "score": probability, "label": labels, "baseline/climatology": 0.25}
    return pd.DataFrame({"time": times, "status": "ok", **columns})


def test_both_sides_are_scored_only_where_both_forecast():
    winner, default = forecast(TIMES, 0.5), forecast(TIMES[::2], 0.2)
    default.loc[:47, ["status", "probability"]] = "low_coverage", np.nan
    winner.loc[(winner.index % 2 == 1) | (winner.index < 96), "probability"] = 0.99
    found = compare(winner, default, CATALOGUE.onsets, n_bootstrap=100, seed=0)
    assert found["n_forecasts"] == 432
    assert (found["winner/brier_skill"], found["default/brier_skill"]) == pytest.approx((0.75, 0.36))
    assert (found["lead_low"], found["lead"], found["lead_high"]) == pytest.approx([0.39] * 3)


def test_forecasts_with_no_time_in_common_are_not_compared():
    found = compare(forecast(TIMES[::2], 1), forecast(TIMES[1::2], 1), CATALOGUE.onsets, n_bootstrap=100, seed=0)
    assert found == {"n_forecasts": 0}
