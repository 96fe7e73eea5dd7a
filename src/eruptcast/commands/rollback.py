"""`rollback`: restore the previous champion."""

from eruptcast.config.core import Config
from eruptcast.result import Result
from eruptcast.tracking.naming import chosen_model
from eruptcast.tracking.promotion import roll_back
from eruptcast.tracking.store import open_store


def run(config: Config) -> Result:
    """Move the champion back by one promotion."""
    with open_store(create=False) as store:
        decision = roll_back(store, chosen_model(store, config), config.promote.reason)
    if decision.promoted:
        return Result(decision.as_json(), [f"{decision.version.uri} is the champion again."])
    refusal = f"Refused. {decision.version.uri} no longer reproduces its example: {decision.gates[0].figures}"
    return Result(decision.as_json(), [refusal], exit_code=1)
