"""Users' experts and classifiers: what they are given, what is refused, and how they are stored."""

import importlib
import json
import sys

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from eruptcast import Catalogue, Expert, Forecaster, Hybrid, Needs, UserError, load_forecaster
from eruptcast.forecasting.building import build_expert
from eruptcast.schema import compose_config
from tests.support.sites import backtest, quick_settings, small_site

MODULE = """
import numpy as np
from eruptcast import Catalogue, Expert, Needs
from {helper} import SCALE

class Mine(Expert):
    needs = Needs(onsets=0)

    def __init__(self, smoothing=0.5):
        self.smoothing = smoothing

    def fit(self, inputs, labels):
        self.rate_, self.extras_ = labels.mean(), {{"seen": np.arange(3), "pair": (1, "a"), "kinds": {{1: 2}}}}
        return self

    def forecast(self, inputs):
        return np.full(len(inputs), self.rate_ * SCALE * {factor})
"""


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in ("mine", "my_constants"):
            sys.modules.pop(name, None)

    def write(factor):
        forget()
        (tmp_path / "mine.py").write_text(MODULE.format(helper="my_constants", factor=factor))
        (tmp_path / "my_constants.py").write_text("import yaml\nSCALE = 0.5\n")
        importlib.invalidate_caches()
        return importlib.import_module("mine")

    yield write
    forget()


def fit(model):
    return Forecaster(model, settings=quick_settings(), n_jobs=1).fit(*small_site())


def test_two_versions_of_a_module_each_run_their_own_code(write_module, tmp_path):
    for factor in (1, 2):
        fit(write_module(factor).Mine()).save(tmp_path / f"model{factor}")
    for name in ("mine", "my_constants"):
        (tmp_path / f"{name}.py").unlink()
        del sys.modules[name]
    one, two = (load_forecaster(tmp_path / f"model{factor}") for factor in (1, 2))
    last = [model.predict(small_site()[0])["probability"].iloc[-1] for model in (one, two)]
    assert last[1] == 2 * last[0] == one.expert.rate_
    assert one.expert.extras_["pair"] == (1, "a") and one.expert.extras_["kinds"] == {1: 2}
    assert [
        name.partition("=")[0] for name in json.loads((tmp_path / "model1/model.json").read_text())["requirements"]
    ] == ["PyYAML"]
    for factor, model in ((1, one), (2, two)):  # an opened model can be stored again
        model.save(tmp_path / "again")
        assert f"* {factor})" in (tmp_path / "again/code/mine.py").read_text()


def test_config_passes_a_class_its_own_keys_and_refuses_others(write_module):
    write_module(1)
    config = compose_config(["model._target_=mine.Mine", "model.smoothing=0.25", "model.n_classifiers=5"])
    assert (config.model.name, build_expert(config.model, 0).smoothing) == ("Mine", 0.25)
    for override, words in (
        ("model.smothing=1", "Did you mean model.smoothing"),
        ("model._target_=mine.Yours", "imported"),
    ):
        with pytest.raises(UserError, match=words):
            build_expert(compose_config(["model._target_=mine.Mine", override]).model, 0)


def test_a_name_given_later_inherits_nothing_from_an_earlier_preset():
    assert (
        build_expert(compose_config(["model=boosting", "model.max_depth=2"]).model, 7).estimator.get_params().items()
        >= {"max_depth": 2, "random_state": 7}.items()
    )
    assert type(build_expert(compose_config(["model=boosting", "model.name=renewal"]).model, 0)).__name__ == "Renewal"


@pytest.mark.parametrize(
    "classifier",
    [
        make_pipeline(SelectKBest(k=5), LogisticRegression()),
        LinearSVC(),
        LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_classifier_is_a_whole_forecaster_and_is_stored_without_pickle(classifier, tmp_path):
    assert backtest(*small_site(length="150d"), model=classifier, name="holdout").metrics["brier_skill"] > 0.05
    (model := fit(classifier)).save(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} <= {".json", ".npz", ".skops"}
    pd.testing.assert_frame_equal(load_forecaster(tmp_path).predict(*small_site()), model.predict(*small_site()))
    required = json.loads((tmp_path / "model.json").read_text())["requirements"]
    assert [name.partition("=")[0] for name in required] == ["lightgbm"] * isinstance(classifier, LGBMClassifier)
    assert len(model.explain(*small_site()))


@pytest.mark.parametrize("classifier", [KNeighborsClassifier(1), DummyClassifier()])
def test_calibration_out_of_fold_keeps_a_classifier_that_memorises_near_climatology(classifier):
    site = small_site(length="200d", repose_variation=1.0, precursor_strength=0)
    result = backtest(*site, model=classifier, name="holdout")
    assert abs(result.metrics["brier_skill"]) < 0.03 and result.forecast["probability"].max() < 0.3


def test_a_users_expert_joins_the_hybrid():
    table = backtest(*small_site(), model=Hybrid({"mine": LogisticRegression()}, quick_settings().model)).forecast
    assert table["expert/mine"].notna().mean() > 0.9 and (table["weight/mine"] > 0).any()


class Odd(Expert):
    needs = Needs(onsets=0)

    def __init__(self, answer):
        self.answer = answer

    def forecast(self, inputs):
        return self.answer(inputs)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda inputs: inputs.levels["mf"].rank(pct=True).to_numpy(), "sees the future"),
        (lambda inputs: inputs.levels["mf"].to_numpy(), "from 0 to 1"),
        (lambda inputs: np.full((len(inputs), 2), 0.5), "one probability"),
        (lambda inputs: 1 / (1 + inputs.elapsed_hours), "reads the catalogue"),
        (lambda inputs: inputs.windows("tilt"), "the record has rsam"),
    ],
)
def test_an_expert_that_breaks_the_protocol_is_refused(answer, words):
    with pytest.raises(UserError, match=words):
        backtest(*small_site(), model=Odd(answer))


class AfterVolume(Expert):
    def __init__(self, read):
        self.read = read

    @property
    def needs(self):
        return Needs(levels=False, onsets=1, facts=self.read)

    def forecast(self, inputs):
        return np.nan_to_num(inputs.previous("volume"), nan=0.5)


def test_a_column_that_an_expert_reads_is_declared_asked_for_and_missed():
    streams, plain = small_site()
    sized = Catalogue.of(plain.onsets, columns={"volume": np.full(len(plain), 0.2)})
    model = Forecaster(AfterVolume(("volume",))).fit(streams[:6000], sized)
    assert "eruption_volume" in model.catalogue_columns
    last = [model.predict(streams, catalogue).iloc[-1] for catalogue in (sized, plain)]
    assert [(row["status"], row["probability"]) for row in last] == [("ok", 0.2), ("degraded", 0.5)]
    for facts, catalogue, words in (((), sized, "Declare it"), (("volume",), plain, "gives only onsets")):
        with pytest.raises(UserError, match=words):
            Forecaster(AfterVolume(facts)).fit(streams, catalogue)


def test_a_class_that_no_deployment_could_import_is_not_stored(tmp_path):
    class Local(Expert):
        def forecast(self, inputs):
            return np.full(len(inputs), 0.1)

    with pytest.raises(UserError, match="top level of a module"):
        fit(Local()).save(tmp_path)
    assert not list(tmp_path.iterdir())
