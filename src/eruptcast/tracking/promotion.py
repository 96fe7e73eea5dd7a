"""Put a version through the gates, keep their results on it, and move the champion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from eruptcast.config.promotion import PromoteSettings
from eruptcast.errors import UserError
from eruptcast.evaluation.gates import Gate, champion_gate, evidence_gates, likeness_gate
from eruptcast.tracking.checking import example_gate
from eruptcast.tracking.descriptions import with_table
from eruptcast.tracking.history import history, line_of_champions, move_champion
from eruptcast.tracking.keys import as_tags
from eruptcast.tracking.registry import CHAMPION, Version, aliases, find_version, versions
from eruptcast.tracking.runs import open_run
from eruptcast.tracking.store import Store, StoreError

GATES_TAG, _GATE_PREFIX = "gates", "gate."


@dataclass(frozen=True)
class Decision:
    """What became of a request to make ``version`` the champion."""

    version: Version
    previous: int | None
    """The champion before the request."""
    promoted: bool
    gates: Sequence[Gate] = ()

    @property
    def reasons(self) -> list[str]:
        """Each gate that failed, with its figures."""
        return [f"{gate.name}: {gate.figures}" for gate in self.gates if not gate.passed]

    def as_json(self) -> dict[str, Any]:
        """What `promote` and `rollback` return."""
        name, champion = self.version.name, self.version.number if self.promoted else self.previous
        return {
            "name": name,
            "promoted": self.promoted,
            "reasons": self.reasons,
            "champion": champion,
            "champion_uri": champion and f"models:/{name}/{champion}",
            "model_uri": self.version.uri,
            "gates": [vars(gate) for gate in self.gates],
        }


def promote(store: Store, version: Version, settings: PromoteSettings) -> Decision:
    """Make it the champion if it passes the gates, or by an override if it at least reproduces its example."""
    previous = aliases(store, version.name).get(CHAMPION)
    if previous == version.number:
        return Decision(version, previous, promoted=False)
    metrics = open_run(store, version.run_id).logged_metrics() if version.run_id else {}
    gates = evidence_gates(metrics, version.tags, settings)
    if previous is not None:
        gates += _against(store, version, find_version(store, f"models:/{version.name}/{previous}"), settings)
    gates.append(loads := example_gate(store, version))
    _store_gates(store, version, gates)
    failed = [gate.name for gate in gates if not gate.passed]
    promoted = not failed or (settings.override and loads.passed)
    if promoted:
        limits = settings.model_dump(exclude={"reason", "override"}, exclude_defaults=True)
        details = {"reason": settings.reason, "failed_gates": failed, "changed_limits": limits}
        move_champion(store, version, previous, "override" if failed else "promote", **details)
    return Decision(version, previous, promoted, gates)


def roll_back(store: Store, name: str, reason: str | None) -> Decision:
    """Restore the champion before this one, if it still reproduces its example."""
    current, existing = aliases(store, name).get(CHAMPION), {one.number: one for one in versions(store, name)}
    earlier = [number for number in line_of_champions(history(store, name)) if number in existing]
    while earlier and earlier[-1] == current:
        earlier.pop()
    if not earlier:
        raise UserError(f"{name} has no earlier champion to restore; `eruptcast models` shows its history.")
    version = existing[earlier[-1]]
    loads = example_gate(store, version)
    if loads.passed:
        move_champion(store, version, current, "rollback", reason=reason)
    return Decision(version, current, loads.passed, [loads])


def gate_tags(gates: Sequence[Gate], *, complete: bool) -> dict[str, str]:
    """A version's gates as tags. Until `promote` has run, only those on its evidence are known."""
    failed = [gate.name for gate in gates if not gate.passed]
    summary = f"FAILED: {', '.join(failed)}" if failed else "all passed" if complete else "passed so far"
    each = {_GATE_PREFIX + gate.name: f"{'pass' if gate.passed else 'FAIL'}: {gate.figures}" for gate in gates}
    return as_tags({GATES_TAG: summary} | each)


def with_gates(card: str, gates: Sequence[Gate]) -> str:
    """A version's description, ending in a table of its gates. Those that failed come first."""
    rows = [gate.row for gate in sorted(gates, key=lambda gate: gate.passed)]
    return with_table(card, "Gates", Gate.HEADER, rows)


def stored_gates(tags: Mapping[str, str]) -> list[Gate]:
    """The gates as they stood at a version's registration, or its last `promote`."""
    results = {key.removeprefix(_GATE_PREFIX): text for key, text in tags.items() if key.startswith(_GATE_PREFIX)}
    return [
        Gate(name, text.startswith("pass"), text.partition(": ")[2])
        for name, text in results.items()
        if text.startswith(("pass: ", "FAIL: "))
    ]


def _store_gates(store: Store, version: Version, gates: Sequence[Gate]) -> None:
    tags, place = gate_tags(gates, complete=True), (version.name, str(version.number))
    for key in {_GATE_PREFIX + gate.name for gate in stored_gates(version.tags)} - tags.keys():
        store.client.delete_model_version_tag(*place, key)
    for key, value in tags.items() - version.tags.items():
        store.client.set_model_version_tag(*place, key, value)
    card = store.client.get_model_version(*place).description or ""
    store.client.update_model_version(*place, with_gates(card, gates))


def _against(store: Store, version: Version, champion: Version, settings: PromoteSettings) -> list[Gate]:
    alike = likeness_gate(version.tags, champion.tags)
    if not alike.passed or version.tags.get("retrospective") != "false" or version.tags.get("kind") == "regimes":
        return [alike]
    if champion.tags.get("retrospective") != "false":
        return [alike, Gate("champion", True, "not compared: the champion has retrospective evidence only")]
    try:
        own, other = (pd.read_parquet(open_run(store, v.run_id).path("forecast.parquet")) for v in (version, champion))
    except (OSError, StoreError):
        return [alike, Gate("champion", False, "not compared: a run's forecast.parquet is gone")]
    return [alike, champion_gate(own, other, settings)]
