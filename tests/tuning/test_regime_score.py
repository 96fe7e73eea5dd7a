"""The score that `regimes.tune` maximises, on simulated regimes and on Mount St Helens."""

import numpy as np
import pytest

from eruptcast.config.compose import with_values
from eruptcast.schema import compose_config
from eruptcast.studies.regimes.job import plan_regimes
from eruptcast.tuning.regimes import open_tuning, trial_stages
from eruptcast.tuning.trials import TrialResult

KEYS = ["regimes.tune=true", "regimes.n_seeds=2", "regimes.k=6", "regimes.window=24h", "n_jobs=1"]
SIMULATED = ["site.simulation.length=240d", "site.simulation.interval=10min"]


def gain_of_the_largest_map(*keys):
    """In score. Its quantisation error is far lower, though it finds the same regimes."""
    job = plan_regimes(compose_config([*KEYS, *keys]))
    small, large = (
        next(iter(trial_stages(job.streams, with_values(job.config, {"regimes.map_size": side}))())) for side in (4, 10)
    )
    assert large["quantisation_error"] < small["quantisation_error"] - 0.05
    assert abs(large["n_regimes"] - small["n_regimes"]) <= 1
    return large["score"] - small["score"]


def test_more_neurons_earn_nothing_on_simulated_regimes():
    assert np.mean([gain_of_the_largest_map(*SIMULATED, f"seed={seed}") for seed in range(3)]) < 0.005


def test_more_neurons_earn_nothing_at_st_helens(data):
    assert gain_of_the_largest_map(f"site.streams={data}/st_helens_2004/SHW_seismic_data.csv") < 0.005


def test_trials_stored_with_the_first_releases_score_are_ranked_by_todays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = plan_regimes(compose_config([*KEYS, *SIMULATED]))
    with open_tuning(job.config, job.record, None) as search:
        for side, stability, stored in ((10, 0.8, 0.9), (4, 1.0, 0.8)):
            point = {key: values[0] for key, values in search.settings.space.items()} | {"regimes.map_size": side}
            scores = {"score": stored, "stability": stability, "coherence": 1, "topographic_error": 0}
            search.study.tell(search.study.ask(point), TrialResult("complete", [scores]))
        assert (search.front[0].params["regimes.map_size"], search.front[0].scores["score"]) == (4, pytest.approx(1))
