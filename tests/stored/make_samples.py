"""Store a model of each kind in the current format, with its answers, from simulated data.

Run it at a release, with the oldest dependencies (`make test-floors`), so that every allowed version can open them.
"""

import shutil
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import eruptcast
from eruptcast.forecasting.kinds import FORMAT_VERSION
from eruptcast.forecasting.served import with_catalogue
from eruptcast.schema import compose_config
from eruptcast.studies.transfer.plan import plan_transfer
from eruptcast.studies.transfer.sites import load_pool
from eruptcast.studies.transfer.study import run_study
from tests.support.sites import POOL, quick_settings, small_site

TRAINED_ROWS, LAST_ROW = 7000, 7300


def models(streams, catalogue):
    for name in ("hybrid", "consensus", "renewal", "amplitude"):
        yield name, eruptcast.Forecaster(settings=quick_settings(name, n_classifiers=3)).fit(streams, catalogue)
    yield "classifier", eruptcast.Forecaster(LogisticRegression(), settings=quick_settings()).fit(streams, catalogue)
    yield (
        "regimes",
        eruptcast.RegimeModel.fit(streams, settings=quick_settings(), window="3h", bandwidth="3h", min_length="12h"),
    )
    config = compose_config([*POOL, "model.n_classifiers=3", "transfer.studies=[]"])
    study = run_study(plan_transfer(load_pool(config), config, config.transfer), n_jobs=1)
    yield "pooled", study.forecaster(study.final).bind(streams, catalogue)


def main():
    folder = Path(__file__).parent / f"format_{FORMAT_VERSION}"
    streams, catalogue = small_site(gap_share=0)
    streams = streams.round(2)
    given = with_catalogue(streams[TRAINED_ROWS - 1500 : LAST_ROW], catalogue, np.timedelta64(10, "m"), ())
    given.to_csv(folder / "simulated_input.csv")
    for name, model in models(streams[:TRAINED_ROWS], catalogue):
        shutil.rmtree(folder / name, ignore_errors=True)
        model.about = {"site": "simulated", "simulated": True}
        model.save(folder / name)
        model.predict(given).tail(12).drop(columns="reason", errors="ignore").to_csv(
            folder / name / "expected.csv", index=False
        )


if __name__ == "__main__":
    main()
