"""The forecaster as users and deployments hold it: fit it, predict with it, store it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings, ModelSettings, ScaleSettings
from eruptcast.data.catalogue import Catalogue, utc_index
from eruptcast.data.io.tables import as_streams
from eruptcast.errors import UserError
from eruptcast.feature_extraction.cycle import Past
from eruptcast.feature_extraction.preprocessing import Preparation, fit_preparation
from eruptcast.forecasting.dataset import Dataset, build_dataset, empty_streams, timeline
from eruptcast.forecasting.drivers import drivers
from eruptcast.forecasting.inputs import Inputs, build_inputs, observe, recall
from eruptcast.forecasting.kinds import Outlook
from eruptcast.forecasting.predictor import Parameters, Predictor
from eruptcast.forecasting.storage import FORMAT_VERSION, check_format, load_forest, save_forest
from eruptcast.forecasting.training import FEWEST_ERUPTIONS, eruptions_in, fit_predictor

ERUPTION_COLUMN = "eruption"
Eruptions = Catalogue | Iterable[Any]


@dataclass(frozen=True, eq=False)
class Fitted:
    preparation: Preparation
    predictor: Predictor
    memory: Past | None
    """The training record's levels and onsets, for a model that uses eruption history."""
    about: dict[str, Any] = field(default_factory=dict)
    """The site, whether it was simulated, and the recipe of its streams."""


