import numpy as np
import pandas as pd
import pytest

from eruptcast import Forecaster, UserError, load_forecaster
from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.schema import compose_config
from tests.support.sites import backtest
from tests.support.tremor import day, steps

# A site that erupts after each eight days of loud tremor. A 12-hour window cannot tell how long it has been loud.
STREAMS = steps(*[(12, 50), (8, 150)] * 8, (3, 50))
ERUPTIONS = Catalogue.of([day(20 * number) for number in range(1, 9)])


def settings(regimes):
    return ForecastSettings(
        scales={"window": "12h", "step": "3h", "horizon": "3d"},
        features={"calculators": "minimal", "regimes": regimes},
        model={"name": "consensus", "n_classifiers": 5},
    )


def backtested(streams, regimes):
    return backtest(streams, ERUPTIONS, settings(regimes), name="holdout", test_start=day(104))


def test_a_forecaster_gains_from_the_regime():
    with_regimes, without = (
        quick_metrics(backtested(STREAMS, on).forecast)["auc"] for on in ({"bandwidth": "3d"}, False)
    )
    assert with_regimes > without + 0.03


def test_later_data_changes_neither_the_map_nor_an_earlier_forecast():
    altered = STREAMS.copy()
    altered[altered.index >= day(118)] *= 3
    first, second = backtested(STREAMS, True), backtested(altered, True)
    assert first.data.history.preparation.providers == second.data.history.preparation.providers
    pd.testing.assert_frame_equal(
        *(x.forecast[x.forecast["time"] <= day(118)] for x in (first, second)), check_exact=True
    )
    assert not first.forecast["score"].equals(second.forecast["score"])


def test_a_stored_model_forecasts_from_its_needed_data_as_from_the_whole_record(tmp_path):
    Forecaster(settings=settings(True), n_jobs=1).fit(STREAMS, ERUPTIONS).save(tmp_path)
    model = load_forecaster(tmp_path)
    assert any(column.startswith("regime__") for column in model.expert.voter_.source_columns)
    replay = model.predict(STREAMS).set_index("time")
    for now in (day(115.5), day(116.125), day(117.875)):
        recent = STREAMS[(STREAMS.index < now) & (STREAMS.index >= now - model.needed_data)]
        live = model.predict(recent, since="latest")
        assert live["status"].item() == "ok"
        np.testing.assert_array_equal(live["probability"], replay.at[now, "probability"])
        read = recent[recent.index[0] + model.fitted.predictor.parameters.checks.lookback :]  # by the forest
        assert model.predict(read[100:], since="latest")["status"].item() == "degraded"
        assert model.predict(recent[-200:], since="latest")["status"].item() == "short_history"


def test_it_is_switched_on_from_the_command_line_and_refuses_a_short_training_period():
    assert compose_config(["features.regimes=true"]).features.regimes.k is None
    assert compose_config(["features.regimes.k=5"]).features.regimes.k == 5
    with pytest.raises(UserError, match="the training period is too short"):
        backtested(STREAMS, {"min_length": "90d"})
