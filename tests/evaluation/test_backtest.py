from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.evidence import evaluate
from eruptcast.evaluation.importance import feature_importance
from eruptcast.forecasting.folds import inner_splits
from tests.support.sites import backtest, quick_settings, small_site


@cache
def tested(validation="walk_forward", model="hybrid"):
    return backtest(*small_site(), quick_settings(model), name=validation)


tested.__test__ = False


def evidence(result):
    return evaluate(
        result.forecast, result.data.catalogue, result.data.scales, n_bootstrap=200, retrospective=result.retrospective
    )


@pytest.mark.parametrize("validation", ["walk_forward", "holdout", "leave_eruption_out"])
def test_no_training_window_or_label_reaches_a_test_time(validation):
    result = tested(validation)
    data, scales = result.data, result.data.scales
    assert result.forecast["time"].is_unique and result.retrospective == (validation == "leave_eruption_out")
    assert ("retrospective" in evidence(result).verdict) == result.retrospective
    for one in result.folds:
        trained, (first, last) = (
            data.times[one.fold.training_rows(data)],
            one.table["time"].iloc[[0, -1]],
        )
        before, after = trained + scales.horizon <= first, trained - scales.window >= last + scales.horizon
        assert (before | after).all() and (result.retrospective or before.all())


def test_inner_splits_share_no_window_and_split_no_eruption():
    data = tested().data
    rows = data.training_rows(data.end)
    splits = [(rows[a], rows[b]) for a, b in inner_splits(data.inputs(rows), data.labels[rows], 4)]
    following = data.catalogue.onsets.searchsorted(data.times)
    assert sorted(np.concatenate([held for _, held in splits])) == list(rows)
    for train, held in splits:
        assert np.abs(train[:, None] - held).min() * data.scales.step >= data.scales.window
        assert not set(following[train[data.labels[train] == 1]]) & set(following[held[data.labels[held] == 1]])


@settings(max_examples=4)
@given(st.sampled_from(["hybrid", "consensus"]), st.floats(0.1, 0.8))
def test_changing_the_future_changes_no_earlier_forecast(model, share):
    (streams, catalogue), (others, other_catalogue) = small_site(), small_site(seed=5)
    table = tested(model=model).forecast
    cut = table["time"].iloc[int(share * len(table))]
    altered = pd.concat([streams[streams.index < cut], 3 * others[others.index >= cut]])
    onsets = catalogue.between(end=cut).onsets.append(other_catalogue.between(cut).onsets)
    changed = backtest(altered, Catalogue.of(onsets), quick_settings(model)).forecast
    earlier = [one[one["time"] <= cut].drop(columns="label") for one in (table, changed)]
    pd.testing.assert_frame_equal(*earlier, check_exact=True)
    assert not table["probability"].equals(changed["probability"])


def test_times_inside_an_eruption_or_with_an_open_label_are_not_scored():
    streams, catalogue = small_site()
    result = backtest(streams, Catalogue.of(catalogue.onsets, catalogue.onsets + pd.Timedelta("10h")), name="holdout")
    table = result.forecast.set_index("time")
    inside = table[catalogue.onsets[-1] : catalogue.onsets[-1] + pd.Timedelta("9h")]
    assert set(inside["status"]) == {"erupting"} and inside["probability"].isna().all()
    assert table.index[-1] + result.data.scales.horizon <= result.data.end


def test_a_planted_precursor_is_found_and_named():
    found, importance = evidence(tested()), feature_importance(tested())
    assert (
        found.metrics["p_value"] < 0.01 and found.metrics["auc_low"] < found.metrics["auc"] < found.metrics["auc_high"]
    )
    assert found.metrics["brier_skill"] > 0.1 + found.metrics["baseline/amplitude/brier_skill"]
    assert importance.features.loc[importance.features["auc_loss"].idxmax(), "feature"].startswith("MF autocorrelation")


def test_the_default_test_waits_for_eruptions_that_were_recorded():
    streams, catalogue = small_site()
    streams, onsets = streams.copy(), catalogue.onsets
    for onset in onsets[:6]:
        streams[onset - pd.Timedelta("24h") : onset] = np.nan
    result = backtest(streams, catalogue, quick_settings("consensus"))
    assert result.folds[0].predictor.parameters.n_eruptions == 2
    assert onsets[7] < result.forecast["time"].iloc[0] < onsets[-1]
