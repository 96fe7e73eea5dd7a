import inspect
import pkgutil
import subprocess
import sys

import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eruptcast
from eruptcast import Forecaster, UserError
from eruptcast.dispatch import COMMANDS
from tests.support.sites import QUICK, SMALL_SITE, quick_settings, small_site


def test_every_command_stays_a_documented_function_whatever_is_imported():
    packages = {module.name for module in pkgutil.iter_modules(eruptcast.__path__)}
    assert not packages & set(eruptcast.__all__) and set(COMMANDS) < set(eruptcast.__all__)
    for name in set(eruptcast.__all__) - {"__version__"}:
        assert callable(thing := getattr(eruptcast, name)) and inspect.getdoc(thing), name


def test_importing_the_package_imports_no_library():
    script = "import sys, eruptcast; print({'numpy', 'pandas', 'pydantic', 'mlflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_forecaster_is_a_scikit_learn_estimator():
    model = Forecaster(make_pipeline(StandardScaler(), LogisticRegression(C=0.5)), window="12h", horizon="18h")
    assert model.get_params()["model__logisticregression__C"] == 0.5
    copy = clone(model).set_params(horizon="6h", model__logisticregression__C=2)
    assert (copy.horizon, copy.model[-1].C, model.model[-1].C) == ("6h", 2, 0.5)
    assert repr(Forecaster("renewal", horizon="6h")) == "Forecaster(horizon='6h', model='renewal')"
    fitted = Forecaster("renewal", horizon="6h").fit(None, small_site()[1])
    with pytest.raises(UserError, match="not fitted"):
        clone(fitted).predict(*small_site())


def test_a_backtest_writes_no_file_and_gives_what_train_gives(cli, tmp_path, monkeypatch):
    streams, catalogue = small_site()
    monkeypatch.setenv("ERUPTCAST_CACHE", str(tmp_path / "cache"))
    model = Forecaster(settings=quick_settings(n_classifiers=5))
    result = eruptcast.backtest(model, streams, list(catalogue.onsets), test_start="2000-04-10")
    assert result.plot().axes and result.verdict in repr(result)
    assert not list(tmp_path.iterdir()) and not hasattr(model, "fitted_")
    trained = cli("train", *SMALL_SITE, *QUICK, "validation.test_start=2000-04-10")
    assert result.metrics == pytest.approx(trained["metrics"]) and result.verdict == trained["verdict"]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda *_: Forecaster("hybird"), "not a model; choose one of amplitude"),
        (lambda *_: Forecaster(window="soon"), "not a duration"),
        (lambda *_: Forecaster(LogisticRegression), "an instance"),
        (lambda *_: Forecaster(LinearRegression()), "predict_proba"),
        (lambda *_: Forecaster(site={"dealy": "1h"}), "Did you mean site.delay"),
        (lambda *_: Forecaster(settings={"seed": 1}), "ForecastSettings"),
        (lambda *_: Forecaster(site="kilauea"), "site takes a Mapping"),
        (lambda *_: Forecaster(cache="folder"), "cache takes a CacheSettings"),
        (lambda *_: Forecaster(n_jobs=0), "not a number of cores"),
        (lambda _, onsets: Forecaster("consensus").fit(None, onsets), "needs streams"),
        (lambda streams, _: Forecaster().fit(streams, None), "no eruptions"),
        (lambda streams, onsets: Forecaster().fit(streams.to_numpy(), onsets), "DataFrame"),
        (lambda streams, onsets: Forecaster().fit(onsets, streams), "belongs in site.streams"),
        (lambda *site: Forecaster("renewal").fit(*site).predict(*site, since="last"), "neither a time"),
        (lambda *site: Forecaster("amplitude").fit(*site).predict(None), "needs the streams"),
        (lambda *site: Forecaster("renewal").fit(*site).predict(None), "eruption history"),
        (lambda *site: eruptcast.backtest("hybrid", *site), "takes a Forecaster"),
        (lambda *site: eruptcast.backtest(Forecaster(), *site, test_start="July"), "not a time"),
        (lambda *site: eruptcast.backtest(Forecaster("renewal"), *site).plot("pie"), "timeline"),
        (lambda *site: eruptcast.train(*site), "key=value"),
    ],
)
def test_a_mistake_is_a_user_error(mistake, words):
    with pytest.raises(UserError, match=words):
        mistake(*small_site())
