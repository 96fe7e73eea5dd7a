"""Any scikit-learn classifier or pipeline as an expert."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from eruptcast.errors import UserError
from eruptcast.feature_extraction.cycle import BACKGROUND_HORIZONS
from eruptcast.feature_extraction.descriptions import describe
from eruptcast.forecasting.consensus.selection import best_features
from eruptcast.forecasting.consensus.voter import ranked_features
from eruptcast.forecasting.expert import Driver, Expert
from eruptcast.forecasting.folds import inner_splits
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.logistic import fit_logistic
from eruptcast.forecasting.needs import Needs

_CALIBRATION_RIDGE = 0.3
_MOST_DRIVERS = 6
_NUMERIC_FLOOR = 1e-4


class Classifier(Expert):
    """A scikit-learn classifier on the window features and the cycle features, calibrated out of fold.

    Its matrix has no missing value, and each column is standardised and held within its training range. The folds
    are blocks of whole eruptions, purged of overlapping windows. Calibration is a penalised logistic regression on
    the out-of-fold scores, so a classifier that has learnt nothing forecasts the base rate.

    Parameters
    ----------
    estimator : classifier or pipeline
        It needs `predict_proba` or `decision_function`.
    max_window_features : int, optional
        Keep only so many window features, chosen in each fold by a Mann-Whitney test. By default, all.
    inner_folds : int
    """

    costly = True
    model_: dict[str, Any]

    def __init__(self, estimator: Any, max_window_features: int | None = None, inner_folds: int = 4) -> None:
        self.estimator, self.max_window_features, self.inner_folds = estimator, max_window_features, inner_folds

    @property
    def title(self) -> str:
        return type(getattr(self.estimator, "_final_estimator", self.estimator)).__name__

    @property
    def needs(self) -> Needs:
        return getattr(self, "needs_", Needs(features=True))

    @property
    def required(self) -> Needs:
        return getattr(self, "needs_", Needs(levels=False))  # on a catalogue alone it reads the cycle features

    def fit(self, inputs: Inputs, labels: np.ndarray) -> Self:
        usable = inputs.faults.allow(Needs(features=True))
        self.held_out = np.full(len(labels), np.nan)
        inputs, labels = inputs[usable], labels[usable]
        scores = np.full(len(labels), np.nan)
        for train, held in inner_splits(inputs, labels, self.inner_folds):
            if len(np.unique(labels[train])) == 2:
                model = self._fit_model(inputs[train], labels[train])
                scores[held] = _scores(model, _matrix(inputs[held], model["columns"]))
        self.model_ = self._fit_model(inputs, labels)
        weights = np.full(len(labels), inputs.scales.step / inputs.scales.horizon)
        known = scores[:, None] if np.isfinite(scores).any() else np.zeros((len(labels), 1))
        self.calibration_ = fit_logistic(known, labels, weights, _CALIBRATION_RIDGE, non_negative=True)
        self.held_out[usable] = expit(self.calibration_.log_odds(known))
        streams = bool(inputs.streams)
        self.needs_ = Needs(levels=streams, features=streams, background=BACKGROUND_HORIZONS * inputs.scales.horizon)
        return self

    def forecast(self, inputs: Inputs) -> np.ndarray:
        return expit(self._log_odds(_matrix(inputs, self.model_["columns"])))

    def explain(self, inputs: Inputs, base_rate: float) -> list[Driver]:
        """What each feature adds to the log odds, against its median in training."""
        columns = self.model_["columns"]
        trials = np.repeat(_matrix(inputs, columns), len(self.model_["median"]) + 1, axis=0)
        np.fill_diagonal(trials, self.model_["median"])
        log_odds = self._log_odds(trials)
        effects, of_cycle = log_odds[-1] - log_odds[:-1], list(inputs.cycle_features)
        largest = [at for at in np.argsort(-np.abs(effects), kind="stable")[:_MOST_DRIVERS] if effects[at]]
        words = {
            at: describe(columns[at], inputs.scales.interval)
            if at < len(columns)
            else f"{of_cycle[at - len(columns)].replace('__', ' ').replace('_', ' ')} in the cycle"
            for at in largest
        }
        return [Driver(words[at], float(effects[at])) for at in largest]

    def _log_odds(self, matrix: np.ndarray) -> np.ndarray:
        return self.calibration_.log_odds(_scores(self.model_, matrix)[:, None])

    def _fit_model(self, inputs: Inputs, labels: np.ndarray) -> dict[str, Any]:
        columns = self._choose_columns(inputs, labels)
        matrix = _matrix(inputs, columns)
        matrix[:, np.isnan(matrix).all(axis=0)] = 0
        model: dict[str, Any] = {"columns": columns, "median": np.nanmedian(matrix, axis=0)}
        model |= {"low": np.nanmin(matrix, axis=0), "high": np.nanmax(matrix, axis=0)}
        model["deviation"] = np.where(model["high"] > model["low"], np.nanstd(matrix, axis=0), 1.0)
        try:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                return model | {"estimator": clone(self.estimator).fit(_standardised(model, matrix), labels)}
        except (ValueError, TypeError) as error:
            raise UserError(f"{self.title} cannot be fitted: {error}") from error

    def _choose_columns(self, inputs: Inputs, labels: np.ndarray) -> list[str]:
        if (block := inputs.history.block) is None or not len(block.columns):
            return []
        if self.max_window_features is None:
            return list(block.columns)
        before, quiet = inputs.rows[labels == 1], inputs.rows[labels == 0]
        z = ranked_features(inputs.history).separation(before, quiet)
        return list(block.columns[best_features(z, self.max_window_features)[0]])


def _matrix(inputs: Inputs, columns: list[str]) -> np.ndarray:
    """Times by features: the window features, and then the cycle's."""
    matrix = np.hstack([inputs.history.features(columns, inputs.rows).T, inputs.cycle_features.to_numpy()])
    return np.where(np.isfinite(matrix), matrix, np.nan)


def _standardised(model: dict[str, Any], matrix: np.ndarray) -> np.ndarray:
    return np.nan_to_num((matrix.clip(model["low"], model["high"]) - model["median"]) / model["deviation"])


def _scores(model: dict[str, Any], matrix: np.ndarray) -> np.ndarray:
    estimator, standard = model["estimator"], _standardised(model, matrix)
    if hasattr(estimator, "predict_proba"):
        return logit(estimator.predict_proba(standard)[:, 1].clip(_NUMERIC_FLOOR, 1 - _NUMERIC_FLOOR))
    return np.asarray(estimator.decision_function(standard), float)