class Forecaster:
    """The probability of an onset within the horizon, from streams and past eruptions.

    ``Forecaster("hybrid", window="12h", horizon="6h").fit(streams, eruptions).predict(streams, eruptions)``.
    Scales that are left out follow from the table. ``settings`` gives every other choice, and replaces the
    model, scales and seed.
    """

    kind: ClassVar[str] = "forecaster"

    def __init__(
        self,
        model: str | ModelSettings | None = None,
        *,
        settings: ForecastSettings | None = None,
        seed: int = 0,
        n_jobs: int = -1,
        cache: CacheSettings | None = None,
        **scales: str | timedelta,
    ) -> None:
        chosen = {"name": model} if isinstance(model, str) else model or {}
        given = settings or ForecastSettings(model=chosen, scales=ScaleSettings(**scales), seed=seed)
        self.settings = ForecastSettings(
            **{name: getattr(given, name) for name in ForecastSettings.model_fields if name != "site"}
        )
        self.n_jobs, self.cache = n_jobs, cache
        self._fitted: Fitted | None = None

    @property
    def fitted(self) -> Fitted:
        if self._fitted is None:
            raise UserError("This forecaster is not fitted; call fit(streams, eruptions) first.")
        return self._fitted

    @property
    def stream_names(self) -> list[str]:
        return list(self.fitted.preparation.streams)

    @property
    def uses_history(self) -> bool:
        return self.settings.model.name != "consensus"

    @property
    def about(self) -> dict[str, Any]:
        return self.fitted.about

    @property
    def step(self) -> timedelta:
        return self.fitted.preparation.scales.step

    @property
    def needed_data(self) -> timedelta:
        return self.fitted.predictor.needed_data

    @property
    def outlook(self) -> Outlook:
        fitted = self.fitted.predictor.parameters
        return Outlook(fitted.scales.horizon, fitted.base_rate, fitted.alert_threshold)

    def history_start(self, eruptions: Catalogue | None, since: pd.Timestamp) -> pd.Timestamp:
        return min(since, pd.Timestamp(self.fitted.predictor.parameters.trained_until)) - self.needed_data

    def fit(self, streams: pd.DataFrame | None, eruptions: Eruptions) -> Self:
        """Learn from a record. A renewal model takes None for the streams."""
        catalogue = eruptions if isinstance(eruptions, Catalogue) else Catalogue.of(eruptions)
        table = timeline(catalogue, self.settings) if streams is None else _split(streams)[0]
        preparation = fit_preparation(table, self.settings)
        data = build_dataset(table, catalogue, preparation, self.settings, n_jobs=self.n_jobs, cache=self.cache)
        rows = data.training_rows(data.end, need_streams=self.settings.model.name != "renewal")
        if (count := len(eruptions_in(data, rows))) < FEWEST_ERUPTIONS:
            raise UserError(f"Fitting needs {FEWEST_ERUPTIONS} eruptions with data before them; this has {count}.")
        return self.adopt(data, fit_predictor(data, rows, self.settings))

    def adopt(self, data: Dataset, predictor: Predictor, **about: Any) -> Self:
        """Become the forecaster around a predictor that was fitted on ``data``."""
        preparation, past = data.preparation, data.past
        until = pd.Timestamp(predictor.parameters.trained_until).value
        known = past.times <= until
        memory = Past(past.times[known], past.levels[known], past.onsets[past.onsets < until])
        if predictor.forest is None:
            preparation = preparation.model_copy(update={"streams": {}, "junk": None})
            memory = Past(memory.times[:0], memory.levels[:0, :0], memory.onsets)
        self._fitted = Fitted(preparation, predictor, memory if self.uses_history else None, about)
        return self

    def predict(self, streams: pd.DataFrame, eruptions: Eruptions | None = None, *, since: Any = None) -> pd.DataFrame:
        """The forecast table, whose last row is issued at the end of the data.

        The history is ``eruptions``, or else the column `eruption`. ``since`` is the first issue time wanted,
        or "latest" for the last row alone; either saves the work of the earlier rows and changes no value.
        """
        inputs, first = self._inputs(streams, eruptions, since)
        return self.fitted.predictor.forecast(inputs).iloc[first:].reset_index(drop=True)

    def explain(self, streams: pd.DataFrame, eruptions: Eruptions | None = None) -> pd.DataFrame:
        """What drives the forecast at the end of the data."""
        return drivers(self.fitted.predictor, self._inputs(streams, eruptions, "latest")[0])

    def _inputs(self, streams: pd.DataFrame, eruptions: Eruptions | None, since: Any) -> tuple[Inputs, int]:
        preparation, predictor, memory = self.fitted.preparation, self.fitted.predictor, self.fitted.memory
        table, flagged = _split(streams)
        if not preparation.streams and len(table):
            table = empty_streams(
                table.index[0] - preparation.native, table.index[-1] + preparation.native, preparation.native
            )
        clean = preparation.clean(table)
        if not len(clean):
            raise UserError("The data is shorter than one of the model's intervals.")
        if eruptions is not None:
            onsets = eruptions.onsets if isinstance(eruptions, Catalogue) else utc_index(eruptions).sort_values()
        elif flagged is not None:
            onsets = flagged.ceil(preparation.native)
        elif self.uses_history:
            raise UserError(
                f"This model uses eruption history. Give the eruptions (site.eruptions), or a column "
                f"`{ERUPTION_COLUMN}` that is 1 in each row that holds an onset and 0 elsewhere."
            )
        else:
            onsets = utc_index([])
        past = observe(clean, onsets, preparation, at_end=True)
        if memory is not None:
            until = pd.Timestamp(predictor.parameters.trained_until)
            past = recall(memory, past, clean.index[0], until, preparation.scales.horizon)
        if since is not None:
            since = utc_index([past.times[-1] if isinstance(since, str) and since == "latest" else since])[0]
        inputs = build_inputs(
            clean,
            past,
            preparation,
            predictor.columns,
            since=since and since - predictor.lead_in,
            n_jobs=self.n_jobs,
            cache=self.cache,
        )
        return inputs, 0 if since is None else int(inputs.times.searchsorted(since))

    def save(self, folder: str | Path) -> None:
        """Write JSON and plain arrays."""
        folder, fitted = Path(folder), self.fitted
        folder.mkdir(parents=True, exist_ok=True)
        parts = {
            "settings": self.settings,
            "preparation": fitted.preparation,
            "parameters": fitted.predictor.parameters,
        }
        manifest = {"format_version": FORMAT_VERSION, "kind": self.kind, "about": fitted.about}
        manifest |= {name: part.model_dump(mode="json") for name, part in parts.items()}
        (folder / "model.json").write_text(json.dumps(manifest, indent=1))
        if fitted.predictor.forest:
            save_forest(fitted.predictor.forest, folder)
        if memory := fitted.memory:
            np.savez_compressed(folder / "memory.npz", times=memory.times, levels=memory.levels, onsets=memory.onsets)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = Path(folder)
        manifest = json.loads((folder / "model.json").read_text())
        check_format(manifest["format_version"])
        forecaster, memory = cls(settings=ForecastSettings(**manifest["settings"])), None
        if forecaster.uses_history:
            with np.load(folder / "memory.npz", allow_pickle=False) as arrays:
                memory = Past(**arrays)
        predictor = Predictor(Parameters(**manifest["parameters"]), load_forest(folder))
        forecaster._fitted = Fitted(Preparation(**manifest["preparation"]), predictor, memory, manifest["about"])
        return forecaster


def _split(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DatetimeIndex | None]:
    """The streams, and the rows that the `eruption` column marks, if there is one."""
    if frame.columns.empty and isinstance(frame.index, pd.DatetimeIndex):
        return pd.DataFrame(index=utc_index(frame.index)), None
    streams = as_streams(frame)
    if ERUPTION_COLUMN not in streams.columns:
        return streams, None
    return streams.drop(columns=ERUPTION_COLUMN), streams.index[streams[ERUPTION_COLUMN].to_numpy() > 0]
