import numpy as np
import pandas as pd
import pytest
from scipy.stats import invweibull

from eruptcast import Forecaster
from eruptcast.config.model import ForestSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.forecasting.experts.renewal import fit_frechet
from eruptcast.forecasting.experts.stack import Stack
from tests.support.sites import backtest, quick_settings, small_site


def weights(**site):
    return (
        Forecaster(Stack(ForestSettings(n_classifiers=8)), settings=quick_settings())
        .fit(*small_site(**site))
        .expert.weights_.weights
    )


def test_the_frechet_fit_is_scipys():
    reposes = invweibull(2.5, scale=150).rvs(60, random_state=0)
    shape, _, scale = invweibull.fit(reposes, floc=0)
    fitted = fit_frechet(reposes)
    assert (fitted.shape, fitted.scale_hours) == pytest.approx((shape, scale), rel=1e-3)
    survival = invweibull(fitted.shape, scale=fitted.scale_hours).sf
    assert fitted.probability(np.array([100.0]), 18)[0] == pytest.approx(1 - survival(118) / survival(100))


def test_it_leans_on_whatever_carries_the_signal():
    texture, clock = weights(repose_variation=1.0), weights(repose_variation=0.1, precursor_strength=0)
    assert max(texture, key=texture.get) == "consensus"
    assert clock["renewal"] > 0.2 and clock.get("consensus", 0) < clock["renewal"]


def test_it_stays_near_climatology_where_nothing_does():
    sites = (small_site(seed, length="200d", repose_variation=1.0, precursor_strength=0) for seed in range(3))
    skills = [quick_metrics(backtest(*site, name="holdout").forecast)["brier_skill"] for site in sites]
    assert abs(np.mean(skills)) < 0.03


@pytest.mark.parametrize("count", [2, 3])
def test_it_works_with_very_few_eruptions_and_none_lately(count):
    streams, catalogue = small_site()
    few = Catalogue.of(catalogue.onsets[:count])
    table = Forecaster(settings=quick_settings()).fit(streams[: few.onsets[-1] + pd.Timedelta("2D")], few)
    table = table.predict(streams, few)
    assert table["probability"].notna().all()
    assert table["status"].iloc[-1] == "degraded" and "onset may be unlisted" in table["reason"].iloc[-1]
    assert table["probability"].dropna().between(1e-4, 0.9).all()


def test_renewal_needs_only_a_catalogue():
    streams, catalogue = small_site(repose_variation=0.1)
    table = Forecaster("renewal", horizon="18h").fit(None, catalogue).predict(streams, catalogue).set_index("time")
    last = catalogue.onsets[-1]
    assert table["probability"].asof(last) > 0.3 > 0.01 > table["probability"].asof(last - pd.Timedelta("3D"))
