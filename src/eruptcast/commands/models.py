"""`models`: the registered versions, their evidence, and the history of each champion."""

from typing import Any

from eruptcast.config.core import Config
from eruptcast.result import Result, Table
from eruptcast.tracking.history import HEADER, history, history_row
from eruptcast.tracking.naming import named_model
from eruptcast.tracking.promotion import GATES_TAG, stored_gates
from eruptcast.tracking.registry import CHAMPION, Version, aliases, model_names, versions
from eruptcast.tracking.runs import open_run
from eruptcast.tracking.store import Store, open_store

_EVIDENCE = {"auc": "AUC", "brier_skill": "Brier skill", "p_value": "p", "n_test_eruptions": "Eruptions"}


def run(config: Config) -> Result:
    """Describe one registered model, or all of them."""
    with open_store(create=False) as store:
        names = [name] if (name := named_model(config)) else model_names(store)
        models = [_describe(store, name) for name in names]
    shown = [table for model in models for table in _tables(model) if table.rows]
    data = {"models": models, "champion": models[0]["champion"] if len(models) == 1 else None}
    return Result(data, [*shown] or ["No model is registered yet. Run `eruptcast train`."])


def _describe(store: Store, name: str) -> dict[str, Any]:
    known = aliases(store, name)
    listed = [_version(store, version, known) for version in versions(store, name)]
    return {"name": name, "champion": known.get(CHAMPION), "versions": listed, "history": history(store, name)}


def _version(store: Store, version: Version, known: dict[str, int]) -> dict[str, Any]:
    metrics = open_run(store, version.run_id).logged_metrics(headline=True) if version.run_id else {}
    return {
        "version": version.number,
        "model_uri": version.uri,
        "aliases": [alias for alias, number in known.items() if number == version.number],
        "created": f"{version.created:%Y-%m-%dT%H:%M:%SZ}",
        "run_id": version.run_id,
        "model": version.tags.get("model") or version.tags.get("kind"),
        **{key: version.tags.get(key) for key in ("horizon", "verdict")},
        **{key: version.tags.get(key) == "true" for key in ("simulated", "retrospective")},
        "gates": [vars(gate) for gate in stored_gates(version.tags)],
        "gates_summary": version.tags.get(GATES_TAG),
        "metrics": {key: metrics[key] for key in _EVIDENCE if key in metrics},
    }


def _tables(model: dict[str, Any]) -> list[Table]:
    rows = [
        [
            *(version["version"], ", ".join(version["aliases"]), version["model"], version["horizon"]),
            *(f"{version['metrics'][key]:.3g}" if key in version["metrics"] else None for key in _EVIDENCE),
            ", ".join(flag for flag in ("simulated", "retrospective") if version[flag]),
            version["gates_summary"],
        ]
        for version in model["versions"]
    ]
    return [
        Table(model["name"], ["Version", "Alias", "Model", "Horizon", *_EVIDENCE.values(), "Caveats", "Gates"], rows),
        Table(f"Champions of {model['name']}", HEADER, [history_row(move) for move in model["history"]]),
    ]
