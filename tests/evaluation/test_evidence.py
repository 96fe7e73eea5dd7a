import numpy as np
import pytest

from eruptcast.errors import UserError
from eruptcast.evaluation import metrics as scores
from eruptcast.evaluation.evidence import evaluate, fold_metrics
from eruptcast.evaluation.rows import scored_rows
from eruptcast.evaluation.verdict import verdict
from eruptcast.reporting.scores import roc_figure
from tests.support.forecasts import HOUR, SCALES, forecast_table, labels_of, reposes, silence

CATALOGUE = reposes()
GOOD = {"auc": 0.9, "brier_skill": 0.3, "p_value": 0.001, "n_test_eruptions": 12}
GOOD |= {"baseline/renewal/brier_skill": 0.1, "baseline/renewal/model_lead_low": 0.05}


def evidence(table, **options):
    return evaluate(table, CATALOGUE, SCALES, n_bootstrap=100, **options)


@pytest.mark.parametrize(("status", "charged"), [("low_coverage", True), ("erupting", False), ("unobserved", False)])
def test_silence_earns_climatology_and_unknowable_times_earn_nothing(status, charged):
    table = forecast_table(CATALOGUE, 1.0)
    table.loc[300:, "status"] = "degraded"
    silence(table, table.index < 200, status)
    errors = (table["label"] - 0.15) ** 2
    found = evidence(table).metrics
    assert found["brier_skill"] == pytest.approx(errors[200:].sum() / errors.sum() if charged else 1)
    assert found["n_forecasts"] == len(table) - 200 and (found["share_forecast"] < 1) == charged


def test_a_forecast_that_is_always_silent_is_refused():
    table = forecast_table(CATALOGUE)
    silence(table, table.index, "stuck")
    with pytest.raises(UserError, match=r"no forecast to score.*stuck"):
        evidence(table)


def test_the_counts_agree_when_the_last_onset_follows_the_last_row():
    found = evidence(forecast_table(CATALOGUE).iloc[:-3])
    assert len(found.outcomes) == found.metrics["n_test_eruptions"] == found.metrics["alerts/eruptions_caught"] == 20
    assert found.metrics["alerts/false_alerts"] == 0 and "20 test eruptions" in found.verdict


def test_a_metric_added_to_the_table_is_given_to_the_model_and_its_baselines(monkeypatch):
    monkeypatch.setitem(scores.METRICS, "highest", scores.Metric(lambda labels, forecast, _: forecast.max()))
    found = evidence(forecast_table(CATALOGUE, 1.0)).metrics
    assert (found["highest"], found["baseline/climatology/highest"]) == pytest.approx((1, 0.15))


def test_experts_folds_and_further_horizons_are_scored():
    table = forecast_table(CATALOGUE)
    day = labels_of(table["time"].array, CATALOGUE, 24 * HOUR)
    table = table.assign(fold=table.index // 300, probability_24h=day, probability_48h=np.nan)
    table = table.assign(**{"expert/sure": table["label"], "expert/silent": np.nan})
    found = evidence(table).metrics
    assert (found["expert/sure/brier_skill"], found["expert/silent/brier_skill"]) == (1, 0)
    assert (found["horizon/24h/brier_skill"], found["horizon/48h/brier_skill"]) == (1, 0)
    assert fold_metrics(table)["brier_skill"].tolist() == pytest.approx([0.75] * 3)


def test_a_baseline_is_not_its_own_rival():
    table = forecast_table(CATALOGUE)
    table["baseline/renewal"] = table["probability"]
    table["baseline/amplitude"] = forecast_table(CATALOGUE, 0.1)["probability"]
    said = evidence(table).verdict
    assert "every other baseline" in said and "0.19 for amplitude" in said and "time since" not in said
    assert said.endswith("This forecast is itself the renewal baseline.")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "Skilful"),
        ({"p_value": 0.2}, "No evidence of skill"),
        ({"brier_skill": -0.1}, "no better than climatology (Brier skill -0.10; "),
        ({"baseline/renewal/brier_skill": 0.4}, "no better than time since the last eruption"),
        ({"n_test_eruptions": 2}, "too few eruptions"),
        ({"baseline/renewal/model_lead_low": -0.01}, "within sampling error"),
    ],
)
def test_the_verdict_claims_no_more_than_the_figures(changes, words):
    assert words in verdict(GOOD | changes)


def test_a_leak_comes_first_and_no_doubtful_run_is_skilful():
    leaky = evidence(forecast_table(CATALOGUE), warnings={"leak": "The tilt drops early."})
    assert leaky.verdict.startswith("Not to be trusted: the data leaks the future. The tilt drops early.")
    holed = verdict(GOOD, warnings={"holes": "No onset is at night."})
    assert "No onset is at night." in holed and "skilful" not in (leaky.verdict + holed).lower()


@pytest.mark.parametrize("count", [2, 4, 5])
def test_fewer_than_five_test_eruptions_give_no_interval(count):
    table = forecast_table(CATALOGUE)
    table = table[table["time"] < CATALOGUE.onsets[CATALOGUE.onsets > table["time"][0]][count - 1]]
    found = evidence(table).metrics
    assert found["n_test_eruptions"] == count
    assert any(key.endswith(("_low", "_high")) for key in found) == (count == 5)
    assert len(roc_figure(scored_rows(table), found).axes[1].collections) == (count == 5)
