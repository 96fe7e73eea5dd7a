"""A model that learnt at other volcanoes, as users and deployments hold it."""

import json
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from eruptcast.config.base import Moment, Settings, format_duration
from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.catalogue import Catalogue, utc_index
from eruptcast.data.grid import format_time
from eruptcast.data.io.tables import as_streams
from eruptcast.errors import UserError
from eruptcast.forecasting.dataset import feature_columns
from eruptcast.forecasting.drivers import drivers
from eruptcast.forecasting.inputs import Inputs, data_end
from eruptcast.forecasting.kinds import Outlook
from eruptcast.forecasting.predictor import Parameters, Predictor
from eruptcast.forecasting.storage import FORMAT_VERSION, check_format, load_forest, save_forest
from eruptcast.forecasting.table import OK
from eruptcast.studies.transfer.sampled import LocalFitter
from eruptcast.studies.transfer.station import Station, fit_station
from eruptcast.studies.transfer.volcano import Volcano

NOT_CALIBRATED = "not calibrated for this site"
_WHOLE_RECORD = timedelta(days=36_500)


class Source(Settings):
    """Enough of a training record to know it again."""

    fingerprint: tuple[float, ...]
    end: Moment


class Lineage(Settings):
    settings: ForecastSettings
    methods: dict[str, str]
    """How each stream is scaled."""
    sources: dict[str, Source]
    windows: int
    pool_worth: float


