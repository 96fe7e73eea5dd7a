import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eruptcast.evaluation.comparison import compare_forecasts
from tests.support.forecasts import HOUR, forecast_table, reposes, silence

CATALOGUE = reposes()


def test_the_lead_is_taken_on_shared_times():
    first, second = forecast_table(CATALOGUE, 0.5), forecast_table(CATALOGUE, 0.2)[::2]
    first.loc[1::2, "probability"] = 0.99
    found = compare_forecasts(first, second, CATALOGUE.onsets)
    assert (found.first["brier_skill"], found.second["brier_skill"]) == pytest.approx((0.75, 0.36))
    assert (found.lead_low, found.lead, found.lead_high) == pytest.approx([0.39] * 3)
    assert (found.n_times, found.n_eruptions, found.same_eruptions) == (len(second), 20, True)
    assert compare_forecasts(first[1::2], second) is None


@settings(max_examples=10)
@given(st.integers(0, 600), st.floats(0.05, 0.5))
def test_swapping_the_sides_changes_only_the_sign(quiet_until, climatology):
    first, second = forecast_table(CATALOGUE, 0.6), forecast_table(CATALOGUE, 0.4)
    silence(first, first.index < quiet_until, "low_coverage")
    second["baseline/climatology"] = climatology
    one, other = compare_forecasts(first, second), compare_forecasts(second, first)
    assert (one.lead, one.lead_low) == pytest.approx((-other.lead, -other.lead_high))
    assert one.n_times == len(first)


def test_a_poor_climatology_earns_no_lead():
    table = forecast_table(CATALOGUE)
    assert compare_forecasts(table.assign(**{"baseline/climatology": 0.9}), table).lead == 0


def test_other_horizons_are_noticed_and_can_keep_their_own_labels():
    first, second = forecast_table(CATALOGUE, 0.5), forecast_table(CATALOGUE, 0.2, horizon=12 * HOUR)
    found = compare_forecasts(first, second, across_horizons=True)
    assert not found.same_eruptions and found.lead == pytest.approx(0.39)
