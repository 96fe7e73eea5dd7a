"""The models that a monitor runs. Each is copied beside the record, so forecasts go on while the store is down."""

import logging
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from eruptcast.errors import UserError
from eruptcast.forecasting.kinds import Model, load_folder
from eruptcast.tracking.loading import model_folder
from eruptcast.tracking.registry import CHALLENGER, CHAMPION, Version, aliases, find_version
from eruptcast.tracking.store import open_store

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Deployed:
    version: int
    run_id: str
    folder: Path
    model: Model


@dataclass
class Deployment:
    uri: str
    shadow: bool
    folder: Path
    roles: dict[str, Deployed] = field(default_factory=dict)

    def refresh(self, remembered: dict[str, tuple[int, str]]) -> str | None:
        """Take up what the registry names now. If that fails, keep the ``remembered`` versions, and say why."""
        try:
            self._load({role: self._copy(version) for role, version in self._registered().items()})
        except (UserError, OSError) as error:
            if not remembered:
                raise
            self._load(remembered)
            return (
                f"The registry could not be followed, so version {self.roles[CHAMPION].version} stays in use. {error}"
            )
        return None

    def as_state(self) -> dict[str, tuple[int, str]]:
        return {role: (deployed.version, deployed.run_id) for role, deployed in self.roles.items()}

    def _registered(self) -> dict[str, Version]:
        with open_store(create=False) as store:
            champion = find_version(store, self.uri)
            number = aliases(store, champion.name).get(CHALLENGER, champion.number)
            if not self.shadow or number == champion.number:
                return {CHAMPION: champion}
            return {CHAMPION: champion, CHALLENGER: find_version(store, f"models:/{champion.name}/{number}")}

    def _copy(self, version: Version) -> tuple[int, str]:
        target = self._place(version.number, version.run_id)
        if not target.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            with model_folder(version.uri) as source, tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                Path(shutil.copytree(source, Path(scratch, "model"))).rename(target)
        return version.number, version.run_id

    def _load(self, wanted: dict[str, tuple[int, str]]) -> None:
        roles, loaded = {}, {deployed.folder: deployed for deployed in self.roles.values()}
        for role, (number, run_id) in wanted.items():
            folder = self._place(number, run_id)
            roles[role] = loaded.get(folder) or Deployed(number, run_id, folder, load_folder(folder))
            if self.roles.get(role) is not roles[role]:
                log.info("Running version %d as the %s.", number, role)
        self.roles = roles

    def _place(self, number: int, run_id: str) -> Path:
        return self.folder / f"{number}-{run_id[:8]}"
