"""The view of the runs table that links open: the tested forecasts by skill, with a few columns."""

import json

VIEW_KEY = "skill"
_METRICS = ("brier_skill", "auc", "p_value", "n_test_eruptions", "onset_pinball_skill")
_STATE = {
    "orderByKey": "metrics.`brier_skill`",
    "orderByAsc": False,
    "selectedColumns": ["attributes.`Models`", *(f"metrics.`{name}`" for name in _METRICS)],
}
RUNS_VIEW = {f"mlflow.sharedViewState.{VIEW_KEY}": json.dumps(_STATE)}
"""The experiment's tag that holds the view."""
