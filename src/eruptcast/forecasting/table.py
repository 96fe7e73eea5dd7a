"""The columns and statuses of a forecast table."""

import numpy as np
import pandas as pd

OK = "ok"
"""The model had all that it was tested with."""
DEGRADED = "degraded"
"""There is a probability, made without some input that the model would normally use."""
ERUPTING = "erupting"
UNOBSERVED = "unobserved"
"""An onset may have been missed, so the time is neither learnt from nor scored."""
WITH_PROBABILITY = (OK, DEGRADED)
NOT_SCORED = (ERUPTING, UNOBSERVED)

QUANTILES = {"onset_p05": 0.05, "onset_p25": 0.25, "onset_p50": 0.5, "onset_p75": 0.75, "onset_p95": 0.95}
"""The columns that give the time of the next onset."""

REASONS = {
    ERUPTING: "An eruption is going on.",
    UNOBSERVED: "An onset may have been missed since the last one that is listed.",
}


def withhold(table: pd.DataFrame, rows: np.ndarray, status: str, reason: str) -> pd.DataFrame:
    """The table with no forecast in some rows, given as a mask."""
    if not rows.any():
        return table
    numbers = [name for name in table.columns if name in QUANTILES or name.startswith(("probability", "score"))]
    table = table.assign(**{name: table[name].mask(rows) for name in numbers})
    table.loc[rows, ["status", "reason", "alert"]] = (status, reason, False)
    return table
