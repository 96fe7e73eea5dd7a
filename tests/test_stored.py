"""What each released format stored still opens, and gives the same answers. The samples are of simulated data."""

from pathlib import Path

import pandas as pd
import pytest
import sklearn.base

from eruptcast import load_forecaster
from eruptcast.errors import UserError
from eruptcast.forecasting import kinds

STORED = Path(__file__).parent / "stored"


def named(pattern):
    return pytest.mark.parametrize("path", sorted(STORED.glob(pattern)), ids=lambda path: str(path.relative_to(STORED)))


def test_every_format_has_its_samples():
    assert all((STORED / f"format_{number}" / "hybrid").is_dir() for number in range(1, kinds.FORMAT_VERSION + 1))


def test_a_classifier_is_refused_by_an_older_scikit_learn(monkeypatch):
    monkeypatch.setattr(sklearn.base, "__version__", "1.0.2")
    with pytest.raises(UserError, match=r"and 1\.0\.2 is installed\. Install scikit-learn==1\."):
        load_forecaster(STORED / "format_2" / "classifier")


@named("*/*/model.json")
def test_a_stored_model_forecasts_as_it_did(path):
    expected = pd.read_csv(path.with_name("expected.csv"))
    expected = expected.assign(
        **{name: pd.to_datetime(expected[name]) for name in expected.filter(regex="time|onset_")}
    )
    table = load_forecaster(path.parent).predict(pd.read_csv(path.parent.with_name("simulated_input.csv")))
    assert (expected["status"] == "ok").any()
    table = table[expected.columns].tail(len(expected)).reset_index(drop=True)
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, rtol=1e-6)
