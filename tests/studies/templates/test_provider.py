"""Templates as forecaster inputs, on a simulated site."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.errors import UserError
from eruptcast.evaluation.importance import feature_importance
from eruptcast.evaluation.metrics import auc
from eruptcast.feature_extraction.preprocessing import fit_preparation
from eruptcast.forecasting.consensus.forest import fit_forest
from eruptcast.forecasting.consensus.voter import ranked_features
from eruptcast.forecasting.dataset import build_dataset
from eruptcast.forecasting.experts.consensus import Consensus
from eruptcast.forecasting.folds import inner_splits
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.studies.templates.provider import add_templates, choose_templates
from tests.support.sites import backtest

HOUR = pd.Timedelta("1h")


def settings_of(name="consensus", **model):
    return ForecastSettings(
        scales={"window": "1h", "horizon": "3h"},
        features={"calculators": "minimal", "baseline": "5d"},
        model={"name": name, "n_classifiers": 8, "n_templates": 3, "template_lengths": ["12h", "18h"]} | model,
    )


def simulated(planted=1.0):
    """A swell and a dip in `a` before each eruption, on a level that wanders too far for any one value to tell."""
    rng = np.random.default_rng(0)
    index = pd.date_range("2001-01-01", periods=70 * 144, freq="10min", tz="UTC", unit="ns")
    values = rng.normal(0, 1, (len(index), 2)) + rng.normal(0, 0.1, (len(index), 2)).cumsum(axis=0)
    rows = 400 + np.cumsum(rng.integers(400, 700, 16))
    for row in rows:
        values[row - 72 : row, 0] += 3 * planted * np.sin(np.linspace(0, 2 * np.pi, 72))
    return pd.DataFrame(values, index, ["a", "b"]), Catalogue.of(index[rows])


def dataset(streams, catalogue, settings):
    data = build_dataset(streams, catalogue, fit_preparation(streams, settings), settings, features=True)
    return data, data.training_rows(data.end)


def splits(data, rows):
    return [(rows[a], rows[b]) for a, b in inner_splits(data.inputs(rows), data.labels[rows], 4)]


@pytest.fixture(scope="module")
def site():
    return simulated()


@pytest.fixture(scope="module", params=["consensus", "hybrid"])
def model(site, request):
    fitted = Forecaster(settings=settings_of(request.param), n_jobs=1).fit(*site)
    assert fitted.expert.voters[0].derived
    return fitted


def test_templates_are_off_by_default(site):
    off = settings_of(n_templates=ForecastSettings().model.n_templates)
    assert Forecaster(settings=off, n_jobs=1).fit(*site).expert.voters[0].derived == ()


def test_a_forecast_ignores_later_data(site, model):
    streams, catalogue = site
    cut = catalogue.onsets[-2].floor("1h") - HOUR
    altered = streams.copy()
    altered.loc[cut:] = altered.loc[cut:].to_numpy()[::-1]
    one, other = (model.predict(table, catalogue).set_index("time") for table in (streams, altered))
    pd.testing.assert_frame_equal(one[:cut], other[:cut], check_exact=True)
    assert not one["probability"].equals(other["probability"])


@pytest.mark.parametrize("minutes", [0, 20])
@pytest.mark.parametrize("hours_before", [0, 2, 30])
def test_a_live_forecast_equals_its_replay(site, model, hours_before, minutes):
    streams, catalogue = site
    now = catalogue.onsets[-1].floor("1h") - hours_before * HOUR - pd.Timedelta(minutes=minutes)
    past, known = streams[streams.index < now], catalogue.between(end=now)
    replay = model.predict(past if minutes else streams, catalogue).set_index("time").loc[now]
    live = model.predict(past[now - model.needed_data :], known, since="latest").iloc[-1]
    assert (live["time"], live["status"], live["probability"]) == (now, "ok", replay["probability"])
    if not model.uses_history:  # the hybrid remembers these rows
        start = now - model.needed_data + model.fitted.predictor.parameters.checks.lookback  # what the forest reads
        for missing, status in ((HOUR, "degraded"), (HOUR + model.scales.horizon, "short_history")):
            assert model.predict(past[start + missing :], since="latest")["status"].item() == status


def test_templates_survive_storage(site, model, tmp_path):
    streams, catalogue = site
    model.save(tmp_path)
    loaded, later = Forecaster.load(tmp_path), streams[catalogue.onsets[-1] - 48 * HOUR : catalogue.onsets[-1]]
    assert loaded.expert.voters[0].derived == model.expert.voters[0].derived
    pd.testing.assert_frame_equal(loaded.predict(later, catalogue), model.predict(later, catalogue), check_exact=True)
    assert loaded.explain(later, catalogue)["driver"].str.startswith("likeness of a ").any()


def test_a_fold_learns_nothing_from_its_future(site):
    streams, catalogue = site
    cut, altered = catalogue.onsets[9] + 24 * HOUR, streams.copy()
    altered.loc[cut:] *= -1
    fits = []
    for table, eruptions in ((streams, catalogue), (altered, catalogue.between(end=cut))):
        data, _ = dataset(table, eruptions, settings_of())
        fitted = data.fit(Consensus(settings_of().model), data.training_rows(cut), settings_of())
        fits.append((fitted.parameters, fitted.expert.isotonic_, fitted.expert.voter_.derived))
    assert fits[0] == fits[1]
    assert len(fits[0][-1]) == 3


def test_a_template_is_not_matched_with_its_own_eruption():
    data, rows = dataset(*simulated(planted=0), settings_of())
    chosen = choose_templates(data.history, data.history.block, rows, settings_of().model)
    assert len(chosen) == 3
    for template, values in chosen:
        plain = template.correlations(data.times, data.history.features([template.column], np.arange(len(values)))[0])
        own = data.times.get_loc(template.end)
        near = np.abs(np.arange(len(values)) - own) <= len(template.shape)
        assert plain[own] == pytest.approx(1)
        assert values[own] < 0.95
        assert np.isfinite(values[near]).all()
        assert (values[near] != plain[near]).all()
        np.testing.assert_array_equal(values[rows][~near[rows]], plain[rows][~near[rows]])


def test_held_out_rows_neither_give_nor_choose_the_templates_that_vote_on_them(site):
    settings = settings_of()
    data, rows = dataset(*site, settings)
    train, held = splits(data, rows)[1]
    values = data.history.block.values.copy()
    values[:, held] = values[:, held[::-1]]
    blocks = data.history.block, replace(data.history.block, values=values)
    one, two = (choose_templates(data.history, block, train, settings.model) for block in blocks)
    assert len(one) == 3
    for (template, inputs), (same, same_inputs) in zip(one, two, strict=True):
        assert template == same
        np.testing.assert_array_equal(inputs[train], same_inputs[train])


def test_out_of_fold_votes_cannot_read_the_templates_of_the_whole_fit(site):
    settings = settings_of()
    data, rows = dataset(*site, settings)
    inner = splits(data, rows)
    parts = [rows, *(train for train, _ in inner)]
    ranked, columns, hidden, templates = add_templates(
        data.history, ranked_features(data.history), parts, settings.model
    )
    whole = [columns.index(template.name) for template in templates]

    def votes(hidden):
        return fit_forest(ranked, columns, data.labels, rows, inner, settings.model, 0, None, hidden)[1]

    honest = votes(hidden)
    ranked.values[whole] = ranked.ranks[whole] = data.labels
    np.testing.assert_array_equal(votes(hidden), honest)
    assert auc(data.labels[rows], votes(None)[rows]) > auc(data.labels[rows], honest[rows])


def test_templates_add_skill_where_the_precursor_is_a_shape(site):
    without, using = (backtest(*site, settings_of(n_templates=n), name="holdout") for n in (0, 3))
    assert auc(*using.forecast[["label", "score"]].to_numpy().T) > auc(
        *without.forecast[["label", "score"]].to_numpy().T
    )
    assert "__template_" in feature_importance(using).features["column"][0]
    served = using.forecaster_of(using.folds[0]).predict(site[0])
    np.testing.assert_array_equal(
        served.set_index("time").loc[using.forecast["time"], "probability"], using.forecast["probability"]
    )


def test_too_few_eruptions_give_no_templates(site):
    streams, catalogue = site
    end = catalogue.onsets[2] + 24 * HOUR
    fitted = Forecaster(settings=settings_of(), n_jobs=1).fit(streams[:end], catalogue)
    assert fitted.expert.voters[0].derived == ()


def test_lengths_too_short_for_the_step_are_refused(site):
    with pytest.raises(UserError, match=r"model\.template_lengths"):
        Forecaster(settings=settings_of(template_lengths=["3h"]), n_jobs=1).fit(*site)
