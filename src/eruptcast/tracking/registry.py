"""Registered versions, their aliases, and the history of the champion, which MLflow itself does not keep."""

import json
import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from eruptcast.errors import UserError
from eruptcast.tracking.provenance import code_tags
from eruptcast.tracking.runs import Run, as_tags
from eruptcast.tracking.store import Store, unless_it_exists

CHAMPION, CHALLENGER = "champion", "challenger"
_HISTORY = "history."
_REGISTERED = re.compile(r"models:/(?P<name>[^/@]+)(?:@(?P<alias>[\w-]+)|/(?P<number>\d+|latest))/?")


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    run_id: str
    source: str
    tags: dict[str, str]
    created: datetime

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"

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
            description=card[:5000],
            model_id=logged_uri.removeprefix("models:/"),
        )
        client.set_registered_model_alias(name, CHALLENGER, version.version)
    return Version.of(version)


def model_names(store: Store) -> list[str]:
    return sorted(model.name for model in store.client.search_registered_models(max_results=1000))


def versions(store: Store, name: str) -> list[Version]:
    """Oldest first."""
    quoted = f'"{name}"' if "'" in name else f"'{name}'"
    found = store.client.search_model_versions(f"name = {quoted}")
    return sorted(map(Version.of, found), key=lambda version: version.number)


def aliases(store: Store, name: str) -> dict[str, int]:
    return {alias: int(number) for alias, number in _registered(store, name).aliases.items()}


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


def history(store: Store, name: str) -> list[dict[str, Any]]:
    """Each move of the champion, oldest first. A move that was cut short counts only if the alias did move."""
    model = _registered(store, name)
    moves = [json.loads(value) for key, value in sorted(model.tags.items()) if key.startswith(_HISTORY)]
    following = [move["previous"] for move in moves[1:]] + [aliases(store, name).get(CHAMPION)]
    return [move for move, held in zip(moves, following, strict=False) if move.pop("done") or held == move["version"]]


def move_champion(store: Store, version: Version, previous: int | None, action: str, **details: Any) -> None:
    """Move the alias from ``previous``, and record why. The record comes first, so that no move goes unrecorded."""
    now, client, name = datetime.now(UTC), store.client, version.name
    move = {
        "time": f"{now:%Y-%m-%dT%H:%M:%SZ}",
        "action": action,
        "version": version.number,
        "previous": previous,
        "user": code_tags().get("mlflow.user"),
        **details,
    }
    with store.lock():
        if aliases(store, name).get(CHAMPION) != previous:
            raise UserError(f"The champion of {name} changed while this command ran. Run it again.")
        count = sum(key.startswith(_HISTORY) for key in _registered(store, name).tags)
        key = f"{_HISTORY}{count + 1:06d}-{uuid.uuid4().hex[:4]}"
        client.set_registered_model_tag(name, key, json.dumps(move | {"done": False}, ensure_ascii=False))
        client.set_registered_model_alias(name, CHAMPION, str(version.number))
        client.set_registered_model_tag(name, key, json.dumps(move | {"done": True}, ensure_ascii=False))


def _registered(store: Store, name: str) -> Any:
    try:
        return store.client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        known = ", ".join(model_names(store)[:20]) or "none"
        raise UserError(f"No model is registered as {name} in {store.shown_uri}. It has: {known}.") from None
