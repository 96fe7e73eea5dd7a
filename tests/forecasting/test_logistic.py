import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit

from eruptcast.forecasting.logistic import fit_logistic, solve


@given(
    st.integers(0, 10_000), st.integers(1, 8), st.booleans(), st.sampled_from([0.1, 3.0]), st.sampled_from([0.3, 30.0])
)
def test_the_solver_finds_the_minimum_that_scipy_finds(seed, count, non_negative, ridge, strength):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(200, count)) + 2 * rng.normal(size=(200, 1))  # correlated, and separable when strong
    labels = rng.random(200) < expit(strength * inputs @ rng.normal(size=count) - 2)
    weights, lasso = rng.random(200), 0.2 * non_negative

    def loss(x):
        log_odds = x[0] - 1 + inputs @ x[1:]
        penalty = 1e-3 * x[0] ** 2 / 2 + ridge * x[1:] @ x[1:] / 2 + lasso * x[1:].sum()
        return weights @ (np.logaddexp(0, log_odds) - labels * log_odds) + penalty

    intercept, slopes = solve(inputs, labels, weights, -1.0, ridge=ridge, lasso=lasso, non_negative=non_negative)
    bounds = [(None, None)] + [(0 if non_negative else None, None)] * count
    assert loss(np.r_[intercept, slopes]) <= minimize(loss, np.zeros(count + 1), bounds=bounds, tol=1e-12).fun + 1e-6
    assert not non_negative or (slopes >= 0).all()


def test_missing_and_constant_inputs_count_for_nothing():
    signal = np.random.default_rng(0).normal(size=300)
    labels, inputs = signal > 1, np.column_stack([signal, np.full(300, np.nan), np.full(300, 7.0)])
    whole, alone = (fit_logistic(columns, labels, np.ones(300), 1.0) for columns in (inputs, inputs[:, :1]))
    assert whole.slope[1:] == (0, 0) and whole.log_odds(inputs) == pytest.approx(alone.log_odds(inputs[:, :1]))
