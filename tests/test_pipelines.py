from pathlib import Path

import pytest

from pipelines import retrain, steamboat
from tests.support.sites import QUICK, SMALL_SITE


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_steamboat_draws_figures_4_to_10(capsys):
    steamboat.main([*SMALL_SITE, *QUICK, "scales.interval=10min", "stress.draws=2", "--coarse", "30min"])
    names = " ".join(path.name for path in Path("steamboat_figures").iterdir() if path.stat().st_size > 10_000)
    assert all(f"_{number:02d}_" in names for number in range(4, 11))
    assert capsys.readouterr().out.startswith("SIMULATED DATA")


def test_retraining_promotes_a_skilful_model_and_then_keeps_it_from_a_worse_one(capsys):
    site = [*SMALL_SITE, *QUICK, "site.name=geyser", "site.simulation.length=150d", "site.simulation.interval=5min"]
    assert retrain.main(site) == 0
    assert "models:/geyser/1 is now the champion" in capsys.readouterr().out
    assert retrain.main([*site, "model=renewal"]) == 1
    assert "champion: Brier skill" in capsys.readouterr().out
    assert retrain.main(["site.streams=absent.csv"]) == 2