@dataclass(eq=False)
class PooledForecaster:
    """Forecasts at a volcano that it has never seen, once a baseline of its data has set the scaling.

    As trained, it takes the start of whatever record it is given as the baseline. `bind` freezes one site's
    baseline, after which the last few days of data give the same forecast as the whole record.
    """

    kind: ClassVar[str] = "pooled"

    lineage: Lineage
    pooled: Predictor
    about: dict[str, Any] = field(default_factory=dict)
    station: Station | None = None
    local: Predictor | None = None
    """A model of the bound site's own eruptions, which is blended in."""
    n_jobs: int = -1

    @property
    def stream_names(self) -> list[str]:
        return list(self.lineage.methods)

    @property
    def uses_history(self) -> bool:
        return False

    @property
    def step(self) -> timedelta:
        return self.pooled.parameters.scales.step

    @property
    def needed_data(self) -> timedelta:
        """Until it is bound, the record from its start: a shorter stretch would have another baseline."""
        return self.station.host(self.pooled).needed_data if self.station else _WHOLE_RECORD

    @property
    def calibration(self) -> str:
        count = self.local.parameters.n_eruptions if self.local else 0
        return f"partly calibrated, on {count} local eruptions" if count > 1 else NOT_CALIBRATED

    def bind(
        self, streams: pd.DataFrame, eruptions: Catalogue | None = None, *, keep_junk: bool = False, **about: Any
    ) -> Self:
        """A copy for one site, scaled on the start of ``streams``. Any eruptions after that are blended in."""
        lineage, table = self.lineage, as_streams(streams)
        station = fit_station(table, lineage.settings, lineage.methods, keep_junk=keep_junk)
        if table.index[-1] + station.preparation.native < station.ready:
            raise UserError(
                f"The record ends at {format_time(table.index[-1])}, inside its baseline of "
                f"{format_duration(lineage.settings.features.baseline)}. Try again with data up to "
                f"{format_time(pd.Timestamp(station.ready))}, or train the pool with a shorter features.baseline."
            )
        local = None
        if eruptions:
            volcano = Volcano.at(station, "", table, eruptions)
            columns = feature_columns(station.preparation, lineage.settings)
            local = LocalFitter(volcano, columns, lineage.settings, lineage.windows).fit(volcano.rows)
        return replace(self, about=self.about | about, station=station, local=local)

    @property
    def outlook(self) -> Outlook:
        fitted = self.pooled.parameters
        return Outlook(fitted.scales.horizon, fitted.base_rate, fitted.alert_threshold)

    def history_start(self, eruptions: Any, since: pd.Timestamp) -> pd.Timestamp:
        return since - self.needed_data

    def predict(self, streams: pd.DataFrame, eruptions: Any = None, *, since: Any = None) -> pd.DataFrame:
        """The forecast table, as `Forecaster.predict` gives it. ``eruptions`` is not read: `bind` learns from them."""
        station, inputs, first = self._inputs(streams, since)
        table = station.host(self.pooled).forecast(inputs)
        seen = [source.end for source in self.lineage.sources.values() if source.fingerprint == station.fingerprint]
        if self.local:
            own = station.host(self.local).forecast(inputs)
            table = blend(table, own, self.pooled, self.local, self.lineage.pool_worth)
            seen.append(self.local.parameters.trained_until)
        table = table.assign(in_sample=inputs.times < max(seen) if seen else False, calibration=self.calibration)
        return station.without_baseline(table).iloc[first:].reset_index(drop=True)

    def explain(self, streams: pd.DataFrame, eruptions: Any = None) -> pd.DataFrame:
        """What drives the pooled forest's vote at the end of the data."""
        return drivers(self.pooled, self._inputs(streams, "latest")[1])

    def _inputs(self, streams: pd.DataFrame, since: Any) -> tuple[Station, Inputs, int]:
        table = as_streams(streams)
        station = self.station or fit_station(table, self.lineage.settings, self.lineage.methods)
        clean = station.preparation.clean(table)
        if not len(clean):
            raise UserError("The data is shorter than one of the model's intervals.")
        if since is not None:
            latest = isinstance(since, str) and since == "latest"
            since = data_end(clean, station.preparation) if latest else utc_index([since])[0]
        columns = sorted({column for part in (self.pooled, self.local) if part for column in part.columns})
        inputs = station.inputs(clean, columns, since and since - self.pooled.lead_in, n_jobs=self.n_jobs)
        return station, inputs, 0 if since is None else int(inputs.times.searchsorted(since))

    def save(self, folder: str | Path) -> None:
        """Write JSON and plain arrays."""
        manifest = {"format_version": FORMAT_VERSION, "kind": self.kind, "about": self.about}
        parts: dict[str, Settings | None] = {"lineage": self.lineage, "station": self.station}
        for name, predictor in (("pooled", self.pooled), ("local", self.local)):
            if predictor and predictor.forest:
                parts[name] = predictor.parameters
                Path(folder, name).mkdir(parents=True, exist_ok=True)
                save_forest(predictor.forest, Path(folder, name))
        manifest |= {name: part.model_dump(mode="json") for name, part in parts.items() if part}
        Path(folder, "model.json").write_text(json.dumps(manifest, indent=1))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        manifest = json.loads(Path(folder, "model.json").read_text())
        check_format(manifest["format_version"])
        found = {
            name: Predictor(Parameters(**manifest[name]), load_forest(Path(folder, name)))
            for name in manifest.keys() & {"pooled", "local"}
        }
        station = Station(**manifest["station"]) if "station" in manifest else None
        return cls(Lineage(**manifest["lineage"]), found["pooled"], manifest["about"], station, found.get("local"))


def local_weight(local: Predictor, pool_worth: float) -> float:
    return local.parameters.n_eruptions / (local.parameters.n_eruptions + pool_worth)


def blend(
    table: pd.DataFrame, own: pd.DataFrame, pooled: Predictor, local: Predictor, pool_worth: float
) -> pd.DataFrame:
    """The weighted mean of the pooled forecast and the local one, for the same times."""
    weight = local_weight(local, pool_worth)
    mixed = {name: (1 - weight) * table[name] + weight * own[name].to_numpy() for name in ("probability", "score")}
    threshold = (1 - weight) * pooled.parameters.alert_threshold + weight * local.parameters.alert_threshold
    return table.assign(**mixed, alert=(table["status"] == OK) & (mixed["probability"] > threshold))
