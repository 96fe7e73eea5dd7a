from dataclasses import replace
from functools import cache

import pandas as pd

import eruptcast
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.record import Record
from eruptcast.evaluation.importance import feature_importance
from eruptcast.evaluation.verdict import LEAK
from eruptcast.reporting.card import forecaster_card
from eruptcast.reporting.explanations import importance_figures
from tests.support.forecasts import reposes
from tests.support.sites import backtest, quick_settings, small_site


@cache
def renewal():
    forecaster = eruptcast.Forecaster("renewal", horizon="6h", n_jobs=1)
    return eruptcast.backtest(forecaster, None, reposes(), tolerance="5h"), forecaster.fit(None, reposes())


def test_the_card_gives_the_scales_the_history_and_the_record_of_the_quantiles():
    tested, forecaster = renewal()
    card = forecaster_card(forecaster, Record("<b>a|b</b>", None, None), tested.evidence)
    assert card.startswith("# &lt;b&gt;a\\|b&lt;/b&gt;: renewal forecaster") and len(card) < 3400
    assert "| Horizon | 6 hours |" in card and "| Between forecasts | 1 hour |" in card
    assert forecaster.history_words in card and "time since the last eruption" not in card
    assert f"| Within 5 hours of the median | {tested.metrics['onset_hit_rate']:.0%} |" in card


def test_streams_that_show_eruptions_early_head_the_verdict_and_the_card():
    streams, catalogue = small_site()
    marked = streams.copy()
    for onset in catalogue.onsets:
        marked[onset : onset + pd.Timedelta("1h")] *= 100
    forecaster = eruptcast.Forecaster("amplitude", window="12h", step="2h", horizon="18h", n_jobs=1)
    late = Catalogue.of(catalogue.onsets + pd.Timedelta("10h"))
    assert not eruptcast.backtest(forecaster, marked, catalogue).evidence.warnings
    evidence = eruptcast.backtest(forecaster, marked, late).evidence
    assert evidence.verdict.startswith(LEAK) and "skilful" not in evidence.verdict.lower()
    card = forecaster_card(forecaster.fit(marked, late), Record("site", None, None, simulated=True), evidence)
    assert card.split("\n\n")[1].startswith(f"**{LEAK}")


def test_a_forest_with_no_weight_gets_no_figures():
    tested = backtest(*small_site(), quick_settings("consensus"), name="holdout")
    importance = feature_importance(tested)
    assert len(importance_figures(importance, tested.data)) == 3
    assert importance_figures(replace(importance, weight=0.0), tested.data) == {}
