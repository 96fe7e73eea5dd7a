"""`promote`: make a version the champion, if it passes the gates."""

from eruptcast.config.core import Config
from eruptcast.errors import UserError
from eruptcast.evaluation.gates import Gate
from eruptcast.result import Result, Table
from eruptcast.tracking.naming import chosen_model
from eruptcast.tracking.promotion import promote
from eruptcast.tracking.registry import CHALLENGER, find_version, model_name
from eruptcast.tracking.store import open_store


def run(config: Config) -> Result:
    """Try the gates, and move the champion if they pass."""
    if config.promote.override and not (config.promote.reason or "").strip():
        raise UserError('An override is recorded with its reason. Add promote.reason="WHY".')
    with open_store(create=False) as store:
        version = find_version(store, config.model_uri or f"models:/{chosen_model(store, config)}@{CHALLENGER}")
        if config.site.name and model_name(config.site.name) != version.name:
            raise UserError(f"{version.uri} is a model of {version.name}, and cannot be {config.site.name}'s champion.")
        decision = promote(store, version, config.promote)

    if decision.previous == version.number:
        note = f"{version.uri} is already the champion."
        return Result(decision.as_json() | {"reasons": [note]}, [note])
    if decision.promoted:
        ending = f"{version.uri} is now the champion{', by an override that is on record' * bool(decision.reasons)}."
    elif decision.gates[-1].passed:
        ending = f'Refused. To promote {version.uri} anyway, add promote.override=true promote.reason="WHY".'
    else:
        ending = "Refused. A model that does not reproduce its example cannot be promoted, even by an override."
    table = Table(f"Gates for {version.uri}", Gate.HEADER, [gate.row for gate in decision.gates])
    return Result(decision.as_json(), [table, ending], exit_code=0 if decision.promoted else 1)
