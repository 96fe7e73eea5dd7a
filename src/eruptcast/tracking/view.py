"""The view of the runs table that `ui` links to. MLflow's own has no metric among its columns."""

import json

VIEW_KEY = "skill"
TRAINING_PAGES = "workflowType=machine_learning"
"""Without this in a link, the UI's menus are those for language models."""
_NAME = "attributes.`Run Name`"
_METRICS = [f"metrics.`{name}`" for name in ("brier_skill", "auc", "p_value", "n_test_eruptions")]
_STATE = {
    "selectedColumns": _METRICS,
    "columnOrder": [_NAME, *_METRICS],
    "columnWidths": {_NAME: 380, **dict.fromkeys(_METRICS, 125)},
}
RUNS_VIEW = {f"mlflow.sharedViewState.{VIEW_KEY}": json.dumps(_STATE)}
"""The experiment's tag that holds the view."""
