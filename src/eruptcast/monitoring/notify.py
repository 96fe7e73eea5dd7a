"""Who is told, through Apprise. Addresses hold secrets, so only their digests are kept."""

import copy
import hashlib
import logging
import os
import time
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from eruptcast.errors import UserError
from eruptcast.monitoring.events import ALERT_OPENED, ALERT_RENEWED, Event

ANSWER_WAIT_S = 30.0
"""How long a service may take, unless its URL gives `rto` or `cto`. Apprise's 4 s fails messages that did arrive."""
_TYPES = {
    **dict.fromkeys([ALERT_OPENED, ALERT_RENEWED], "warning"),
    **dict.fromkeys(["outage", "stop"], "failure"),
    **dict.fromkeys(["recovery", "restart"], "success"),
}


class Outcome(Enum):
    """What became of one attempt to send."""

    DELIVERED = "delivered"
    FAILED = "not delivered"
    UNSURE = "not confirmed"
    """It may have arrived: the service gave no answer in time, or it has recipients that cannot be told apart."""


@dataclass(frozen=True, eq=False)
class Recipient:
    """One address of one service."""

    label: str
    """Says which, without quoting the address."""
    service: Any

    def send(self, site: str, event: Event) -> Outcome:
        import apprise

        started, title = time.monotonic(), " ".join(f"{site}: {event.title}".split())
        if apprise.Apprise(self.service).notify(event.body, title, _TYPES.get(event.kind, "info"), body_format="text"):
            return Outcome.DELIVERED
        timed_out = time.monotonic() - started >= self.service.socket_read_timeout
        return Outcome.UNSURE if timed_out or len(self.service) > 1 else Outcome.FAILED


def find_recipients(notify_file: str | None) -> dict[str, Recipient]:
    """Those of `$ERUPTCAST_NOTIFY` and of an Apprise configuration file, by a digest that is the same in every run."""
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
    recipients = {}
    for place, service in enumerate(services, 1):
        singles = _one_for_each_address(service)
        for number, single in enumerate(singles, 1):
            label = f"URL {place} ({service.service_name})" + f", recipient {number}" * (len(singles) > 1)
            recipients[_digest(single)] = Recipient(label, _patient(single))
    return recipients


def _one_for_each_address(service: Any) -> list[Any]:
    """Apprise fails a URL if any of its recipients failed, so each gets a service of its own, copies included."""
    targets = getattr(service, "targets", None)
    if not isinstance(targets, list) or len(targets) != len(service):
        return [service]
    copies: dict[str, set[str]] = {}
    if type(service).__name__ == "NotifyEmail":
        others = (service.cc | service.bcc) - {address for _, address in targets}
        targets, copies = [*targets, *((False, address) for address in sorted(others))], {"cc": set(), "bcc": set()}
    return [_changed(service, targets=[target], **copies) for target in targets]


def _digest(service: Any) -> str:
    """A URL lists the members of a set in an order that differs between processes."""
    ordered = {name: sorted(value, key=str) for name, value in vars(service).items() if isinstance(value, set)}
    return hashlib.sha256(_changed(service, **ordered).url().encode()).hexdigest()[:16]


def _patient(service: Any) -> Any:
    unset = [name for name in ("socket_read_timeout", "socket_connect_timeout") if name not in vars(service)]
    return _changed(service, **{name: max(ANSWER_WAIT_S, getattr(service, name)) for name in unset})


def _changed(service: Any, **attributes: Any) -> Any:
    changed = copy.copy(service)
    vars(changed).update(attributes)
    return changed
