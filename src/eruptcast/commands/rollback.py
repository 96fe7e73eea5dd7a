"""`rollback`: restore the previous champion."""

from collections.abc import Mapping, Sequence
from typing import Any

from eruptcast.commands.promote import outcome
from eruptcast.config.core import Config
from eruptcast.errors import UserError
from eruptcast.result import Result
from eruptcast.tracking.checking import example_gate
from eruptcast.tracking.naming import chosen_model
from eruptcast.tracking.registry import CHAMPION, aliases, history, move_champion, versions
from eruptcast.tracking.store import open_store


def run(config: Config) -> Result:
    with open_store(create=False) as store:
        name = chosen_model(store, config)
        current, existing = aliases(store, name).get(CHAMPION), {v.number: v for v in versions(store, name)}
        earlier = [number for number in line_of_champions(history(store, name)) if number in existing]
        while earlier and earlier[-1] == current:
            earlier.pop()
        if not earlier:
            raise UserError(f"{name} has no earlier champion to restore; `eruptcast models` shows its history.")
        version = existing[earlier[-1]]
        if not (loads := example_gate(store, version)).passed:
            reason = f"{version.uri} no longer reproduces its example: {loads.figures}"
            return Result(outcome(name, current, False, [reason]), [f"Refused. {reason}"], exit_code=1)
        move_champion(store, version, current, "rollback", reason=config.promote.reason)
    return Result(outcome(name, version.number, True, []), [f"{version.uri} is the champion again."])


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
