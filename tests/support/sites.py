"""Small simulated sites, and settings under which they train in a second or so."""

from functools import cache

from eruptcast import Forecaster
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.simulation import SimulationSettings
from eruptcast.config.validation import ValidationSettings
from eruptcast.data.sources.simulation import simulate_site
from eruptcast.evaluation.backtest import run_backtest
from eruptcast.forecasting.planning import plan_fit

SMALL = {"length": "70d", "interval": "10min", "mean_repose": "5d", "repose_variation": 0.4, "precursor_share": 1}
CALCULATORS = {"median": None, "variance": None, "autocorrelation": [{"lag": lag} for lag in (1, 3, 4, 7)]}
SCALES = {"window": "12h", "step": "2h", "horizon": "18h"}
QUICK = [
    *(f"scales.{key}={value}" for key, value in SCALES.items()),
    "features.calculators={median:null,variance:null,autocorrelation:[{lag:1},{lag:3},{lag:4},{lag:7}]}",
    "model.n_classifiers=5",
    "n_jobs=1",
]
POOL = [
    *QUICK,
    *("features.baseline=10d", "model.n_classifiers=10", "validation.n_bootstrap=100", "transfer.windows=24"),
    *("transfer.simulation.n_sites=6", "transfer.simulation.mean_length=70d"),
]
SMALL_SITE = [f"site.simulation.{key}={value}" for key, value in SMALL.items()]


@cache
def small_site(seed=0, **changes):
    """The streams and the catalogue. They are shared, so copy before changing them."""
    return simulate_site(SimulationSettings(**(SMALL | changes)), seed)


def quick_settings(name="hybrid", seed=0, **model):
    model = {"name": name, "n_classifiers": 8} | model
    return ForecastSettings(scales=SCALES, features={"calculators": CALCULATORS}, model=model, seed=seed)


def backtest(streams, catalogue, settings=None, n_jobs=1, model=None, **validation):
    forecaster = Forecaster(model, settings=settings or quick_settings())
    plan = plan_fit(forecaster.unfitted_expert(), forecaster.resolved_settings(), streams, catalogue)
    return run_backtest(plan, ValidationSettings(n_bootstrap=200, **validation), n_jobs=n_jobs)
