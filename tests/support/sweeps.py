"""A small simulated site to sweep, and what a search left in MLflow."""

from eruptcast.tracking.store import open_store

SMALL = [
    *("site.simulation.length=75d", "site.simulation.interval=10min", "site.simulation.mean_repose=3d"),
    *("site.simulation.precursor_strength=2", "site.columns=[mf]", "scales.step=2h", "scales.horizon=12h"),
    "features.calculators={autocorrelation:[{lag:3},{lag:7}],median:null,standard_deviation:null}",
    *("model.n_classifiers=5", "validation=holdout", "validation.n_bootstrap=100", "sweep.folds=3"),
]


def runs_of(experiment_id):
    with open_store() as store:
        return store.client.search_runs([experiment_id], order_by=["start_time"])


def trial_runs(result):
    nested = (run for run in runs_of(result["experiment_id"]) if "trial" in run.data.tags)
    return [run for run in nested if run.data.tags["mlflow.parentRunId"] == result["run_id"]]
