"""Keep each version's true out-of-sample skill and its feature drift, and log them to one run for the version."""

from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.monitoring.champion import reading_start
from eruptcast.monitoring.deployed import STORE_WAIT_S, Deployed
from eruptcast.monitoring.faults import Errand, noting
from eruptcast.monitoring.feed import read_growing_feed
from eruptcast.monitoring.forecast_log import ForecastLog
from eruptcast.monitoring.issuer import delays
from eruptcast.monitoring.outcomes import drift_span, feature_drift, prospective_skill, sample_features
from eruptcast.monitoring.settings import MonitorConfig
from eruptcast.monitoring.state import State, TrackRecord
from eruptcast.tracking.features import training_features
from eruptcast.tracking.runs import open_run, start_run
from eruptcast.tracking.store import open_store

_ROWS_SCORED_PER_ROW = 500
"""The whole record is scored again once it has grown by this fraction, so that the cost of a row stays level."""
_DRIFTS_PER_SPAN = 20
_TRAINING_FEATURES = "training_features.parquet"


@dataclass(eq=False)
class Scorekeeper:
    """Keeps ``State.track_records``. It runs last in a pass, and never waits long for the store."""

    config: MonitorConfig
    log: ForecastLog
    name: str
    store: Errand = field(default_factory=Errand)

    def update(self, deployed: Deployed, state: State, now: pd.Timestamp, *, store_is_up: bool) -> None:
        """Work out whatever is due for a version that has just issued a forecast."""
        if not (outlook := deployed.model.outlook) or not state.feed:
            return
        record = state.track_records.setdefault(deployed.key, TrackRecord())
        fresh: dict[str, float] = {}
        if self.log.size() >= record.next_row and (catalogue := state.catalogue.catalogue) is not None:
            with noting(state.set_aside, "The live skill could not be worked out."):
                issued, known_until = self.log.version_table(deployed.version), now - delays(deployed.model)[1]
                for replay, rows in issued.groupby("replay"):
                    skill = prospective_skill(rows, catalogue, outlook, known_until, state.feed.stale_after)
                    fresh |= {f"{'replay' if replay else 'prospective'}/{name}": x for name, x in skill.items()}
                record.skill, record.n_rows = dict(fresh), len(issued)
                record.next_row = self.log.size() + len(issued) // _ROWS_SCORED_PER_ROW
        if deployed.model.stream_names and now >= (record.next_drift or now):
            with noting(state.set_aside, "Drift could not be measured."):
                span = drift_span(outlook)
                recent = self._features(deployed, state, now, now - span)
                if (training := self._training(deployed, state, now, list(recent), store_is_up)) is not None:
                    record.drift, record.next_drift = feature_drift(recent, training), now + span / _DRIFTS_PER_SPAN
                    fresh |= record.drift
        if fresh and store_is_up:
            simulated = state.feed.simulated
            self.store.run(partial(self._log_metrics, deployed, fresh, record.n_rows, simulated), STORE_WAIT_S)
            if problem := self.store.problem():
                state.set_aside.append(f"Skill and drift were not logged. {problem}")

    def _features(
        self, deployed: Deployed, state: State, now: pd.Timestamp, since: pd.Timestamp | None
    ) -> pd.DataFrame:
        """From ``since``, reckoned back from the end of the data if that is late, or over the whole record."""
        assert state.feed
        catalogue, span = state.catalogue.catalogue, since and now - since
        start = span and reading_start(deployed, catalogue, pd.Timestamp(state.feed.end) - span)
        streams = read_growing_feed(deployed.model, self.config, catalogue, start, now)
        return sample_features(deployed.model, streams.table, span)

    def _training(
        self, deployed: Deployed, state: State, now: pd.Timestamp, columns: list[str], store_is_up: bool
    ) -> pd.DataFrame | None:
        """The training run's features or, for a model that learnt elsewhere, this site's until it was deployed."""
        kept = deployed.folder / _TRAINING_FEATURES
        if not kept.exists():
            if not store_is_up:
                return None
            self.store.run(partial(_fetch_training_features, deployed, columns), STORE_WAIT_S)
            if problem := self.store.problem():
                raise UserError(problem)
        if not kept.exists():
            with replacing(kept) as temporary:
                self._features(deployed, state, now, None).to_parquet(temporary)
        return pd.read_parquet(kept)

    def _log_metrics(self, deployed: Deployed, metrics: dict[str, float], step: int, simulated: bool) -> None:
        named = deployed.folder.with_name(f"{deployed.key}.run")
        with open_store(create=False) as store:
            if not named.exists():
                tags = {"command": "monitor", "version": deployed.version, "simulated": simulated}
                title = f"monitor, version {deployed.version}" + " (simulated data)" * simulated
                experiment = deployed.model.about.get("site", self.name)
                with start_run(store, experiment, title, tags) as run, replacing(named) as temporary:
                    temporary.write_text(run.run_id)
            open_run(store, named.read_text()).metrics(metrics, step=step)


def _fetch_training_features(deployed: Deployed, columns: list[str]) -> None:
    with open_store(create=False) as store:
        features = training_features(open_run(store, deployed.run_id), columns)
    if features is not None:
        with replacing(deployed.folder / _TRAINING_FEATURES) as temporary:
            features.to_parquet(temporary)
