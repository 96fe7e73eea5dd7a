"""A model that learnt at other volcanoes, as users and deployments hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from eruptcast.config.base import Moment, Settings, format_duration
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.site import SiteConditions
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import format_time
from eruptcast.data.record import as_record
from eruptcast.errors import UserError
from eruptcast.feature_extraction.scales import Scales, resolve_scales
from eruptcast.forecasting import format_1
from eruptcast.forecasting.cycles import Cycles
from eruptcast.forecasting.fitted import Fitted
from eruptcast.forecasting.kinds import Model, Outlook
from eruptcast.forecasting.planning import calculator_modules
from eruptcast.forecasting.predictor import Predictor
from eruptcast.studies.transfer.blend import blend
from eruptcast.studies.transfer.sampled import LocalFitter
from eruptcast.studies.transfer.station import Station, fit_station
from eruptcast.studies.transfer.volcano import Volcano

NOT_CALIBRATED = "not calibrated for this site"
_WHOLE_RECORD = timedelta(days=36_500)


class TrainingRecord(Settings):
    """Enough of a training record to know it again."""

    fingerprint: tuple[float, ...]
    end: Moment


class Lineage(Settings):
    """How the pool was trained, which a new site must follow."""

    settings: ForecastSettings
    methods: dict[str, str]
    """How each stream is scaled."""
    sources: dict[str, TrainingRecord]
    windows: int
    pool_worth: float


@dataclass(eq=False)
class PooledForecaster(Model):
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
    def scales(self) -> Scales:
        return resolve_scales(self.lineage.settings.scales, None)

    @property
    def conditions(self) -> SiteConditions:
        return self.station.conditions if self.station else SiteConditions()

    @property
    def needed_data(self) -> timedelta:
        """Until it is bound, the record from its start: a shorter stretch would have another baseline."""
        return self._at(self.station).needed_data if self.station else _WHOLE_RECORD

    @property
    def history_words(self) -> str:
        unbound = "Until it is bound to a site, a forecast needs the whole record, which must begin with a baseline."
        return super().history_words if self.station else unbound

    @property
    def outlook(self) -> Outlook:
        learnt = self._predictor.parameters
        return Outlook(self.scales.horizon, learnt.base_rate, learnt.alerts.threshold)

    @property
    def named_modules(self) -> Sequence[str]:
        return calculator_modules(self.lineage.settings)

    @property
    def n_local_eruptions(self) -> int:
        """How many of the bound site's own eruptions are blended in."""
        return self.local.parameters.n_eruptions if self.local else 0

    @property
    def calibration(self) -> str:
        """How far its probabilities can be believed at the site, in words."""
        count = self.n_local_eruptions
        return f"partly calibrated, on {count} local eruptions" if count > 1 else NOT_CALIBRATED

    def bind(
        self, streams: pd.DataFrame, eruptions: Any = None, *, conditions: SiteConditions | None = None, **about: Any
    ) -> Self:
        """A copy for one site, scaled on the start of ``streams``. Any eruptions after that are blended in.

        ``conditions`` are the site's zones and delays, and ``about`` is stored with the model.
        """
        lineage = self.lineage
        table, catalogue, conditions = as_record(streams, eruptions, conditions)
        assert table is not None
        station = fit_station(table, lineage.settings.model_copy(update={"site": conditions}), lineage.methods)
        if table.index[-1] + station.preparation.native < station.ready:
            raise UserError(
                f"The record ends at {format_time(table.index[-1])}, inside its baseline of "
                f"{format_duration(lineage.settings.features.baseline)}. Try again with data up to "
                f"{format_time(pd.Timestamp(station.ready))}, or train the pool with a shorter features.baseline."
            )
        local = None
        if catalogue:
            volcano = Volcano.at(station, "", table, catalogue)
            columns = station.preparation.feature_columns(lineage.settings)
            local = LocalFitter(volcano, columns, lineage.settings, lineage.windows).fit(volcano.rows)
        return replace(self, about=self.about | about, station=station, local=local)

    def predict(self, streams: pd.DataFrame | None, eruptions: Any = None, *, since: Any = None) -> pd.DataFrame:
        """The forecast table, as `Forecaster.predict` gives it. ``eruptions`` only marks the times inside one."""
        station, table, cycles = self._read(streams, eruptions)
        table = self._at(station).forecast(table, cycles, since, self.n_jobs)
        seen = [source.end for source in self.lineage.sources.values() if source.fingerprint == station.fingerprint]
        seen += [self.local.parameters.trained_until] if self.local else []
        table = table.assign(in_sample=table["time"] < max(seen) if seen else False, calibration=self.calibration)
        return station.without_baseline(table)

    def explain(self, streams: pd.DataFrame | None, eruptions: Any = None) -> pd.DataFrame:
        """What drives the pooled forest's vote at the end of the data."""
        station, table, cycles = self._read(streams, eruptions)
        fitted = self._at(station)
        return fitted.predictor.explain(fitted.history(table, cycles, "latest", self.n_jobs, None)[0])

    def watched_features(self, streams: pd.DataFrame, times: pd.DatetimeIndex) -> pd.DataFrame:
        station, table, _ = self._read(streams, None)
        return self._at(station).watched_features(table, times)

    def get_state(self) -> dict[str, Any]:
        lineage = self.lineage.model_dump(mode="json")
        return {"lineage": lineage, "pooled": self.pooled, "station": self.station, "local": self.local}

    @classmethod
    def from_state(cls, state: dict[str, Any], about: dict[str, Any]) -> Self:
        return cls(Lineage(**state.pop("lineage")), about=about, **state)

    @classmethod
    def from_format_1(cls, manifest: dict[str, Any], folder: Path) -> Self:
        found = {
            name: format_1.read_predictor(manifest[name], folder / name)
            for name in ("pooled", "local")
            if name in manifest
        }
        station = None
        if stored := manifest.get("station"):
            preparation = format_1.read_preparation(stored["preparation"])
            station = Station(
                preparation=preparation, checks=format_1.read_checks(stored["familiar"]), ready=stored["ready"]
            )
        return cls(Lineage(**manifest["lineage"]), found["pooled"], manifest["about"], station, found.get("local"))

    @property
    def _predictor(self) -> Predictor:
        return blend(self.pooled, self.local, self.lineage.pool_worth) if self.local else self.pooled

    def _at(self, station: Station) -> Fitted:
        settings = self.lineage.settings.model_copy(update={"site": station.conditions})
        return Fitted(settings, station.preparation, station.host(self._predictor), None)

    def _read(self, streams: pd.DataFrame | None, eruptions: Any) -> tuple[Station, pd.DataFrame, Cycles]:
        table, catalogue, _ = as_record(streams, eruptions, self.conditions)
        if table is None:
            raise UserError(f"The model needs the streams {', '.join(self.stream_names)}, and none were given.")
        station = self.station or fit_station(table, self.lineage.settings, self.lineage.methods)
        return station, table, self._at(station).cycles(catalogue or Catalogue.of([]))
