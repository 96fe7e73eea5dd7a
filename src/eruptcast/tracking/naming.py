"""What a run is called, and which registered model a command is about."""

import hashlib
import re
from typing import Any

from mlflow.utils.validation import path_not_unique

from eruptcast.config.core import Config
from eruptcast.data.record import is_simulation, site_name
from eruptcast.errors import UserError
from eruptcast.secrets import mask_secrets
from eruptcast.tracking.keys import dotted
from eruptcast.tracking.registry import model_name, model_names
from eruptcast.tracking.store import Store

_NAMING_SECTIONS = ("scales", "model", "features", "alerts", "validation", "seed", "site")
_WHERE_FROM = re.compile(
    r"site\.(name|tags|streams|eruptions|events|waveforms|inventory|channel|source|fdsn|geysertimes|simulation)(\..*)?"
)
_LONGEST_NAME, _LONGEST_SHOWN, _LONGEST_SITE = 200, 24, 200


def run_name(config: Config, label: str | None = None) -> str:
    """The model or ``label``, then each setting that is not at its default: ``hybrid, window=12h, horizon=6h``.

    Give it the settings as the user gave them, before any time scale is filled in. Where the record comes from is
    left out, as that names the experiment.
    """
    usual = dotted(Config().model_dump(mode="json"))
    values = mask_secrets(config.model_dump(mode="json", include=set(_NAMING_SECTIONS)))
    parts = [label or config.model.name]
    for section in _NAMING_SECTIONS:
        keys = values[section].items() if isinstance(values[section], dict) else [(None, values[section])]
        for key, value in keys:
            path = f"{section}.{key}" if key else section
            changed = any(usual.get(leaf) != x for leaf, x in dotted({path: value}).items())
            in_model_name = path == "model._target_" or (path == "model.name" and not label)
            if changed and not in_model_name and not _WHERE_FROM.fullmatch(path):
                parts.append(str(value) if key == "name" else f"{key or section}={_shown(value)}")
    return _shortened(", ".join(parts), _LONGEST_NAME)


def check_site_name(site: str) -> None:
    """Refuse a name that cannot name an experiment and a registered model."""
    name = model_name(site)
    if not name or path_not_unique(name) or len(site) > _LONGEST_SITE or not site.replace(" ", "").isprintable():
        raise UserError(
            f"site.name={site[:60]!r} cannot name a model. Give 1 to {_LONGEST_SITE} printable characters that do "
            "not start with a dot."
        )


def named_model(config: Config) -> str | None:
    """The model of `model_uri`, or else of the site that was given."""
    if config.model_uri:
        if match := re.match(r"models:/([^/@]+)", config.model_uri):
            return match[1]
        raise UserError(f"model_uri={config.model_uri} is not in the registry. Write it as models:/NAME@champion.")
    if config.site.name or not is_simulation(config.site):
        return model_name(site_name(config.site, config.seed))
    return None


def chosen_model(store: Store, config: Config) -> str:
    """As `named_model`, or the store's only model."""
    names = [name] if (name := named_model(config)) else model_names(store)
    if len(names) != 1:
        listed = f"Say which with site.name=NAME: {', '.join(names[:20])}" if names else "Run `eruptcast train` first"
        raise UserError(f"{store.shown_uri} has {len(names)} registered models. {listed}.")
    return names[0]


def _shown(value: Any) -> str:
    text = re.sub(r"[' ]|T00:00:00Z", "", str(value)) if not isinstance(value, bool) else str(value).lower()
    return _shortened(text, _LONGEST_SHOWN)


def _shortened(text: str, longest: int) -> str:
    """Texts that differ only in the part that is cut still differ, by a digest."""
    return text if len(text) <= longest else f"{text[: longest - 5]}…{hashlib.sha256(text.encode()).hexdigest()[:4]}"
