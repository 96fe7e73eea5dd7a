import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.schema import compose_config
from eruptcast.tracking.descriptions import with_table
from eruptcast.tracking.features import FEATURES, log_features, training_features
from eruptcast.tracking.naming import run_name
from eruptcast.tracking.runs import start_run
from eruptcast.tracking.store import open_store


@pytest.fixture
def store(geyser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_store() as opened:
        yield opened


@pytest.mark.parametrize(
    ("overrides", "name"),
    [
        ([], "hybrid"),
        (["scales.window=24h", "n_jobs=1"], "hybrid, window=24h"),
        (["model=consensus", "model.n_classifiers=7", "seed=3"], "consensus, n_classifiers=7, seed=3"),
        (["validation=holdout", "validation.test_start=2018-07-06"], "hybrid, holdout, test_start=2018-07-06"),
        (["site.columns=[rsam,mf]"], "hybrid, columns=[rsam,mf]"),
    ],
)
def test_a_run_is_named_by_what_was_overridden(overrides, name):
    assert run_name(compose_config(["site.streams=a.csv", "site.eruptions=b.csv", *overrides])) == name


def test_long_settings_that_differ_at_their_ends_give_different_names():
    settings = "features.calculators={{median:null,variance:null,autocorrelation:[{{lag:{}}}]}}"
    one, other = (run_name(compose_config([settings.format(lag)])) for lag in (1, 2))
    assert one != other and len(one) < 80


def test_a_series_keeps_its_steps_and_params_hold_no_secret(store):
    with start_run(store, "site", "curve", {"storage": "postgresql://me:hunter2@db"}) as run:
        run.series("skill", [0.1, np.nan, 0.3], [10, 20, 40])
        run.params({"model": {"params": {"token": "hunter2", "depth": 3}}})
    assert [(x.step, x.value) for x in store.client.get_metric_history(run.run_id, "skill")] == [(10, 0.1), (40, 0.3)]
    data = store.client.get_run(run.run_id).data
    assert data.params["model.params.depth"] == "3" and "hunter2" not in f"{data.params}{data.tags}"


def test_a_matrix_is_stored_exactly_and_again_only_if_it_differs_or_is_gone(store):
    times = pd.date_range("2020", periods=50, freq="h", tz="UTC")
    values = np.random.default_rng(0).normal(size=(2, 50)).astype(np.float32)
    values[0, :3] = np.nan, np.inf, 1e-42

    def logged(matrix):
        with start_run(store, "site", "train", {}) as run:
            log_features(run, times, ["a.b", "c"], matrix)
        np.testing.assert_array_equal(training_features(run).T, matrix)
        return run

    first, second, other = logged(values), logged(values), logged(values + 1)
    assert [run.holds(FEATURES) for run in (first, second, other)] == [True, False, True]
    assert list(training_features(second, ["c", "absent"])) == ["c"]
    store.client.delete_run(first.run_id)
    assert training_features(second) is not None and logged(values).holds(FEATURES)
    (first.folder / FEATURES).unlink()
    assert training_features(second) is None


@given(st.lists(st.text(max_size=1000), min_size=1, max_size=12))
def test_a_table_replaces_its_earlier_self_and_fits_whatever_its_cells_hold(reasons):
    def described(text, rows):
        return with_table(text, "History", ["Version", "Reason"], list(enumerate(rows)))

    text = described(described("Ours.", ["an earlier table"]), reasons)
    assert text == described("Ours.", reasons) and len(text) <= 5000
    own, _, table = text.split("\n\n")
    cells = [row.split(" | ") for row in table.split("\n")[2:]]
    assert own == "Ours." and all(len(row) == 2 and row[0].startswith(f"| {n}") for n, row in enumerate(cells))
