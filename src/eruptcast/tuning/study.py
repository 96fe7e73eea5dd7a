"""The lasting record of a search: an Optuna study in SQLite or PostgreSQL, which several processes may share."""

import hashlib
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import optuna
import sqlalchemy
from filelock import FileLock
from optuna.exceptions import StorageInternalError, UpdateFinishedTrialError
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState

from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.secrets import mask_secrets
from eruptcast.tracking.provenance import has_died, this_process
from eruptcast.tuning.settings import Space
from eruptcast.tuning.space import distributions, from_labels, label
from eruptcast.tuning.trials import STATES, Goals, Point, Trial, TrialResult

HEARTBEAT_SECONDS, GRACE_SECONDS = 30, 300
"""A running trial with no heartbeat for the grace period is lost, on whatever machine."""


class SharedStudy:
    """An Optuna study, as `optuna`, with the locks that keep its processes from repeating each other's work."""

    def __init__(self, url: sqlalchemy.URL, name: str, space: Space, goals: Goals) -> None:
        self.name, self.space, self.goals, self._url = name, space, goals, url
        self.shown_url = mask_secrets(url.render_as_string())
        self._file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.rescore: Callable[[dict[str, float]], dict[str, float]] = dict
        """Applied to each trial's stored scores, for a goal whose formula has changed since a release."""
        self._last_beat = time.monotonic()
        # Optuna calls its heartbeat experimental, and warns that with `ask` the caller must record it.
        warnings.filterwarnings("ignore", "(?i).*(heartbeat|fail_stale_trials)", module="optuna|eruptcast")
        with self._lock("schema"):
            if self._file and not self._file.exists():
                with replacing(self._file) as temporary:  # a kill while it is made leaves half a schema
                    RDBStorage(f"sqlite:///{temporary}").engine.dispose()
            self.storage = RDBStorage(
                url.render_as_string(hide_password=False),  # with braces escaped, which Optuna reads as a template
                {"connect_args": {"timeout": 60}} if self._file else {"pool_pre_ping": True},
                heartbeat_interval=HEARTBEAT_SECONDS,
                grace_period=GRACE_SECONDS,
            )
            self.optuna = optuna.create_study(
                storage=self.storage, study_name=name, directions=list(goals.values()), load_if_exists=True
            )
        self._id = self.storage.get_study_id_from_name(name)

    def alone(self, purpose: str) -> AbstractContextManager[None]:
        """Keep the study's other processes out of blocks of the same purpose. A killed process lets go."""
        return self._lock(f"{self.name} {purpose}")

    def trials(self) -> list[Trial]:
        """Those that have begun."""
        stored = self.optuna.get_trials(deepcopy=False, states=set(STATES.values()))
        return [self._read(trial) for trial in stored if trial.params.keys() >= self.space.keys()]

    def ask(self, point: Point) -> optuna.Trial:
        """Begin a trial at this point, unless another is waiting. Call it and `fail_abandoned` under one lock."""
        known = distributions(self.space)
        if not self.optuna.get_trials(deepcopy=False, states=[TrialState.WAITING]):
            labels = {key: label(value) for key, value in point.items()}
            self.optuna.add_trial(optuna.create_trial(state=TrialState.WAITING, params=labels, distributions=known))
        trial = self.optuna.ask(known)
        self._beat(trial)
        trial.set_user_attr("owner", this_process())
        return trial

    def tell(self, trial: optuna.Trial, result: TrialResult) -> None:
        """Nothing changes if another process has given the trial up meanwhile."""
        scores = result.stages[-1] | {"seconds": result.seconds} if result.stages else {}
        with suppress(UpdateFinishedTrialError):
            for name, value in {"outcome": result.outcome, "scores": scores, "reason": result.reason}.items():
                trial.set_user_attr(name, value)
            for step, stage in enumerate(result.stages if len(self.goals) == 1 else ()):
                trial.report(stage[next(iter(self.goals))], step)
            values = [scores[goal] for goal in self.goals] if result.outcome == "complete" else None
            self.optuna.tell(trial, values, STATES[result.outcome], skip_if_finished=True)

    def heartbeat(self, trials: Iterable[optuna.Trial]) -> None:
        """Say that these trials are still running. It may be called often."""
        if time.monotonic() - self._last_beat > HEARTBEAT_SECONDS:
            self._last_beat = time.monotonic()
            for trial in trials:
                self._beat(trial)

    def fail_abandoned(self) -> None:
        """Fail the trials whose heartbeat has stopped, and at once those of a dead process on this machine."""
        optuna.storages.fail_stale_trials(self.optuna)
        for trial in self.optuna.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            notes = trial.user_attrs
            silent = "heard" in notes and time.time() - notes["heard"] > GRACE_SECONDS  # release 0.1.0's heartbeat
            if silent or "owner" not in notes or has_died(notes["owner"]):
                self.optuna.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)

    def _beat(self, trial: optuna.Trial) -> None:
        self.storage.record_heartbeat(self.storage.get_trial_id_from_study_id_trial_number(self._id, trial.number))

    def _read(self, trial: FrozenTrial) -> Trial:
        notes, params = trial.user_attrs, from_labels(self.space, trial.params)
        if trial.state == TrialState.RUNNING:
            return Trial(trial.number, params, "running")
        if "outcome" not in notes or STATES[notes["outcome"]] != trial.state:
            return Trial(trial.number, params, "lost", reason="Its process stopped.", run_id=notes.get("run_id"))
        curve = tuple(value for _, value in sorted(trial.intermediate_values.items()))
        scores = notes["scores"] and self.rescore(notes["scores"])
        return Trial(trial.number, params, notes["outcome"], scores, curve, notes["reason"], notes.get("run_id"))

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        key = int(hashlib.sha256(name.encode()).hexdigest()[:15], 16)
        if self._file:
            with FileLock(self._file.with_name(".locks") / f"{self._file.name}-{key:x}"):
                yield
            return
        engine = sqlalchemy.create_engine(self._url, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:  # closing it releases the lock
            connection.execute(sqlalchemy.text("SELECT pg_advisory_lock(:key)"), {"key": key})
            yield


@contextmanager
def open_study(address: str, name: str, space: Space, goals: Goals) -> Iterator[SharedStudy]:
    """The study of this name, made if need be. Inside the block, its failures are reported as messages."""
    url = _parse(address)
    try:
        try:
            study = SharedStudy(url, name, space, goals)
        except ImportError:
            raise UserError("A study in PostgreSQL needs its driver: pip install 'eruptcast[cluster]'") from None
        try:
            yield study
        finally:
            study.storage.remove_session()
            study.storage.engine.dispose()
    except (sqlalchemy.exc.DBAPIError, StorageInternalError) as error:
        raise _failure(url, error) from None


def _parse(address: str) -> sqlalchemy.URL:
    with suppress(sqlalchemy.exc.ArgumentError, ValueError):
        url = sqlalchemy.make_url(address)
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url.set(database=str(Path(url.database or "").expanduser().resolve()))
        # An unescaped @ in a password makes its tail part of the host, which errors would show.
        if url.get_backend_name() in ("postgresql", "postgres") and "@" not in f"{url.host}{url.database}":
            url = url if "+" in url.drivername else url.set(drivername="postgresql+psycopg")
            return url.update_query_dict({"connect_timeout": "10"} | dict(url.query))
    raise UserError(
        "sweep.storage must be postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE. "
        "Write an @ in a password as %40, or leave the password to PGPASSWORD."
    )


def _failure(url: sqlalchemy.URL, error: Exception) -> UserError:
    inner = error.__cause__ if isinstance(error, StorageInternalError) else error
    cause = str(getattr(inner, "orig", inner)).strip().partition("\n")[0][:300].rstrip(".")
    return UserError(
        f"The study's storage {mask_secrets(url.render_as_string())} failed: {cause}. Check that it is up and has "
        "room, then run the command again; finished trials are kept."
    )
