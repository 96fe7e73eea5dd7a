"""The models that a monitor runs. Each is copied beside the record, so forecasts go on while the store is down."""

import json
import logging
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.forecasting.kinds import Model, load_folder
from eruptcast.monitoring.faults import Errand, cause_words, noting
from eruptcast.monitoring.rows import CHALLENGER, CHAMPION
from eruptcast.tracking.loading import model_folder
from eruptcast.tracking.registry import Version, aliases, find_version
from eruptcast.tracking.store import open_store

log = logging.getLogger(__name__)

STORE_WAIT_S = 10.0
"""The longest that a forecast waits for the registry. It is a tenth of this while the registry is known to fail."""


@dataclass(frozen=True, eq=False)
class Deployed:
    """A registered version, loaded from the monitor's own copy."""

    version: int
    run_id: str
    folder: Path
    model: Model

    @property
    def step(self) -> timedelta:
        """The time between its regular forecasts."""
        return self.model.scales.step

    @property
    def key(self) -> str:
        """Names the version, even across stores that number theirs alike."""
        return self.folder.name


class Deployment:
    """Follows the champion at ``uri`` and, with ``shadow``, its challenger. `roles.json` names the copies in use."""

    def __init__(self, uri: str, folder: Path, *, shadow: bool) -> None:
        self.uri, self.folder, self.shadow = uri, folder, shadow
        self.roles: dict[str, Deployed] = {}
        self.registry = Errand()
        self._refused: list[str] = []
        self._damaged: set[Path] = set()

    def refresh(self) -> list[str]:
        """Take up what the registry names now, or else keep to the copies. Returns notes on what was set aside."""
        if not self.roles:
            self._load_copies()
        patience = STORE_WAIT_S / 10 if self.registry.error else STORE_WAIT_S
        self.registry.run(self._follow_registry, patience if self.roles else None)
        problem, notes = self.registry.problem(), list(self._refused)
        self._load_copies()
        if CHAMPION not in self.roles:
            if isinstance(self.registry.error, UserError):
                raise self.registry.error
            raise UserError(f"{self.uri} cannot be loaded. {problem}")
        if problem:
            version = self.roles[CHAMPION].version
            notes.append(f"The registry could not be followed, so version {version} stays in use. {problem}")
        return notes

    def _follow_registry(self) -> None:
        """Copy the versions that the registry names, and then name them in `roles.json`."""
        refused: list[str] = []
        with open_store(create=False) as store:
            champion = find_version(store, self.uri)
            wanted = {CHAMPION: self._copy(champion)}
            self._name(self._named() | wanted)
            number = aliases(store, champion.name).get(CHALLENGER, champion.number)
            if self.shadow and number != champion.number:
                with noting(refused, f"The challenger, version {number}, is set aside."):
                    wanted[CHALLENGER] = self._copy(find_version(store, f"models:/{champion.name}/{number}"))
        self._name(wanted)
        self._refused = refused

    def _copy(self, version: Version) -> list[int | str]:
        """A copy gets its name only once it has been loaded, so a damaged one is never kept."""
        target = self._place(version.number, version.run_id)
        if not target.exists() or target in self._damaged:
            self.folder.mkdir(parents=True, exist_ok=True)
            with model_folder(version.uri) as source, tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                copy = Path(shutil.copytree(source, Path(scratch, "model")))
                try:
                    load_folder(copy)
                except Exception as error:
                    raise UserError(f"Version {version.number} is damaged: {cause_words(error)}") from error
                shutil.rmtree(target, ignore_errors=True)
                copy.rename(target)
                self._damaged.discard(target)
        return [version.number, version.run_id]

    def _load_copies(self) -> None:
        """Load what `roles.json` names. A copy that has been damaged is marked, to be fetched again."""
        loaded, roles = {deployed.folder: deployed for deployed in self.roles.values()}, {}
        for role, (number, run_id) in self._named().items():
            folder = self._place(number, run_id)
            try:
                roles[role] = loaded.get(folder) or Deployed(number, run_id, folder, load_folder(folder))
            except Exception as error:  # noqa: BLE001
                log.warning("The copy of version %d cannot be loaded. %s", number, cause_words(error))
                self._damaged.add(folder)
        if CHAMPION not in roles:
            return
        if CHALLENGER in roles and (not self.shadow or roles[CHALLENGER].key == roles[CHAMPION].key):
            del roles[CHALLENGER]
        for role, deployed in roles.items():
            if self.roles.get(role) is not deployed:
                log.info("Running version %d as the %s.", deployed.version, role)
        self.roles = roles

    def _named(self) -> dict[str, list]:
        with suppress(OSError, ValueError):
            return dict(json.loads((self.folder / "roles.json").read_text()))
        return {}

    def _name(self, roles: dict[str, list]) -> None:
        if roles != self._named():
            with replacing(self.folder / "roles.json") as temporary:
                temporary.write_text(json.dumps(roles))

    def _place(self, number: int, run_id: str) -> Path:
        return self.folder / f"{number}-{run_id[:8]}"
