"""Which metrics of a tested forecast become columns of the runs table."""

import json
import math
import re
from collections.abc import Mapping

from eruptcast.tracking.keys import safe_key
from eruptcast.tracking.runs import ALL_METRICS, Run

_HEADLINE = re.compile(
    r"(brier_skill|auc)(_low|_high)?|p_value|n_test_eruptions|share_forecast|base_rate"
    r"|brier|log_score|average_precision|calibration_error|auc_latched|auc_latched_null"
    r"|onset_(coverage_50|coverage_90|width_90_hours|pinball_skill|hit_rate)"
    r"|alerts/(eruptions_caught|eruptions_missed|false_alerts|time_in_alert)"
    r"|baseline/(renewal|amplitude)/(brier_skill|auc)|horizon/[^/]+/brier_skill"
)


def log_metrics(run: Run, metrics: Mapping[str, float]) -> dict[str, float]:
    """Log the scores of a tested forecast: the headline ones as metrics, and all of them in `metrics.json`.

    Returns all that are finite, as `Run.logged_metrics` gives them. Scores of anything else, such as a fold or a
    trial, go to `Run.metrics` under a prefix, so that they never outrank a tested forecast.
    """
    every = {safe_key(key): float(value) for key, value in metrics.items() if math.isfinite(value)}
    run.text(ALL_METRICS, json.dumps(every, indent=1, ensure_ascii=False))
    run.metrics({key: value for key, value in every.items() if _HEADLINE.fullmatch(key)})
    return every
