"""`eruptcast.score`: the evidence for any tool's forecast."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import pandas as pd

from eruptcast.api.commands import as_function
from eruptcast.config.checking import with_values
from eruptcast.config.core import Config
from eruptcast.data.record import Record, as_record, load_record
from eruptcast.errors import UserError
from eruptcast.evaluation.backtest import Backtest
from eruptcast.evaluation.external import ScoredForecast, score_forecast
from eruptcast.words import duration_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Score(ScoredForecast):
    """What `score` returns: `metrics`, `forecast`, `verdict` and `plot()`. Pass two to `eruptcast.compare`."""

    @property
    def metrics(self) -> dict[str, float]:
        """Every score by name."""
        return self.evidence.metrics

    @property
    def verdict(self) -> str:
        """Whether the forecast has skill, in a sentence."""
        return self.evidence.verdict

    def plot(self, name: str = "timeline") -> "Figure":
        """A matplotlib figure: the forecast through time, or another by its name, such as ``roc`` or ``fan``."""
        from eruptcast.reporting.backtest import backtest_figure

        return backtest_figure(self.forecast, self.catalogue, self.scales, self.evidence, name)

    def __getitem__(self, key: str) -> Any:
        """The keys that the command's ``--json`` has too."""
        return {"metrics": self.metrics, "verdict": self.verdict, "notes": list(self.notes)}[key]

    def __repr__(self) -> str:
        return f"<Score: {self.verdict}>"


@overload
def score(*overrides: str, config_dir: str | Path | None = None) -> dict[str, Any]: ...
@overload
def score(
    forecast: pd.DataFrame | pd.Series | Path | Backtest,
    *site: Any,
    streams: pd.DataFrame | None = None,
    eruptions: Any = None,
    horizon: str | timedelta | None = None,
    test_start: str | datetime | None = None,
    tolerance: str | timedelta | None = None,
    config_dir: str | Path | None = None,
) -> Score: ...
def score(
    forecast: Any = None,
    *site: Any,
    streams: pd.DataFrame | None = None,
    eruptions: Any = None,
    horizon: str | timedelta | None = None,
    test_start: str | datetime | None = None,
    tolerance: str | timedelta | None = None,
    config_dir: str | Path | None = None,
) -> Score | dict[str, Any]:
    """Give any tool's forecast the metrics, baselines and null test of a backtest.

    Parameters
    ----------
    forecast : DataFrame, Series, Path or Backtest
        A table of `time` and `probability` (or puia's `consensus`), at any times; no file is then written. A
        `Backtest` brings its own record and horizon. With ``key=value`` strings alone, the command runs.
    *site
        ``eruptions``, or ``streams, eruptions``, and any ``key=value`` strings, such as ``"site.end=2020-06-01"``.
    streams : DataFrame, optional
        Adds the amplitude baseline, and the check for leaks.
    eruptions : Catalogue, DataFrame or list of times
    horizon : str or timedelta
        How far ahead the probabilities look.
    test_start : str or datetime, optional
        Score only from this time on.
    tolerance : str or timedelta, optional
        Adds `onset_hit_rate`, for a table that has `onset_p50`.
    config_dir : str or Path, optional
        A folder of your own presets.

    Returns
    -------
    Score
        With `metrics`, `forecast`, `verdict` and `plot()`. Strings alone give what ``--json`` prints.

    Raises
    ------
    UserError
        If the table is not a forecast, or none of it can be scored on this record.

    Examples
    --------
    >>> times = pd.date_range("2020-01-01", periods=2000, freq="h", tz="UTC")
    >>> onsets = times[::40] + pd.Timedelta("39.5h")  # a made-up geyser
    >>> due = pd.Series(range(2000)) % 40 >= 34
    >>> result = score(pd.DataFrame({"time": times, "probability": 0.05 + 0.9 * due}), onsets, horizon="6h")
    >>> result.metrics["auc"], round(result.metrics["brier_skill"], 2)
    (1.0, 0.98)
    """
    overrides, objects = [x for x in site if isinstance(x, str)], [x for x in site if not isinstance(x, str)]
    asked = {"scales.horizon": horizon, "validation.test_start": test_start, "validation.tolerance": tolerance}
    asked = {key: value for key, value in asked.items() if value is not None}
    in_memory = bool(objects) or streams is not None or eruptions is not None
    if not in_memory and not asked and (forecast is None or isinstance(forecast, str)):
        return as_function("score")(*filter(None, [forecast]), *overrides, config_dir=config_dir)
    if len(objects) > 2 or (objects and eruptions is not None):
        raise UserError("After the forecast, give `eruptions`, or `streams, eruptions`, once.")
    eruptions, streams = objects[-1] if objects else eruptions, objects[0] if len(objects) == 2 else streams
    config = with_values(_composed(overrides, config_dir), asked)
    retrospective = isinstance(forecast, Backtest) and forecast.retrospective
    if isinstance(forecast, Backtest):
        if not (in_memory or overrides or asked):
            return Score(forecast.forecast, forecast.catalogue, forecast.scales, forecast.evidence, (), retrospective)
        if config.scales.horizon not in (None, own := forecast.scales.horizon):
            raise UserError(
                f"This backtest looks {duration_words(own)} ahead, so it can be scored on no other horizon."
            )
        if eruptions is None:
            streams, eruptions = (
                forecast.plan.streams if forecast.plan.streams.shape[1] else None,
                forecast.plan.catalogue,
            )
        site_settings = config.site.filled_from(forecast.plan.settings.site)
        config = with_values(config.model_copy(update={"site": site_settings}), {"scales.horizon": own})
        forecast, in_memory = forecast.forecast, True
    if not isinstance(forecast, pd.DataFrame | pd.Series | Path | str):
        raise UserError(f"score takes a table of time and probability, and not a {type(forecast).__name__}.")

    def read_site(config: Config) -> Record:
        if in_memory or not (overrides or config_dir):
            table, catalogue, conditions = as_record(streams, eruptions, config.site)
            return Record("the site", table, catalogue, conditions=conditions)
        return load_record(config)

    return Score(**vars(score_forecast(forecast, config, read_site, retrospective=retrospective)[0]))


def _composed(overrides: list[str], config_dir: str | Path | None) -> Config:
    """Without the default, simulated site, whose horizon is not the caller's."""
    if not overrides and config_dir is None:
        return Config()
    from eruptcast.schema import compose_config

    simulated = any(item.startswith(("site=", "site.simulation")) for item in overrides)
    return compose_config(overrides if simulated else ["site=own", *overrides], config_dir)
