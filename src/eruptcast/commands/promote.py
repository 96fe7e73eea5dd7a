"""`promote`: make a version the champion, if it passes the gates."""

from typing import Any

import pandas as pd

from eruptcast.config.core import Config
from eruptcast.config.promotion import PromoteSettings
from eruptcast.errors import UserError
from eruptcast.evaluation.gates import Gate, champion_gate, evidence_gates, likeness_gate
from eruptcast.result import Result, Table
from eruptcast.tracking.checking import example_gate
from eruptcast.tracking.naming import chosen_model
from eruptcast.tracking.registry import CHALLENGER, CHAMPION, Version, aliases, find_version, model_name, move_champion
from eruptcast.tracking.runs import open_run
from eruptcast.tracking.store import Store, StoreError, open_store


def run(config: Config) -> Result:
    settings = config.promote
    if settings.override and not (settings.reason or "").strip():
        raise UserError('An override is recorded with its reason. Add promote.reason="WHY".')
    with open_store(create=False) as store:
        version = find_version(store, config.model_uri or f"models:/{chosen_model(store, config)}@{CHALLENGER}")
        if config.site.name and model_name(config.site.name) != version.name:
            raise UserError(f"{version.uri} is a model of {version.name}, and cannot be {config.site.name}'s champion.")
        previous = aliases(store, version.name).get(CHAMPION)
        if previous == version.number:
            note = f"{version.uri} is already the champion."
            return Result(outcome(version.name, previous, False, [note]), [note])
        metrics = open_run(store, version.run_id).logged_metrics() if version.run_id else {}
        gates = evidence_gates(metrics, version.tags, settings)
        if previous is not None:
            gates += _against(store, version, find_version(store, f"models:/{version.name}/{previous}"), settings)
        gates.append(loads := example_gate(store, version))
        failed = [gate for gate in gates if not gate.passed]
        promoted = not failed or (settings.override and loads.passed)
        if promoted:
            action = "override" if failed else "promote"
            details = {"reason": settings.reason, "failed_gates": [gate.name for gate in failed]}
            limits = settings.model_dump(exclude={"reason", "override"}, exclude_defaults=True)
            move_champion(store, version, previous, action, **details, changed_limits=limits)

    if promoted:
        ending = f"{version.uri} is now the champion" + (", by an override that is on record." if failed else ".")
    elif loads.passed:
        ending = f'Refused. To promote {version.uri} anyway, add promote.override=true promote.reason="WHY".'
    else:
        ending = "Refused. A model that does not reproduce its example cannot be promoted, even by an override."
    rows = [[gate.name, "pass" if gate.passed else "FAIL", gate.figures] for gate in gates]
    reasons = [f"{gate.name}: {gate.figures}" for gate in failed]
    data = outcome(version.name, version.number if promoted else previous, promoted, reasons)
    return Result(
        data | {"model_uri": version.uri, "gates": [vars(gate) for gate in gates]},
        [Table(f"Gates for {version.uri}", ["Gate", "Result", "Figures"], rows), ending],
        exit_code=0 if promoted else 1,
    )


def outcome(name: str, champion: int | None, promoted: bool, reasons: list[str]) -> dict[str, Any]:
    uri = champion and f"models:/{name}/{champion}"
    return {"name": name, "promoted": promoted, "reasons": reasons, "champion": champion, "champion_uri": uri}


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
