"""Registered versions and their aliases."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from eruptcast.errors import UserError
from eruptcast.tracking.keys import LONGEST_VALUE, as_tags
from eruptcast.tracking.runs import Run
from eruptcast.tracking.store import Store, unless_it_exists

CHAMPION, CHALLENGER = "champion", "challenger"
_REGISTERED = re.compile(r"models:/(?P<name>[^/@]+)(?:@(?P<alias>[\w-]+)|/(?P<number>\d+|latest))/?")


@dataclass(frozen=True)
class Version:
    """One version of a registered model, with the run that made it."""

    name: str
    number: int
    run_id: str
    source: str
    tags: dict[str, str]
    created: datetime

    @property
    def uri(self) -> str:
        """The logged model's own URI stands in for a version that was not registered, whose number is 0."""
        return f"models:/{self.name}/{self.number}" if self.number else self.source

    @classmethod
    def of(cls, found: ModelVersion) -> "Version":
        created = datetime.fromtimestamp(found.creation_timestamp // 1000, UTC)
        return cls(found.name, int(found.version), found.run_id or "", found.source or "", found.tags, created)


def model_name(site: str) -> str:
    """A site's name, less the characters that would end it in a `models:/` URI."""
    return re.sub(r"[/\\:@?#%\x00-\x1f]", "_", site).strip()[:200]


def register(run: Run, logged_uri: str, site: str, card: str, tags: Mapping[str, Any]) -> Version:
    """Make a logged model the site's newest version, and its challenger."""
    client, name = run.store.client, model_name(site)
    with run.store.lock():
        with unless_it_exists():
            client.create_registered_model(name)
        version = client.create_model_version(
            name,
            artifact_location(run.store, logged_uri),
            run.run_id,
            as_tags({**run.inherited, **tags}),
            description=card[:LONGEST_VALUE],
            model_id=logged_uri.removeprefix("models:/"),
        )
        client.set_registered_model_alias(name, CHALLENGER, version.version)
    return Version.of(version)


def model_names(store: Store) -> list[str]:
    """The names of the registered models."""
    return sorted(model.name for model in store.client.search_registered_models(max_results=1000))


def versions(store: Store, name: str) -> list[Version]:
    """Oldest first."""
    pattern = re.sub(r"[^\w -]", "_", name)  # MLflow's filters cannot escape a quote, so a wildcard stands for it
    found = store.client.search_model_versions(f"name LIKE '{pattern}'")
    return sorted((Version.of(one) for one in found if one.name == name), key=lambda version: version.number)


def aliases(store: Store, name: str) -> dict[str, int]:
    """The number of the version that each alias names."""
    return {alias: int(number) for alias, number in registered_model(store, name).aliases.items()}


def find_version(store: Store, uri: str) -> Version:
    """The registered version that a URI names now."""
    match = _REGISTERED.fullmatch(uri)
    if not match:
        raise UserError(f"{uri} names no registered version. Write it as models:/NAME/3 or models:/NAME@challenger.")
    name, known = match["name"], aliases(store, match["name"])
    if match["alias"] and match["alias"] not in known:
        remedy = f"`eruptcast promote 'model_uri=models:/{name}@{CHALLENGER}'` makes one"
        raise UserError(f"{name} has no {match['alias']}; {remedy if match['alias'] == CHAMPION else 'see `models`'}.")
    number = known[match["alias"]] if match["alias"] else match["number"]
    if number == "latest" and (every := versions(store, name)):
        return every[-1]
    try:
        return Version.of(store.client.get_model_version(name, str(number)))
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        raise UserError(f"{name} has no version {number}; `eruptcast models` lists those it has.") from None


def artifact_location(store: Store, uri: str) -> str:
    """Where a model's files are, found through this store and not through MLflow's global one."""
    if _REGISTERED.fullmatch(uri):
        uri = find_version(store, uri).source
    elif match := re.fullmatch(r"runs:/(\w+)/model/?", uri):
        outputs = store.client.get_run(match[1]).outputs
        if not outputs or not outputs.model_outputs:
            raise UserError(f"The run {match[1]} holds no model.")
        uri = f"models:/{outputs.model_outputs[-1].model_id}"
    if not uri.startswith("models:/"):
        return uri
    if not uri.startswith("models:/m-"):
        raise UserError(f"{uri} names no version. Add @champion, @challenger or /NUMBER.")
    return str(store.client.get_logged_model(uri.removeprefix("models:/")).artifact_location)


def registered_model(store: Store, name: str) -> Any:
    """MLflow's record of a model, with its aliases, tags and description."""
    try:
        return store.client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        known = ", ".join(model_names(store)[:20]) or "none"
        raise UserError(f"No model is registered as {name} in {store.shown_uri}. It has: {known}.") from None
