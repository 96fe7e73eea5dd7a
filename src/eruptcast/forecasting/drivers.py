"""What drove one forecast."""

import numpy as np
import pandas as pd

from eruptcast.feature_extraction.descriptions import describe
from eruptcast.forecasting.experts.stack import EXPERTS
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.predictor import Predictor

ODDS, VOTES = "log odds", "share of votes"


def drivers(predictor: Predictor, inputs: Inputs, most_features: int = 6) -> pd.DataFrame:
    """The `driver`, `effect` and `unit` behind the last forecast of ``inputs``, largest first within a unit.

    An expert's effect is what it adds to the log odds. A feature's is the share of votes that it would take
    away by returning to its usual quiet value.
    """
    fitted, found = predictor.parameters, []
    if fitted.hybrid:
        added = fitted.hybrid.contributions(predictor.expert_inputs(inputs, predictor.votes(inputs)))
        experts = [(EXPERTS[name].words, float(values[-1]), ODDS) for name, values in added.items()]
        found += sorted(experts, key=lambda row: -abs(row[1]))
    if fitted.frechet:
        odds = [p / (1 - p) for p in (predictor.forecast(inputs)["probability"].iloc[-1], fitted.base_rate)]
        found.append(("time since the last eruption", float(np.log(odds[0] / odds[1])), ODDS))
    if forest := predictor.voting_forest:
        trials = np.repeat(inputs.features(forest.columns, fitted.templates)[:, -1:], len(forest.columns) + 1, axis=1)
        np.fill_diagonal(trials, np.array([fitted.typical[column] for column in forest.columns], float))
        votes = forest.consensus(trials)
        effects = votes[-1] - votes[:-1]
        words = {template.name: template.words(fitted.scales.interval) for template in fitted.templates}
        for place in np.argsort(-np.abs(effects), kind="stable")[:most_features]:
            if effects[place]:
                column = forest.columns[place]
                found.append(
                    (words.get(column) or describe(column, fitted.scales.interval), float(effects[place]), VOTES)
                )
    return pd.DataFrame(found, columns=["driver", "effect", "unit"])
