"""Open the parts of a model that release 0.1.0 stored. Each gives the probabilities that it gave."""

import pkgutil
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from eruptcast.config.base import parse_duration
from eruptcast.data.catalogue import Catalogue
from eruptcast.feature_extraction.preprocessing import Preparation
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.alerting import AlertRule
from eruptcast.forecasting.calibration import Isotonic, smoothing_memory
from eruptcast.forecasting.checks import Checks
from eruptcast.forecasting.consensus.voter import Voter
from eruptcast.forecasting.encoding import load_arrays, load_forest
from eruptcast.forecasting.eruption_signature import overdue_limit
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.experts.consensus import Consensus
from eruptcast.forecasting.experts.renewal import Frechet, Renewal
from eruptcast.forecasting.experts.stack import Stack, StackWeights
from eruptcast.forecasting.memory import TrainingHistory
from eruptcast.forecasting.predictor import Predictor, memoryless
from eruptcast.forecasting.training_range import Format1Range

_REGIME_FEATURES = "eruptcast.studies.regimes.provider:RegimeFeatures"
_TEMPLATE = "eruptcast.studies.templates.template:Template"


def read_preparation(stored: dict[str, Any]) -> Preparation:
    """Its regime map becomes a feature provider."""
    values = dict(stored)
    regimes = values.pop("regimes", None)
    return Preparation(**values, providers=[pkgutil.resolve_name(_REGIME_FEATURES)(map=regimes)] if regimes else [])


def read_checks(familiar: dict[str, Any] | None, memory: TrainingHistory | None = None) -> Checks:
    """The range of the streams, and a limit from the reposes that the model remembers."""
    onsets = (memory.catalogue if memory else Catalogue.of([])).onsets
    limit = overdue_limit(((onsets[1:] - onsets[:-1]) / timedelta(hours=1)).to_numpy())
    return Checks(training_range=familiar and Format1Range(**familiar), repose_limit_hours=limit)


def read_memory(folder: Path, trained_until: str) -> TrainingHistory:
    """It holds the levels of the whole training period."""
    arrays = load_arrays(folder / "memory.npz")
    times, onsets, until = arrays["times"], arrays["onsets"], pd.Timestamp(trained_until).value
    start = [*times[:1], *onsets[:1], until][0]
    return TrainingHistory(until, Catalogue.of(onsets), times, arrays["levels"], int(start))


def read_predictor(stored: dict[str, Any], folder: Path, memory: TrainingHistory | None = None) -> Predictor:
    """Its alerts keep their threshold, unless that is no raised probability."""
    scales, base_rate = Scales(**stored["scales"]), stored["base_rate"]
    expert: Expert
    if stored["hybrid"]:
        weights, expert = StackWeights(**stored["hybrid"]), Stack()
        voter = _read_voter(stored, scales, folder)
        expert.set_state({"weights_": weights, "horizon_": scales.horizon})
        expert.voter_ = voter if "consensus" in weights.weights else None
    elif stored["isotonic"]:
        expert = Consensus()
        expert.set_state({"voter_": _read_voter(stored, scales, folder), "isotonic_": Isotonic(**stored["isotonic"])})
    else:
        expert = Renewal()
        expert.set_state({"frechet_": stored["frechet"] and Frechet(**stored["frechet"]), "base_rate_": base_rate})
    parameters = {
        "trained_until": stored["trained_until"],
        "n_eruptions": stored["n_eruptions"],
        "alerts": AlertRule.at(stored["alert_threshold"], base_rate, timedelta(0)),
        "checks": read_checks(stored["familiar"], memory),
    }
    return Predictor(expert, memoryless(parameters, base_rate, scales))


def _read_voter(stored: dict[str, Any], scales: Scales, folder: Path) -> Voter:
    forest, smoothing = load_forest(folder, members_name="members"), parse_duration(stored["smoothing"])
    templates = (pkgutil.resolve_name(_TEMPLATE)(**one) for one in stored["templates"])
    derived = tuple(template for template in templates if template.name in forest.columns)
    return Voter(forest, smoothing, smoothing_memory(smoothing, scales.step), stored["typical"], derived)
