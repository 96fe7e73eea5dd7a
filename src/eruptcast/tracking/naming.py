"""Which registered model a command is about."""

import re

from eruptcast.config.core import Config
from eruptcast.data.record import is_simulation, site_name
from eruptcast.errors import UserError
from eruptcast.tracking.registry import model_name, model_names
from eruptcast.tracking.store import Store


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
