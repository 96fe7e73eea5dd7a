import doctest
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, roc_auc_score

import eruptcast
from eruptcast.api import compare as compare_module
from eruptcast.api import score as score_module
from eruptcast.data.catalogue import Catalogue
from eruptcast.errors import UserError
from eruptcast.evaluation.schedule import with_gaps
from tests.support.forecasts import HOUR, at, forecast_table, labels_of, reposes, with_quantiles
from tests.support.sites import small_site

CATALOGUE = reposes(14)
LAST = (CATALOGUE.onsets[-1] - at([0])[0]) / HOUR


def foreign(hours=None, seed=0):
    """A noisy forecast with some skill."""
    times = at(np.arange(200, LAST - 1) if hours is None else hours)
    noise = np.random.default_rng(seed).random(len(times))
    return pd.DataFrame({"time": times, "probability": 0.3 * labels_of(times, CATALOGUE) + 0.5 * noise})


def score(table, *more, **options):
    return eruptcast.score(table, CATALOGUE, *more, horizon="6h", **options)


def test_a_backtests_own_table_scores_as_the_backtest_did(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    streams, catalogue = small_site()
    forecaster = eruptcast.Forecaster("amplitude", window="12h", step="2h", horizon="18h", n_jobs=1)
    tested = eruptcast.backtest(forecaster, streams, catalogue)
    scored = eruptcast.score(tested.forecast, streams, catalogue, "scales.window=12h", horizon="18h")
    assert scored.metrics == pytest.approx(tested.metrics) and scored.verdict == tested.verdict
    assert eruptcast.score(tested)["metrics"] == tested.metrics
    assert "onset_hit_rate" in eruptcast.score(tested, tolerance="1d").metrics
    difference = eruptcast.compare(tested, scored)
    assert difference["lead"] == difference.lead == 0 and difference.plot().axes and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "hours",
    [np.arange(200.3, LAST - 1), 200 + np.random.default_rng(0).uniform(0.1, 3, 150).cumsum(), np.arange(200, LAST, 8)],
    ids=["offset", "irregular", "longer apart than the horizon"],
)
def test_each_forecast_is_scored_at_its_own_time(hours):
    table = foreign(hours)
    found, labels = score(table).metrics, labels_of(table["time"].array, CATALOGUE)
    assert (found["n_forecasts"], found["share_forecast"]) == (len(table), 1)
    assert found["auc"] == pytest.approx(roc_auc_score(labels, table["probability"]))
    assert found["brier"] == pytest.approx(brier_score_loss(labels, table["probability"]))


@settings(max_examples=6)
@given(st.floats(0, 0.99), st.integers(7, 11), st.floats(0.01, 5))
def test_no_baseline_or_alert_knows_a_later_onset_or_forecast(offset, number, delay):
    cut, onsets = CATALOGUE.onsets[number], CATALOGUE.onsets
    table = foreign(np.arange(200 + round(offset, 2), LAST - 1))
    altered = table.assign(probability=table["probability"].where(table["time"] <= cut, 0.9))
    later = Catalogue.of(onsets[:number].append(onsets[number:] + delay * HOUR))
    tables = score(table).forecast, eruptcast.score(altered, later, horizon="6h").forecast
    pd.testing.assert_frame_equal(*(x[x["time"] <= cut].drop(columns="label") for x in tables))


def test_keeping_silent_in_quiet_times_earns_nothing_for_them():
    table = foreign()
    kept = table[
        (labels_of(table["time"].array, CATALOGUE) == 1) | (table.index % 10 == 0) | (table.index == len(table) - 1)
    ]
    scored = score(kept.assign(probability=0.9)).forecast
    assert list(scored["time"]) == list(table["time"]) and (scored["status"] == "ok").sum() == len(kept)
    blanked = table.assign(probability=np.where(table.index.isin(kept.index), 0.9, np.nan))
    assert score(blanked).metrics == score(kept.assign(probability=0.9)).metrics


def test_an_irregular_table_has_a_gap_only_where_no_forecast_was_in_force():
    hours = [0, 1, 1.4, 3.9, 4.9, 5.2, 6.7, 7.2, 17.2, 17.7]
    filled, step = with_gaps(pd.DataFrame({"time": at(hours), "probability": 0.1}), 6 * HOUR)
    assert step == timedelta(hours=1) and list(filled["time"][filled["probability"].isna()]) == list(
        at(np.arange(8.2, 17)).round("s")
    )
    thinned, _ = with_gaps(pd.DataFrame({"time": at(hours[:8]), "probability": 0.1}), 6 * HOUR, 4 * HOUR)
    assert list(thinned["time"]) == list(at([0, 4.9]))


def test_a_tools_own_alerts_and_quantiles_are_scored():
    table = with_quantiles(forecast_table(CATALOGUE)[200:].copy(), CATALOGUE)
    found = score(table[["time", "probability", "alert", "onset_p50"]], tolerance="20h").metrics
    assert found["alerts/eruptions_caught"] == found["n_test_eruptions"] and found["alerts/false_alerts"] == 0
    assert found["onset_hit_rate"] == 1 and "baseline/renewal/onset_hit_rate" in found
    assert "onset_coverage_90" not in found


def test_times_without_baselines_or_outcomes_are_left_out_and_named():
    found = score(foreign(np.arange(0, LAST + 100)))
    assert (
        CATALOGUE.onsets[2] < found.forecast["time"].iloc[0] and found.forecast["time"].iloc[-1] <= CATALOGUE.onsets[-1]
    )
    assert "too few eruptions to learn from" in found.notes[0] and "past the end of the record" in found.notes[1]
    assert score(foreign(), test_start=at([300])[0]).forecast["time"].iloc[0] == at([300])[0]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: eruptcast.score(foreign(), CATALOGUE), "how far ahead"),
        (lambda: eruptcast.score(foreign(), CATALOGUE, "seed=1"), "how far ahead"),
        (lambda: eruptcast.score(foreign(), horizon="6h"), "no eruptions to score against"),
        (lambda: eruptcast.score(foreign(), "scales.horizon=6h"), "site.eruptions"),
        (lambda: score(foreign(np.arange(5000, 5100))), "only times from"),
        (lambda: eruptcast.score(foreign(), CATALOGUE.onsets[:2], horizon="6h"), "baselines need 2"),
        (lambda: score([0.1, 0.2]), "not a list"),
        (lambda: eruptcast.compare(score(foreign())), "two forecasts"),
        (lambda: eruptcast.compare(foreign(), foreign()), "Pass it to `score` first"),
        (lambda: eruptcast.compare(1, 2), "and not a"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(UserError, match=words):
        call()


@pytest.mark.parametrize("module", [score_module, compare_module])
def test_the_examples_in_help_are_true(module):
    assert (found := doctest.testmod(module)).attempted and not found.failed


def test_forecasts_of_the_training_period_are_not_scored():
    table = foreign()
    seen = table.index < len(table) // 2
    found = score(table.assign(in_sample=seen, probability=table["probability"].mask(seen, 0.0)))
    assert found.metrics == score(table[~seen]).metrics and f"{seen.sum()} forecasts marked in_sample" in found.notes[0]
    with pytest.raises(UserError, match="Every forecast is marked in_sample"):
        score(table.assign(in_sample=True))
    with pytest.raises(UserError, match="or has no outcome yet"):
        late = table.tail(1).assign(time=table["time"].max() + pd.Timedelta(days=5), in_sample=False)
        score(pd.concat([table.assign(in_sample=True), late], ignore_index=True))
