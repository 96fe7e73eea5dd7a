import numpy as np
import pytest

from eruptcast.forecasting.eruption_signature import EruptionSignature, overdue_limit

CYCLE, HOURS = np.divmod(np.arange(2000), 100)


def fit(sizes):
    marks = {("rsam", width, "rise"): values for width, values in sizes.items()}
    return EruptionSignature.fit(marks, CYCLE, HOURS + 0.5, step_hours=1, usual_repose_hours=100)


def noise(seed=0):
    return np.random.default_rng(seed).normal(size=len(CYCLE))


def test_the_mark_that_shows_first_is_learnt():
    signature = fit({1: noise(), 3: noise(1) + 20 * (HOURS == 1), 10: noise(2) + 50 * (HOURS == 8)})
    assert (signature.width, signature.share, signature.settling_hours) == (3, 1, 5)
    assert 4 < signature.threshold < 15


def test_a_mark_that_few_eruptions_have_or_that_intrusions_share_is_no_signature():
    assert fit({1: noise() + 20 * ((HOURS == 1) & (CYCLE % 2 == 0))}) is None
    assert fit({1: noise() + 20 * ((HOURS == 1) | ((HOURS == 70) & (CYCLE % 5 == 0)))}) is None


@pytest.mark.parametrize(("spread", "factor"), [(0.05, 2), (2, 30)])
def test_a_regular_site_is_overdue_sooner_than_a_clustered_one(spread, factor):
    reposes = np.random.default_rng(0).lognormal(3, spread, 30)
    assert overdue_limit(np.r_[reposes, np.nan]) == pytest.approx(factor * reposes.max())
    assert overdue_limit(np.array([np.nan])) is None
