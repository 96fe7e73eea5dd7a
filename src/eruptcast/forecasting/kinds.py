"""What every stored model offers, whatever its kind, and how one is written and opened."""

import hashlib
import json
import pkgutil
import tempfile
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import pandas as pd

from eruptcast.config.site import SiteConditions
from eruptcast.data.catalogue import utc_index
from eruptcast.errors import UserError
from eruptcast.feature_extraction.scales import Scales
from eruptcast.files import replacing
from eruptcast.forecasting.encoding import Decoder, Encoder
from eruptcast.forecasting.user_code import bundle, carried_modules, module_of
from eruptcast.words import duration_words

FORMAT_VERSION = 2
MANIFEST = "model.json"
_CLASSES = {
    "forecaster": "eruptcast.forecasting.forecaster:Forecaster",
    "pooled": "eruptcast.studies.transfer.model:PooledForecaster",
    "regimes": "eruptcast.studies.regimes.model:RegimeModel",
}


class Outlook(NamedTuple):
    """What a model's probability means."""

    horizon: timedelta
    base_rate: float
    alert_threshold: float


class Model(ABC):
    """What the registry stores, `predict` and `monitor` run, and MLflow serves."""

    kind: ClassVar[str]
    n_jobs: int
    about: dict[str, Any]
    """`site`, `simulated`, and the `recipe` that made the streams from waveforms, if there is one."""
    carried: Mapping[str, bytes] = MappingProxyType({})
    """The source of each of the user's modules that it was stored with."""

    @property
    @abstractmethod
    def stream_names(self) -> list[str]:
        """The streams that it reads."""

    @property
    @abstractmethod
    def scales(self) -> Scales:
        """The time scales in force. Forecasts are issued every `scales.step`."""

    @property
    @abstractmethod
    def needed_data(self) -> timedelta:
        """The stretch of streams that one forecast needs, apart from earlier cycles; see `history_start`."""

    @property
    @abstractmethod
    def conditions(self) -> SiteConditions:
        """The zones and delays that it was trained with, and applies to later input."""

    @abstractmethod
    def predict(self, streams: pd.DataFrame | None, eruptions: Any = None, *, since: Any = None) -> pd.DataFrame:
        """A table with `time`, `coverage` and `status`, whose last row is issued at the end of the data."""

    @abstractmethod
    def explain(self, streams: pd.DataFrame | None, eruptions: Any = None) -> pd.DataFrame:
        """The `driver`, `effect` and `unit` behind the last row."""

    @abstractmethod
    def get_state(self) -> dict[str, Any]:
        """All that `from_state` needs."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: dict[str, Any], about: dict[str, Any]) -> Self:
        """The model whose state this is."""

    @classmethod
    @abstractmethod
    def from_format_1(cls, manifest: dict[str, Any], folder: Path) -> Self:
        """The model that release 0.1.0 stored."""

    @property
    def uses_history(self) -> bool:
        """Whether it reads the catalogue."""
        return False

    @property
    def catalogue_columns(self) -> tuple[str, ...]:
        """The optional input columns that say more of an eruption than the column `eruption` does."""
        return ()

    @property
    def outlook(self) -> Outlook | None:
        """None for a model that gives no probability."""
        return None

    @property
    def history_words(self) -> str:
        """The history that a forecast needs, in a sentence."""
        return f"A forecast needs the last {duration_words(self.needed_data)} of the streams."

    @property
    def named_modules(self) -> Sequence[str]:
        """The modules that its settings name, such as those of a user's calculators."""
        return ()

    def history_start(self, eruptions: Any, since: pd.Timestamp) -> pd.Timestamp:
        """Streams before this time change no forecast from ``since`` on."""
        return since - self.needed_data

    def watched_features(self, streams: pd.DataFrame, times: pd.DatetimeIndex) -> pd.DataFrame:
        """The features whose drift matters most, at some issue times."""
        return pd.DataFrame(index=times)

    def save(self, folder: str | Path) -> None:
        """Write JSON and plain arrays to a folder, with any modules of your own. `load_forecaster` opens it."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            encoder = Encoder(Path(scratch))
            state = encoder.encode(self.get_state())
            encoder.finish()
            requirements = bundle([*map(module_of, encoder.classes), *self.named_modules], encoder.folder, self.carried)
            parts = {path.relative_to(scratch).as_posix(): _digest(path) for path in _files(encoder.folder)}
            for name in parts:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).replace(folder / name)
        manifest = {"format_version": FORMAT_VERSION, "kind": self.kind, "about": self.about}
        manifest |= {"requirements": requirements, "parts": parts, "state_digest": _state_digest(state), "state": state}
        with replacing(folder / MANIFEST) as temporary:
            temporary.write_text(json.dumps(manifest), encoding="utf-8")

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a folder that `save` wrote."""
        if not isinstance(model := load_folder(Path(folder)), cls):
            raise UserError(f"{folder} holds a model of the kind {model.kind}. Open it with load_forecaster.")
        return model


def load_folder(folder: Path) -> Model:
    """Open a stored model of any kind and format. One with a missing or changed part is refused."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION or manifest["kind"] not in _CLASSES:
            raise UserError(
                f"The model is a {manifest['kind']} in format {manifest['format_version']}, which this eruptcast "
                f"cannot read (it reads up to format {FORMAT_VERSION}). Upgrade it."
            )
        kind: type[Model] = pkgutil.resolve_name(_CLASSES[manifest["kind"]])
        if manifest["format_version"] == 1:
            return kind.from_format_1(manifest, folder)
        for name, digest in manifest["parts"].items():
            if _digest(folder / name) != digest:
                raise ValueError(f"{name} has changed since it was stored")
        if _state_digest(manifest["state"]) != manifest["state_digest"]:
            raise ValueError(f"{MANIFEST} has changed since it was stored")
        parts = list(manifest["parts"])
        with carried_modules(folder, parts) as carried:
            model = kind.from_state(Decoder(folder, parts).decode(manifest["state"]), manifest["about"])
        model.carried = carried
        return model
    except UserError:
        raise
    except ImportError as error:
        needed = " ".join(stored_requirements(folder)) or "what it names"
        raise UserError(f"The model needs a package that is not installed ({error}). Install {needed}.") from error
    except FileNotFoundError as error:
        raise UserError(
            f"The stored model is damaged: {Path(error.filename).name} is missing. Restore it, or train again."
        ) from None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"The stored model is damaged: {error}. Restore it, or train again.") from error


def stored_requirements(folder: Path) -> list[str]:
    """The packages that a stored model needs beyond eruptcast's own, as pip takes them."""
    return list(json.loads((folder / MANIFEST).read_bytes()).get("requirements", ()))


def first_wanted(since: Any, end: pd.Timestamp) -> pd.Timestamp | None:
    """The time that a `predict`'s ``since`` names, given the end of the data."""
    if since is None or (isinstance(since, str) and since == "latest"):
        return since and end
    try:
        return utc_index([since])[0]
    except (ValueError, TypeError):
        raise UserError(f"since={since!r} is neither a time nor 'latest'.") from None


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _state_digest(state: Any) -> str:
    return hashlib.sha256(json.dumps(state).encode()).hexdigest()
