"""Turn what a user names or passes as a model into an expert."""

from typing import Any

from sklearn.base import clone

from eruptcast.config.model import ModelSettings
from eruptcast.config.targets import build_model
from eruptcast.errors import UserError
from eruptcast.forecasting.consensus.members import make_learner
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.experts.classifier import Classifier
from eruptcast.forecasting.mixture import Mixture

_WRAPPER_KEY = "max_window_features"


def build_expert(settings: ModelSettings, seed: int) -> Expert:
    """The unfitted expert that config names."""
    spec = settings.class_spec
    kept = spec.pop(_WRAPPER_KEY, None)
    expert = as_expert(build_model(settings, spec), seed)
    if kept is not None:
        expert.set_params(**{_WRAPPER_KEY: kept})
    return expert


def as_expert(model: Any, seed: int) -> Expert:
    """An unfitted copy of an expert or a scikit-learn classifier, with ``seed`` wherever it leaves one out."""
    if isinstance(model, type):
        raise UserError(f"Give an instance as the model, as in {model.__name__}(), and not the class.")
    if not isinstance(model, Expert):
        if not hasattr(model, "fit") or not (hasattr(model, "predict_proba") or hasattr(model, "decision_function")):
            raise UserError(
                f"{type(model).__name__} is not a model. Give a name such as 'hybrid', a subclass of eruptcast.Expert, "
                "or a scikit-learn classifier with predict_proba or decision_function."
            )
        model = Classifier(model)
    try:
        expert = clone(model)
    except (TypeError, RuntimeError, AttributeError) as error:
        raise UserError(
            f"{type(model).__name__} cannot be copied ({error}). Its __init__ must store each parameter, unchanged, "
            "under the parameter's own name."
        ) from error
    parameters = expert.get_params()
    seeds = [key for key in parameters if key.rpartition("__")[2] in ("seed", "random_state")]
    expert.set_params(**{key: seed for key in seeds if parameters[key] is None})
    if parameters.get("forest"):
        make_learner(parameters["forest"])  # refuses a bad classifier before the long work
    if isinstance(expert, Mixture) and expert.experts:
        expert.experts = {name: as_expert(member, seed) for name, member in expert.experts.items()}
    return expert


def grows_a_forest(expert: Expert) -> bool:
    """Whether the keys of the consensus forest, such as `model.n_classifiers`, mean anything to an expert."""
    return "forest" in expert.get_params(deep=False)
