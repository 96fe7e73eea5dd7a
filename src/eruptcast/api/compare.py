"""`eruptcast.compare`: which of two forecasts is the better."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import pandas as pd

from eruptcast.errors import UserError
from eruptcast.evaluation.contest import Contest, Entrant, hold_contest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from eruptcast.api.score import Score
    from eruptcast.evaluation.backtest import Backtest

    Tested: TypeAlias = Backtest | Score | pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Difference(Contest):
    """What `compare` finds: `lead`, `lead_low`, `lead_high`, `metrics`, `verdict` and `plot()`."""

    @property
    def lead(self) -> float:
        """The first's Brier skill less the second's."""
        return self.comparison.lead

    @property
    def lead_low(self) -> float:
        """The lower end of the lead's 95% interval."""
        return self.comparison.lead_low

    @property
    def lead_high(self) -> float:
        """The upper end of the lead's 95% interval."""
        return self.comparison.lead_high

    def plot(self) -> "Figure":
        """How the lead built up, above the two forecasts."""
        from eruptcast.reporting.contest import contest_figure

        return contest_figure(self)

    def __getitem__(self, key: str) -> Any:
        """The keys that the command's ``--json`` has too."""
        return {**self.metrics, "metrics": self.metrics, "verdict": self.verdict}[key]

    def __repr__(self) -> str:
        return f"<Difference: {self.verdict}>"


@overload
def compare(*forecasts: str, config_dir: str | Path | None = None) -> dict[str, Any]: ...
@overload
def compare(
    first: "Tested", second: "Tested", /, *, names: tuple[str, str] = ..., n_bootstrap: int = 1000, seed: int = 0
) -> Difference: ...
def compare(
    *forecasts: Any,
    names: tuple[str, str] = ("the first forecast", "the second"),
    n_bootstrap: int = 1000,
    seed: int = 0,
    config_dir: str | Path | None = None,
) -> Difference | dict[str, Any]:
    """The paired difference in Brier skill between two forecasts, on the times that they share.

    Parameters
    ----------
    *forecasts
        Two results of `backtest` or `score`, or their `forecast` tables; then no file is written. Or the command's
        ``key=value`` strings, as in ``compare("runs=[A,B]")``, which log a run.
    names
        What the verdict and the figure call the two.
    n_bootstrap, seed
        The draws of eruption cycles behind the interval.
    config_dir
        With ``key=value`` strings, a folder of your own presets.

    Returns
    -------
    Difference
        With `lead`, `lead_low`, `lead_high`, `metrics`, `verdict` and `plot()`. Strings give what ``--json`` prints.

    Raises
    ------
    UserError
        If the two share no time, or differ in horizon or catalogue.

    Examples
    --------
    >>> import eruptcast, pandas as pd
    >>> times = pd.date_range("2020-01-01", periods=2000, freq="h", tz="UTC")
    >>> onsets = times[::40] + pd.Timedelta("39.5h")
    >>> due = pd.Series(range(2000)) % 40 >= 34
    >>> sharp, vague = (pd.DataFrame({"time": times, "probability": 0.1 + rise * due}) for rise in (0.8, 0.3))
    >>> scores = [eruptcast.score(table, eruptions=onsets, horizon="6h") for table in (sharp, vague)]
    >>> difference = eruptcast.compare(*scores)
    >>> difference.lead_low > 0, difference.verdict.partition(" (")[0]
    (True, 'A is clearly better than B')
    """
    if forecasts and all(isinstance(item, str) for item in forecasts):
        from eruptcast.dispatch import run_command
        from eruptcast.schema import compose_config

        return run_command("compare", compose_config(forecasts, config_dir)).data
    if len(forecasts) == 1 and isinstance(forecasts[0], list | tuple):
        forecasts = tuple(forecasts[0])
    if len(forecasts) != 2 or len(names) != 2 or n_bootstrap < 100:
        raise UserError("compare takes two forecasts, two names for them, and an n_bootstrap of at least 100.")
    first, second = map(_entrant, names, forecasts)
    return Difference(first, second, hold_contest(first, second, n_bootstrap=n_bootstrap, seed=seed).comparison)


def _entrant(name: str, tested: Any) -> Entrant:
    if isinstance(tested, pd.DataFrame):
        return Entrant(name, tested)
    if not all(hasattr(tested, part) for part in ("forecast", "scales", "catalogue", "verdict")):
        raise UserError(
            f"compare takes results of `backtest` or `score`, or their tables, and not a {type(tested).__name__}. "
            'For logged runs, write compare("runs=[RUN_A,RUN_B]").'
        )
    horizon, onsets = tested.scales.horizon, tested.catalogue.onsets
    return Entrant(name, tested.forecast, horizon, onsets, tested.verdict, tested.retrospective)
