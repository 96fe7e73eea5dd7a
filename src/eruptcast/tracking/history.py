"""The history of a model's champion, which MLflow itself does not keep. Each move is a tag on the model."""

import json
import re
import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from eruptcast.errors import UserError
from eruptcast.secrets import mask_secrets
from eruptcast.tracking.descriptions import with_table
from eruptcast.tracking.provenance import code_tags
from eruptcast.tracking.registry import CHAMPION, Version, aliases, registered_model
from eruptcast.tracking.store import Store

HEADER = ["Time", "Action", "Version", "Previous", "User", "Reason", "Failed gates"]
_MOVES_SHOWN = 50
_MOVE_KEY = re.compile(r"history\.\d{6}-[0-9a-f]{4}")


def history(store: Store, name: str) -> list[dict[str, Any]]:
    """Each move of the champion, oldest first. A move that was cut short counts only if the alias did move."""
    moves = [json.loads(value) for _, value in _move_tags(store, name)]
    following = [move["previous"] for move in moves[1:]] + [aliases(store, name).get(CHAMPION)]
    return [move for move, held in zip(moves, following, strict=False) if move.pop("done") or held == move["version"]]


def history_row(move: Mapping[str, Any]) -> list[Any]:
    """A move's cells under `HEADER`."""
    return [*(move.get(name.lower()) for name in HEADER[:-1]), ", ".join(move.get("failed_gates", ()))]


def move_champion(store: Store, version: Version, previous: int | None, action: str, **details: Any) -> None:
    """Move the alias from ``previous``, and record why. The record comes first, so that no move goes unrecorded."""
    now, client, name = datetime.now(UTC), store.client, version.name
    move = {
        "time": f"{now:%Y-%m-%dT%H:%M:%SZ}",
        "action": action,
        "version": version.number,
        "previous": previous,
        "user": code_tags().get("mlflow.user"),
        **mask_secrets(details),
    }
    with store.lock():
        if aliases(store, name).get(CHAMPION) != previous:
            raise UserError(f"The champion of {name} changed while this command ran. Run it again.")
        count = max((int(key.removeprefix("history.")[:6]) for key, _ in _move_tags(store, name)), default=0)
        key = f"history.{count + 1:06d}-{uuid.uuid4().hex[:4]}"
        client.set_registered_model_tag(name, key, json.dumps(move | {"done": False}, ensure_ascii=False))
        client.set_registered_model_alias(name, CHAMPION, str(version.number))
        client.set_registered_model_tag(name, key, json.dumps(move | {"done": True}, ensure_ascii=False))
        latest = [history_row(move) for move in reversed(history(store, name)[-_MOVES_SHOWN:])]
        description = registered_model(store, name).description or ""
        client.update_registered_model(name, with_table(description, "History of the champion", HEADER, latest))


def line_of_champions(moves: Sequence[Mapping[str, Any]]) -> list[int]:
    """Those that were not rolled back, oldest first, so that a second rollback goes further back."""
    line: list[int] = []
    for move in moves:
        if move["action"] == "rollback":
            while line and line[-1] != move["version"]:
                line.pop()
        else:
            moved_by_hand = move["previous"] is not None and line[-1:] != [move["previous"]]
            line += [move["previous"], move["version"]] if moved_by_hand else [move["version"]]
    return line


def _move_tags(store: Store, name: str) -> list[tuple[str, str]]:
    return sorted(tag for tag in registered_model(store, name).tags.items() if _MOVE_KEY.fullmatch(tag[0]))
