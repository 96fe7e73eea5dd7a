"""One pass through every library that the product leans on. CI also runs it at the floors and on the newest Python."""

from pathlib import Path

import numpy as np
import pandas as pd

import eruptcast
from tests.support.sites import QUICK, SMALL_SITE

SITE = ["site.streams=demo/streams.csv", "site.eruptions=demo/eruptions.csv", "site.name=geyser", *QUICK]


def test_from_files_to_a_monitored_champion(cli):
    cli("simulate", "output=demo", *SMALL_SITE)
    result = cli("sweep", *SITE, "sweep.trials=2", "sweep.space.model.n_features=[3,6]", "validation=holdout")
    assert result["metrics"]["auc"] > 0.6
    assert cli("promote", "site.name=geyser", "promote.override=true", "promote.reason=a smoke test")["promoted"]
    cli("predict", *SITE, "model_uri=models:/geyser@champion", "output=forecast.csv")
    live = cli("monitor", *SITE, "monitor.once=true", "monitor.now=2000-05-09T12:00Z")
    replay = pd.read_csv("forecast.csv", index_col="time").loc["2000-05-09T12:00:00Z"]
    assert live["latest"]["status"] == "ok" and np.isclose(live["latest"]["probability"], replay["probability"])
    assert Path(live["status_page"]).stat().st_size > 1000


def test_a_classifier_is_stored_and_opened(cli):
    cli("simulate", "output=demo", *SMALL_SITE)
    site = eruptcast.read_streams("demo/streams.csv"), eruptcast.read_eruptions("demo/eruptions.csv")
    model = eruptcast.Forecaster("boosting", window="6h", step="6h").fit(*site)
    model.save("model")
    pd.testing.assert_frame_equal(eruptcast.load_forecaster("model").predict(*site), model.predict(*site))
