"""The lasting record of a search: an Optuna study in SQLite or PostgreSQL, which several processes may share."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
from filelock import FileLock
from optuna.exceptions import StorageInternalError, UpdateFinishedTrialError
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState

from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.tuning.settings import Range, Space, hide_password
from eruptcast.tuning.space import STATES, Goals, Point, Trial, distributions, label

SILENCE_SECONDS = 300
"""A running trial whose owner has not been heard from for this long is lost, on whatever machine."""


class Ledger:
    def __init__(self, url: sqlalchemy.URL, name: str, space: Space, goals: Goals) -> None:
        self.name, self.space, self.goals, self._url = name, space, goals, url
        self.shown_url = hide_password(url.render_as_string())
        self._file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        with self._lock("schema"):
            if self._file and not self._file.exists():
                with replacing(self._file) as temporary:  # a kill while it is made leaves half a schema
                    RDBStorage(f"sqlite:///{temporary}").engine.dispose()
            options = {"connect_args": {"timeout": 60}} if self._file else {"pool_pre_ping": True}
            # Optuna would read braces in a URL as a template; a rendered one has them escaped.
            self._storage = RDBStorage(url.render_as_string(hide_password=False), options)
            self._study = optuna.create_study(
                storage=self._storage, study_name=name, directions=list(goals.values()), load_if_exists=True
            )
        self._id = self._storage.get_study_id_from_name(name)

    def close(self) -> None:
        self._storage.remove_session()
        self._storage.engine.dispose()

    @contextmanager
    def alone(self, purpose: str) -> Iterator[None]:
        """Keep the study's other processes out of blocks of the same purpose. A killed process lets go."""
        with self._lock(f"{self.name} {purpose}"):
            yield

    def recall(self, key: str) -> Any:
        return self._storage.get_study_user_attrs(self._id).get(key)

    def remember(self, key: str, value: Any) -> None:
        self._storage.set_study_user_attr(self._id, key, value)

    def trials(self) -> list[Trial]:
        return [self._read(frozen) for frozen in self._study.get_trials(deepcopy=False) if frozen.user_attrs]

    def begin(self, point: Point, owner: str) -> Trial:
        """In one transaction, so that a kill never leaves a trial with half its params."""
        template = optuna.create_trial(
            state=TrialState.RUNNING,
            params={key: label(value) for key, value in point.items()},
            distributions=distributions(self.space),
            user_attrs={"owner": owner, "heard": time.time()},
        )
        return self._read(self._storage.get_trial(self._storage.create_new_trial(self._id, template)))

    def touch(self, trial: Trial) -> None:
        """Say that the trial's owner lives, and which run is the trial's."""
        with suppress(UpdateFinishedTrialError):
            self._annotate(trial, {"heard": time.time(), "run_id": trial.run_id})

    def end(self, trial: Trial) -> None:
        """Nothing changes if another process has given the trial up meanwhile."""
        with suppress(UpdateFinishedTrialError):
            key = self._annotate(trial, {"outcome": trial.outcome, "scores": trial.scores, "reason": trial.reason})
            for stage, value in enumerate(trial.curve if len(self.goals) == 1 else ()):
                self._storage.set_trial_intermediate_value(key, stage, value)
            values = [trial.scores[goal] for goal in self.goals] if trial.outcome == "complete" else None
            self._storage.set_trial_state_values(key, STATES[trial.outcome], values)

    def abandoned(self, has_died: Callable[[str], bool]) -> list[Trial]:
        """The running trials whose owner is dead or silent."""
        return [
            self._read(frozen)
            for frozen in self._study.get_trials(deepcopy=False, states=[TrialState.RUNNING])
            if (notes := frozen.user_attrs)
            and (has_died(notes["owner"]) or time.time() - notes["heard"] > SILENCE_SECONDS)
        ]

    def _annotate(self, trial: Trial, notes: Mapping[str, Any]) -> int:
        key = self._storage.get_trial_id_from_study_id_trial_number(self._id, trial.number)
        for name, value in notes.items():
            self._storage.set_trial_user_attr(key, name, value)
        return key

    def _read(self, frozen: FrozenTrial) -> Trial:
        notes, params = frozen.user_attrs, {}
        for key, values in self.space.items():
            stored = frozen.params[key]
            params[key] = stored if isinstance(values, Range) else next(x for x in values if label(x) == stored)
        outcome: Any = notes.get("outcome", "failed") if frozen.state.is_finished() else "running"
        if STATES[outcome] != frozen.state:  # ended by hand, in a dashboard
            outcome = "failed"
        curve = tuple(value for _, value in sorted(frozen.intermediate_values.items()))
        scores, reason = notes.get("scores", {}), notes.get("reason", "")
        return Trial(frozen.number, params, outcome, scores, curve, reason, notes.get("run_id"))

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
def open_ledger(address: str, name: str, space: Space, goals: Goals) -> Iterator[Ledger]:
    """The study of this name, made if need be. Inside the block, its failures are reported as messages."""
    url = _parse(address)
    try:
        ledger = Ledger(url, name, space, goals)
    except ImportError:
        raise UserError("A study in PostgreSQL needs its driver: pip install 'eruptcast[cluster]'") from None
    except (sqlalchemy.exc.DBAPIError, StorageInternalError) as error:
        raise _failure(url, error) from None
    try:
        yield ledger
    except (sqlalchemy.exc.DBAPIError, StorageInternalError) as error:
        raise _failure(url, error) from None
    finally:
        ledger.close()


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
        f"The study's storage {hide_password(url.render_as_string())} failed: {cause}. Check that it is up and has "
        "room, then run the command again; finished trials are kept."
    )
