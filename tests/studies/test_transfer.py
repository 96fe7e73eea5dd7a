from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from eruptcast import UserError, load_forecaster
from eruptcast.data.catalogue import Catalogue
from eruptcast.schema import compose_config
from eruptcast.studies.transfer.model import NOT_CALIBRATED
from eruptcast.studies.transfer.plan import plan_transfer
from eruptcast.studies.transfer.pooling import Pool
from eruptcast.studies.transfer.report import clear_sign, pooling_finding
from eruptcast.studies.transfer.scores import evaluate_study, pool_warnings
from eruptcast.studies.transfer.sites import load_pool
from eruptcast.studies.transfer.study import run_study
from tests.support.sites import POOL, small_site


def planned(*overrides, change=list):
    config = compose_config([*POOL, *overrides])
    return plan_transfer(change(load_pool(config)), config, config.transfer)


@cache
def study():
    return run_study(planned("transfer.sources=chosen"), n_jobs=1)


def test_altering_the_target_leaves_its_generalised_model_unchanged(tmp_path):
    def scramble(sites):
        first, rng = sites[0], np.random.default_rng(0)
        streams = first.streams * rng.lognormal(1, 0.5, first.streams.shape)
        catalogue = Catalogue.of(first.catalogue.onsets - pd.Timedelta(days=3))
        return [replace(first, streams=streams, catalogue=catalogue), *sites[1:]]

    altered = run_study(planned("transfer.sources=chosen", change=scramble), n_jobs=1)
    target, other = (volcano.name for volcano in altered.plan.volcanoes[:2])

    def stored(found, name, site):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        found.forecaster(found.withheld[name][site]).save(folder)
        return (folder / "model.json").read_text(), found.withheld[name][site].predictor.expert.voter_.forest.selected

    for name in ("pool/world", "chosen"):
        assert stored(study(), name, target) == stored(altered, name, target)
        assert stored(study(), name, other) != stored(altered, name, other)


def test_skill_rises_with_the_pool_where_precursors_are_shared_and_not_otherwise():
    def curve(*overrides):
        found = run_study(planned("transfer.simulation.n_sites=10", "transfer.studies=[curve]", *overrides), n_jobs=1)
        words = pooling_finding(found, evaluate_study(found, {}, n_bootstrap=100, n_jobs=1))
        return found.curve.groupby("n_sources")["auc"].mean(), words

    (shared, helps), (none, not_) = (
        curve("transfer.simulation.shared=1"),
        curve("transfer.simulation.precursor_strength=0"),
    )
    assert shared.iloc[-1] > max(0.7, shared.iloc[0] + 0.05) and helps.startswith("Pooling helps")
    assert (none - 0.5).abs().max() < 0.1 and not_.startswith("There is no clear evidence that pooling helps")


@pytest.mark.parametrize(
    ("gains", "sign"), [([0.1, 0.12, 0.08], 1), ([-0.1, -0.12, -0.08], -1), ([0.3, 0, 0.1], 0), ([0.1, 0.1], 0)]
)
def test_a_gain_is_clear_only_if_enough_volcanoes_agree(gains, sign):
    assert clear_sign(pd.Series(gains)) == sign


def test_a_leak_at_one_volcano_is_named_and_no_gain_from_pooling_is_claimed():
    sites = load_pool(compose_config(POOL))
    assert pool_warnings(sites, study().plan) == {}
    streams, catalogue = small_site()
    early = streams.shift(-12).iloc[:-12]  # each row is stamped two hours before it was measured
    warnings = pool_warnings([replace(sites[0], streams=early, catalogue=catalogue)], study().plan)
    assert warnings["leak"].startswith(f"At {sites[0].name}: ")
    evidence = evaluate_study(study(), warnings, n_bootstrap=100, n_jobs=1)
    assert evidence[study().main].whole.verdict.startswith("Not to be trusted")
    assert pooling_finding(study(), evidence).startswith("There is no clear evidence")


def test_a_long_record_brings_no_more_windows_than_a_short_one():
    plan = study().plan
    pool = Pool.of(plan.volcanoes, plan.settings, 12, n_jobs=1)
    lengths = [len(volcano.rows) for volcano in plan.volcanoes]
    assert max(lengths) > 2 * min(lengths)
    assert set(pool.windows.labels.reshape(len(lengths), -1).sum(axis=1)) == {12}


def test_a_pooled_model_forecasts_causally_at_a_new_site_whatever_its_gain():
    model, streams = study().forecaster(study().final), small_site()[0]
    table = model.predict(streams)
    ok = table["status"] == "ok"
    assert set(table["calibration"]) == {NOT_CALIBRATED} and ok.mean() > 0.5
    assert table.loc[ok, "time"].min() >= streams.index[0] + pd.Timedelta(days=10)
    earlier = model.predict(streams[:6000])
    pd.testing.assert_frame_equal(earlier, table[: len(earlier)], check_exact=True)
    assert (model.predict(streams * 1000)["score"] - table["score"]).abs().mean() < 0.01


def test_a_bound_model_needs_only_recent_data_and_blends_in_local_eruptions(tmp_path):
    (streams, catalogue), pooled = small_site(), study().forecaster(study().final)
    pooled.bind(streams, catalogue).save(tmp_path)
    model = load_forecaster(tmp_path)
    whole = model.predict(streams)
    recent = model.predict(streams[streams.index > streams.index[-1] - model.needed_data], since="latest")
    assert recent["probability"].item() == whole["probability"].iloc[-1]
    assert model.calibration.startswith("partly calibrated") and whole["in_sample"].any()
    assert not whole["probability"].equals(pooled.predict(streams)["probability"])
    with pytest.raises(UserError, match="baseline"):
        pooled.bind(streams[:1000])
