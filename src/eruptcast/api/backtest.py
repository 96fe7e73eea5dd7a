"""`eruptcast.backtest`: test a forecaster in memory."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import pandas as pd

from eruptcast.config.checking import check_config
from eruptcast.config.validation import ValidationSettings
from eruptcast.errors import UserError
from eruptcast.evaluation import backtest as evaluation
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.forecasting.planning import plan_fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(evaluation.Backtest):
    """What `backtest` returns: `metrics`, `forecast`, `verdict` and `plot()`. Pass two to `eruptcast.compare`."""

    def plot(self, name: str = "timeline") -> "Figure":
        """A matplotlib figure: the forecast through time, or another by its name, such as ``roc`` or ``fan``."""
        from eruptcast.reporting.backtest import backtest_figure

        return backtest_figure(self.forecast, self.catalogue, self.scales, self.evidence, name)

    def __repr__(self) -> str:
        return f"<Backtest of {self.plan.settings.model.name}: {self.verdict}>"


def backtest(
    forecaster: Forecaster,
    streams: pd.DataFrame | None,
    eruptions: Any,
    *,
    test_start: str | datetime | None = None,
    validation: str = "walk_forward",
    tolerance: str | timedelta | None = None,
) -> Backtest:
    """Forecast the later part of a record with models that saw only what came before, and score that.

    It is the backtest of `eruptcast train`, in memory. No file is written, and the forecaster is left as it is.

    Parameters
    ----------
    forecaster : Forecaster
    streams : DataFrame or None
        Numeric columns, with a `DatetimeIndex` or a column of times. None uses the catalogue alone.
    eruptions : Catalogue, DataFrame or list of times
    test_start : str or datetime, optional
        In UTC unless it has a zone. By default the test begins after five eruptions.
    validation : {"walk_forward", "holdout", "leave_eruption_out"}
        Refit after each eruption; fit once; or learn from both sides, which is retrospective.
    tolerance : str or timedelta, optional
        Adds `onset_hit_rate`: the share of onsets within this of the median that was forecast.

    Returns
    -------
    Backtest
        With `metrics` (a dict), `forecast` (a DataFrame), `verdict` (a sentence) and `plot()`.

    Examples
    --------
    >>> import numpy as np
    >>> minutes = np.random.default_rng(0).normal(90, 8, 40).cumsum()  # a simulated geyser
    >>> onsets = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(minutes, "min")
    >>> result = backtest(Forecaster("renewal", horizon="15min", step="5min"), None, onsets)
    >>> result.metrics["brier_skill"] > 0.3
    True
    """
    if not isinstance(forecaster, Forecaster):
        raise UserError(
            f"backtest takes a Forecaster first, and was given a {type(forecaster).__name__}. Write Forecaster(model)."
        )
    method = check_config(ValidationSettings, {"name": validation, "test_start": test_start, "tolerance": tolerance})
    plan = plan_fit(
        forecaster.unfitted_expert(),
        forecaster.resolved_settings(),
        streams,
        eruptions,
        training=(method.test_start, method.first_eruptions),
    )
    done = evaluation.run_backtest(plan, method, n_jobs=forecaster.n_jobs, cache=forecaster.cache)
    result = Backtest(plan, method, done.data, done.folds)
    result.evidence  # noqa: B018 - a test period that cannot be scored is refused here
    return result
