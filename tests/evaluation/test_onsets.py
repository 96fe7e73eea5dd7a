from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss

from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.horizons import past_base_rate
from eruptcast.evaluation.onsets import onset_metrics, onset_waits
from eruptcast.forecasting.table import QUANTILES
from tests.support.forecasts import HOUR, SCALES, START, at, forecast_table, reposes, silence, with_quantiles


def timed(catalogue, hours):
    table = with_quantiles(forecast_table(catalogue, times=at(hours)), catalogue)
    table.loc[catalogue.erupting(at(hours)), "status"] = "erupting"
    return table


def test_true_quantiles_cover_what_they_name():
    catalogue = reposes(600)
    table = timed(catalogue, range(61, int((catalogue.onsets[-1] - START) / HOUR)))
    found = onset_metrics(table, catalogue, SCALES, tolerance=10 * HOUR, n_bootstrap=200)
    for suffix in ("", "_first"):
        assert found[f"onset_coverage_50{suffix}"] == pytest.approx(0.5, abs=0.04)
        assert found[f"onset_coverage_90{suffix}"] == pytest.approx(0.9, abs=0.03)
    assert found["onset_width_90_hours_first"] == pytest.approx(36)
    assert (found["onset_hit_rate"], found["baseline/renewal/onset_hit_rate"]) == pytest.approx((0.5, 0), abs=0.04)
    assert found["onset_hit_rate_all"] > found["onset_hit_rate"]
    assert 0.5 < found["onset_pinball_skill_low"] < found["onset_pinball_skill"] < found["onset_pinball_skill_high"]


def test_the_pinball_loss_is_scikit_learns():
    catalogue = reposes()
    table = timed(catalogue, range(61, 700))
    table.loc[table.index[-100:], "status"] = "unobserved"  # so that no quantile reaches the record's end
    rows = table[:-100]
    truth = (catalogue.onsets[catalogue.onsets.searchsorted(rows["time"])] - START) / HOUR
    losses = [mean_pinball_loss(truth, (rows[name] - START) / HOUR, alpha=x) for name, x in QUANTILES.items()]
    assert onset_metrics(table, catalogue, SCALES)["onset_pinball_hours"] == pytest.approx(np.mean(losses))


@pytest.mark.parametrize(("last_hour", "hit_rate", "coverage"), [(100, 1, 1), (125, 1 / 2, 1), (140, 1 / 2, 1 / 2)])
def test_an_open_repose_counts_once_the_record_has_passed_its_forecast(last_hour, hit_rate, coverage):
    catalogue = Catalogue.of(at([0.5, 40.5, 80.5]))
    found = onset_metrics(timed(catalogue, range(30, last_hour)), catalogue, SCALES, tolerance=2 * HOUR)
    assert (found["onset_hit_rate"], found["onset_coverage_90_first"], found["n_timed_onsets"]) == (
        hit_rate,
        coverage,
        1,
    )


@pytest.mark.parametrize(("delay", "firsts"), [(None, [45, 84]), (2 * HOUR, [47, 86])])
def test_the_first_forecast_is_the_first_that_knew_the_eruption_had_ended(delay, firsts):
    catalogue = Catalogue.of(at([0.5, 40.5, 80.5, 120.5]), at([3, 44, 83.5, 121]))
    rows = onset_waits(timed(catalogue, range(20, 120)), catalogue, SCALES, delay).rows
    assert list(rows["time"][rows["first"]]) == list(at(firsts))


def test_unwatched_reposes_are_left_out_and_silence_is_charged_the_baseline():
    catalogue = replace(Catalogue.of(at([0.5, 40.5, 140.5, 180.5])), unobserved=at([70, 140.5]).asi8[None])
    table = timed(catalogue, range(1, 181))
    found = onset_metrics(table, catalogue, SCALES, tolerance=HOUR)
    assert (found["n_timed_onsets"], found["onset_hit_rate"]) == (2, 1)
    silence(table, table.index < 40, "stuck")
    assert onset_metrics(table, catalogue, SCALES, tolerance=HOUR)["onset_hit_rate"] == 0.5
    assert onset_metrics(forecast_table(catalogue), catalogue, SCALES) == {}


def test_a_horizons_climatology_knows_only_earlier_reposes():
    catalogue = Catalogue.of(at([0, 10, 52]), at([0, 12, 52]))
    np.testing.assert_allclose(
        past_base_rate(at([5, 10, 11, 52, 53]), catalogue, 20 * HOUR), [np.nan] * 2 + [1, 1, 0.6]
    )
