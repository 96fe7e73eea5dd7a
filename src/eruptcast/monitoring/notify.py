"""Send the ledger's messages through Apprise. Addresses hold secrets, so only their digests are kept."""

import hashlib
import logging
import os
from pathlib import Path
from typing import Any

from eruptcast.errors import UserError
from eruptcast.monitoring.forecast_log import Ledger

log = logging.getLogger(__name__)
_TYPES = {"alert_opened": "warning", "outage": "failure", "recovery": "success"}


def find_targets(notify_file: str | None) -> dict[str, Any]:
    """The services of `$ERUPTCAST_NOTIFY` and of an Apprise configuration file, by a digest of each address."""
    addresses = os.environ.get("ERUPTCAST_NOTIFY", "").split()
    if not addresses and not notify_file:
        return {}
    import apprise

    logging.getLogger("apprise").disabled = True  # its messages can quote an address
    services = apprise.Apprise()
    for place, address in enumerate(addresses, 1):
        if not services.add(address):
            raise UserError(f"Address {place} of ERUPTCAST_NOTIFY is not one that Apprise knows; see its URL syntax.")
    if notify_file:
        listed, path = apprise.AppriseConfig(), Path(notify_file).expanduser()
        if not (path.is_file() and listed.add(str(path.resolve())) and (found := list(apprise.Apprise(listed)))):
            raise UserError("monitor.notify_file must name a file that lists Apprise URLs, one to a line.")
        services.add(found)
    return {hashlib.sha256(service.url().encode()).hexdigest()[:16]: service for service in services}


def deliver(ledger: Ledger, targets: dict[str, Any]) -> int:
    """Send each target what it lacks, in order. Returns how many messages must wait for the next pass."""
    waiting = 0
    for target, service in targets.items():
        messages = ledger.undelivered(target)
        for place, (number, kind, title, body) in enumerate(messages):
            if not _send(service, kind, title, body):
                log.warning("A message to %s was not delivered, and will be tried again.", service.service_name)
                waiting += len(messages) - place
                break
            ledger.delivered(number, target)
    return waiting


def _send(service: Any, kind: str, title: str, body: str) -> bool:
    import apprise

    return bool(apprise.Apprise(service).notify(body, title, _TYPES.get(kind, "info"), body_format="text"))
