"""The forecaster as users and deployments hold it: fit it, predict with it, store it."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
from sklearn.base import BaseEstimator

from eruptcast.config.cache import CacheSettings
from eruptcast.config.checking import check_config
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.model import ModelSettings
from eruptcast.config.site import SiteConditions
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.record import as_record
from eruptcast.errors import UserError
from eruptcast.feature_extraction.preprocessing import fit_preparation
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting import format_1
from eruptcast.forecasting.building import as_expert, build_expert
from eruptcast.forecasting.cycles import DURATION, Cycles
from eruptcast.forecasting.dataset import FEWEST_ERUPTIONS, Dataset, build_dataset, empty_streams
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.fitted import Fitted
from eruptcast.forecasting.folds import eruptions_in
from eruptcast.forecasting.kinds import Model, Outlook
from eruptcast.forecasting.planning import calculator_modules, forecast_settings, plan_fit
from eruptcast.forecasting.served import (
    END_COLUMN,
    ERUPTION_COLUMN,
    ONSET_COLUMN,
    PREFIX,
    flagged_catalogue,
    split_details,
)

Length = str | timedelta | None


class Forecaster(Model, BaseEstimator):
    """The chance of an eruption within a horizon, and the time of the next onset, from streams and past eruptions.

    It follows scikit-learn's conventions, so `get_params`, `set_params` and `sklearn.base.clone` work. `fit` uses
    all the data and measures no skill: for that, pass the forecaster to `eruptcast.backtest`.

    Parameters
    ----------
    model : str, Expert or scikit-learn classifier, default "hybrid"
        A name (``hybrid``, ``consensus``, ``boosting``, ``renewal``, ``amplitude``, ``climatology``), your own
        `Expert`, or any classifier or pipeline, which gets the window and cycle features.
    window, horizon, step, interval : str or timedelta, optional
        How far back and ahead a forecast looks, the time between forecasts, and that between rows, as in ``"12h"``.
        Those that are left out follow from the record.
    horizons : list of str, optional
        More horizons, each of which adds a column such as ``probability_6h``.
    site : dict, optional
        Any of ``timezone``, ``streams_timezone``, ``delay``, ``catalogue_delay``, ``longest_repose`` and
        ``keep_junk``, as under `site` in config. The model keeps them.
    settings : ForecastSettings, optional
        Every other choice. The parameters above replace its values where they are given.
    seed : int, optional
    n_jobs : int, default -1
        Cores; -1 is all. It changes no result.
    cache : CacheSettings, optional
        Where to keep computed features. By default nothing is written.

    Examples
    --------
    >>> onsets = pd.date_range("2024-01-01", periods=30, freq="95min", tz="UTC")
    >>> model = Forecaster("renewal", horizon="10min", step="5min").fit(None, onsets)
    >>> row = model.predict(None, onsets, since=onsets[-1] + pd.Timedelta("5min")).iloc[0]
    >>> row["status"], round((row["onset_p50"] - onsets[-1]) / pd.Timedelta("5min")) * 5
    ('ok', 95)
    """

    kind: ClassVar[str] = "forecaster"
    fitted_: Fitted

    def __init__(
        self,
        model: Any = None,
        *,
        window: Length = None,
        horizon: Length = None,
        step: Length = None,
        interval: Length = None,
        horizons: Sequence[str | timedelta] | None = None,
        site: Mapping[str, Any] | None = None,
        settings: ForecastSettings | None = None,
        seed: int | None = None,
        n_jobs: int = -1,
        cache: CacheSettings | None = None,
    ) -> None:
        self.model, self.site, self.settings, self.seed = model, site, settings, seed
        self.window, self.horizon, self.step, self.interval, self.horizons = window, horizon, step, interval, horizons
        self.n_jobs, self.cache = n_jobs, cache
        self.about: dict[str, Any] = {}
        self.resolved_settings()  # so that a mistake is reported where it is made

    def resolved_settings(self) -> ForecastSettings:
        """`settings`, with the other parameters in their places."""
        for name, kind in (("settings", ForecastSettings), ("site", Mapping), ("cache", CacheSettings)):
            if (value := vars(self)[name]) is not None and not isinstance(value, kind):
                raise UserError(f"{name} takes a {kind.__name__}, and not a {type(value).__name__}.")
        if not isinstance(self.n_jobs, Integral | None) or self.n_jobs == 0:
            raise UserError(f"n_jobs={self.n_jobs!r} is not a number of cores; -1 is all of them.")
        values = forecast_settings(self.settings or ForecastSettings()).model_dump()
        scales = {name: vars(self)[name] for name in ("window", "horizon", "step", "interval", "horizons")}
        values["scales"] |= {name: value for name, value in scales.items() if value is not None}
        values["site"] |= self.site or {}
        if self.seed is not None:
            values["seed"] = self.seed
        if isinstance(self.model, ModelSettings):
            values["model"] = self.model
        elif isinstance(self.model, str):
            forest = {key: value for key, value in values["model"].items() if key in ModelSettings.model_fields}
            values["model"] = forest | {"name": self.model}
        elif self.model is not None:
            as_expert(self.model, 0)
            values["model"] = {"_target_": f"{type(self.model).__module__}.{type(self.model).__qualname__}"}
        return check_config(ForecastSettings, values)

    def unfitted_expert(self) -> Expert:
        """The expert that `fit` will fit."""
        settings = self.resolved_settings()
        named = isinstance(self.model, str | ModelSettings | None)
        return build_expert(settings.model, settings.seed) if named else as_expert(self.model, settings.seed)

    def fit(self, streams: pd.DataFrame | None, eruptions: Any) -> Self:
        """Learn from a whole record.

        Parameters
        ----------
        streams : DataFrame or None
            Numeric columns, with a `DatetimeIndex` or a column of times. None learns from the catalogue alone.
        eruptions : Catalogue, DataFrame or list of times
            As `read_eruptions` gives them, or the onsets.
        """
        plan = plan_fit(self.unfitted_expert(), self.resolved_settings(), streams, eruptions)
        needs = plan.expert.needs
        preparation = fit_preparation(plan.streams, plan.settings, providers=needs.features)
        data = build_dataset(
            plan.streams,
            plan.catalogue,
            preparation,
            plan.settings,
            features=needs.features,
            n_jobs=self.n_jobs,
            cache=self.cache,
        )
        return self.fit_dataset(data, plan.settings)

    def fit_dataset(self, data: Dataset, settings: ForecastSettings) -> Self:
        """The second half of `fit`, for a record whose features are computed already, as a backtest's are."""
        expert, rows = self.unfitted_expert(), data.training_rows(data.end)
        usable = rows[data.inputs(rows).faults.allow(expert.required)]
        if (count := len(eruptions_in(data.inputs(usable), data.labels[usable]))) < FEWEST_ERUPTIONS:
            raise UserError(f"Fitting needs {FEWEST_ERUPTIONS} eruptions with data before them; this has {count}.")
        self.fitted_ = Fitted.of(
            data.history, data.fit(expert, rows, settings, self.n_jobs), forecast_settings(settings)
        )
        return self

    @classmethod
    def from_fitted(cls, fitted: Fitted, about: Mapping[str, Any] | None = None) -> Self:
        """The forecaster around a fit that was made elsewhere, such as a fold's."""
        named = "_target_" not in fitted.settings.model.parameters
        forecaster = cls()  # the constructor would copy the expert, which a later scikit-learn may be unable to do
        forecaster.model, forecaster.settings = None if named else fitted.predictor.expert, fitted.settings
        forecaster.fitted_, forecaster.about = fitted, dict(about or {})
        return forecaster

    def predict(self, streams: pd.DataFrame | None, eruptions: Any = None, *, since: Any = None) -> pd.DataFrame:
        """The forecast table. Its last row is issued at the end of the data.

        Parameters
        ----------
        streams : DataFrame or None
            None, for a model of a catalogue alone, forecasts up to now, or until the catalogue is clearly out of date.
        eruptions : Catalogue, DataFrame or list of times, optional
            By default, the rows of ``streams`` in which the column `eruption` is 1.
        since : time or "latest", optional
            The first issue time wanted, or the last row alone. It saves work, and changes no value.

        Returns
        -------
        DataFrame
            `time`, `probability`, `status`, `reason`, `alert`, the onset's quantiles `onset_p05` to `onset_p95`, and
            more. Only rows whose status is `ok` or `degraded` have a probability.
        """
        return self.fitted.forecast(*self._read(streams, eruptions), since, self.n_jobs, self.cache)

    def explain(self, streams: pd.DataFrame | None, eruptions: Any = None) -> pd.DataFrame:
        """What drives the forecast at the end of the data: `driver` in words, its `effect`, and that one's `unit`."""
        history, _ = self.fitted.history(*self._read(streams, eruptions), "latest", self.n_jobs, self.cache)
        return self.fitted.predictor.explain(history)

    def _read(self, streams: pd.DataFrame | None, eruptions: Any) -> tuple[pd.DataFrame, Cycles]:
        fitted, details = self.fitted, pd.DataFrame()
        if isinstance(streams, pd.DataFrame):
            streams, details = split_details(streams, self.catalogue_columns)
        table, catalogue, _ = as_record(streams, eruptions, self.conditions)
        listed_from = None
        if catalogue is None and table is not None and ERUPTION_COLUMN in table.columns:
            flagged = table[table[ERUPTION_COLUMN] > 0]
            flagged = flagged.set_axis(flagged.index.ceil(fitted.preparation.native)) if self.stream_names else flagged
            catalogue, listed_from = flagged_catalogue(flagged, details, self.conditions.timezone), table.index[0].value
        if catalogue is None and self.uses_history:
            raise UserError(
                f"This model uses eruption history. Give the eruptions (site.eruptions), or a column "
                f"`{ERUPTION_COLUMN}` that is 1 in each row that holds an onset and 0 elsewhere."
            )
        cycles = fitted.cycles(catalogue or Catalogue.of([]), listed_from)
        if table is None and self.stream_names:
            raise UserError(f"The model needs the streams {', '.join(self.stream_names)}, and none were given.")
        return self.timeline(cycles.catalogue) if table is None else table, cycles

    def timeline(self, catalogue: Catalogue) -> pd.DataFrame:
        """The issue times of a catalogue alone: from its first onset until now, or until it is clearly out of date."""
        scales, overdue = self.fitted.preparation.scales, self.fitted.predictor.parameters.checks.overdue_hours
        if not len(catalogue):
            raise UserError("The model needs at least one past eruption; give site.eruptions=FILE.")
        last, now = catalogue.onsets[-1], pd.Timestamp.now("UTC")
        waited = timedelta(hours=min(overdue, max(0, (now - last) / timedelta(hours=1))))
        end = min(last + waited + 2 * scales.step, now)
        return empty_streams(min(catalogue.onsets[0], end - 2 * scales.step), end, scales.interval)

    @property
    def fitted(self) -> Fitted:
        """All that `fit` learnt."""
        if not hasattr(self, "fitted_"):
            raise UserError("This forecaster is not fitted; call fit(streams, eruptions) first.")
        return self.fitted_

    @property
    def expert(self) -> Expert:
        """The fitted expert."""
        return self.fitted.predictor.expert

    @property
    def stream_names(self) -> list[str]:
        return list(self.fitted.preparation.streams)

    @property
    def uses_history(self) -> bool:
        return self.fitted.needs.onsets > 0

    @property
    def catalogue_columns(self) -> tuple[str, ...]:
        facts = (PREFIX + name for name in self.expert.facts if name != DURATION)
        return (ONSET_COLUMN, END_COLUMN, *facts)

    @property
    def scales(self) -> Scales:
        return self.fitted.preparation.scales

    @property
    def conditions(self) -> SiteConditions:
        return self.fitted.settings.site

    @property
    def needed_data(self) -> timedelta:
        return self.fitted.needed_data

    @property
    def history_words(self) -> str:
        return self.fitted.history_words

    @property
    def outlook(self) -> Outlook:
        learnt = self.fitted.predictor.parameters
        return Outlook(self.scales.horizon, learnt.base_rate, learnt.alerts.threshold)

    @property
    def named_modules(self) -> Sequence[str]:
        return calculator_modules(self.fitted.settings)

    def history_start(self, eruptions: Any, since: pd.Timestamp) -> pd.Timestamp:
        return self.fitted.history_start(as_record(None, eruptions, self.conditions)[1] or Catalogue.of([]), since)

    def watched_features(self, streams: pd.DataFrame, times: pd.DatetimeIndex) -> pd.DataFrame:
        return self.fitted.watched_features(streams, times)

    def get_state(self) -> dict[str, Any]:
        return vars(self.fitted) | {"settings": self.fitted.settings.model_dump(mode="json")}

    @classmethod
    def from_state(cls, state: dict[str, Any], about: dict[str, Any]) -> Self:
        settings = ForecastSettings(**state.pop("settings"))
        return cls.from_fitted(Fitted(settings, **state), about)

    @classmethod
    def from_format_1(cls, manifest: dict[str, Any], folder: Path) -> Self:
        stored, preparation = manifest["parameters"], format_1.read_preparation(manifest["preparation"])
        memory = None if stored["isotonic"] else format_1.read_memory(folder, stored["trained_until"])
        predictor = format_1.read_predictor(stored, folder, memory)
        return cls.from_fitted(
            Fitted(ForecastSettings(**manifest["settings"]), preparation, predictor, memory), manifest["about"]
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")
