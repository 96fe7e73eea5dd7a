"""Delivery, against a real SMTP server and a webhook on loopback."""

import email
import email.policy
import os
import subprocess
import sys

import pandas as pd
import pytest
from aiosmtpd.controller import Controller

from eruptcast import UserError
from eruptcast.monitoring.events import ALERT_CLOSED, ALERT_OPENED, Event
from eruptcast.monitoring.forecast_log import open_log
from eruptcast.monitoring.notify import find_recipients
from eruptcast.monitoring.outbox import MOST_UNSURE, Outbox
from tests.support.processes import free_port

NOW = pd.Timestamp("2020-01-01", tz="UTC")
NOTICE = Event("catalogue", NOW, "check the catalogue", "A row has vanished.")
ALERT = Event(ALERT_OPENED, NOW, "ALERT", "Chance of an eruption: 57.6% at Pu'u 'Ō'ō <b>.")
CLOSED = Event(ALERT_CLOSED, NOW, "alert closed", "An eruption came.")


class MailServer:
    def __init__(self):
        self.port, self.rejected, self.inboxes = free_port(), set(), {}

    def url(self, recipients):
        return f"mailto://127.0.0.1:{self.port}?from=monitor@example.org&{recipients}"

    def subjects(self):
        return {name: [mail["Subject"].rpartition(": ")[2] for mail in box] for name, box in self.inboxes.items()}

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.partition("@")[0] in self.rejected:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        for address in envelope.rcpt_tos:
            mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            self.inboxes.setdefault(address.partition("@")[0], []).append(mail)
        return "250 OK"


@pytest.fixture
def mail():
    server = MailServer()
    controller = Controller(server, hostname="127.0.0.1", port=server.port, server_hostname="localhost")
    controller.start()
    yield server
    controller.stop()


@pytest.fixture
def one_pass(tmp_path):
    """Add some events and deliver what is owed, as a new run does. Returns the notes on who is not reached."""

    def run(*events, site="geyser"):
        with open_log(tmp_path / "record") as log:
            outbox = Outbox(log, find_recipients(None))
            for recipient in outbox.recipients.values():
                recipient.service.request_rate_per_sec = 0
            outbox.enrol()
            log.append(events=events, recipients=list(outbox.recipients))
            outbox.deliver(site)
            return list(outbox.failing().values())

    return run


@pytest.mark.parametrize("bad", ["ann", "bob", "cat", "eve"])
def test_a_rejected_address_keeps_no_message_from_the_others_and_repeats_none(mail, one_pass, monkeypatch, bad):
    to = "to=ann@example.org,bob@example.org&cc=cat@example.org,dan@example.org&bcc=eve@example.org"
    monkeypatch.setenv("ERUPTCAST_NOTIFY", mail.url(to))
    mail.rejected = {bad}
    one_pass(NOTICE)
    one_pass(ALERT)
    (note,) = one_pass()
    assert note.startswith("2 messages have not been delivered yet to URL 1") and "example" not in note
    both = ["check the catalogue", "ALERT"]
    assert mail.subjects() == dict.fromkeys({"ann", "bob", "cat", "dan", "eve"} - {bad}, both)
    mail.rejected = set()
    assert one_pass() == [] and list(mail.subjects().values()) == [both] * 5
    assert "Delayed message, of 2020-01-01 00:00 UTC" in mail.inboxes[bad][1].get_body(("plain",)).get_content()


def test_text_stays_text_in_an_email(mail, one_pass, monkeypatch):
    monkeypatch.setenv("ERUPTCAST_NOTIFY", mail.url("to=ann@example.org"))
    one_pass(ALERT, site="Kīlauea\r\nBcc: eve@example.org")
    (sent,) = mail.inboxes.pop("ann")
    assert sent["Subject"] == "Kīlauea Bcc: eve@example.org: ALERT" and not mail.inboxes
    assert (sent.get_content_type(), sent.get_content().strip()) == ("text/plain", ALERT.body)


def test_what_a_mistyped_address_missed_goes_to_the_one_that_replaces_it(mail, one_pass, monkeypatch):
    mail.rejected = {"bbo"}
    monkeypatch.setenv("ERUPTCAST_NOTIFY", mail.url("to=ann@example.org,bbo@example.org"))
    one_pass(ALERT)
    monkeypatch.setenv("ERUPTCAST_NOTIFY", mail.url("to=ann@example.org,bob@example.org"))
    assert one_pass() == [] and mail.subjects() == {"ann": ["ALERT"], "bob": ["ALERT"]}


def test_recipients_are_known_again_in_another_process(monkeypatch):
    several = ",".join(f"{name}@example.org" for name in "abcde")
    url = f"mailto://127.0.0.1:1?from=m@example.org&to=z@example.org&cc={several}&reply={several}"
    monkeypatch.setenv("ERUPTCAST_NOTIFY", url)
    script = "from eruptcast.monitoring.notify import find_recipients; print(*find_recipients(None))"
    theirs = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "1"}, text=True
    )
    assert theirs.split() == list(find_recipients(None)) and len(theirs.split()) == 6


def test_a_webhook_that_takes_longer_than_apprise_waits_gets_a_message_once(webhook, one_pass):
    webhook.delay_s = 6
    assert one_pass(ALERT) == one_pass() == [] and webhook.titles == ["ALERT"]


def test_a_message_that_is_never_confirmed_is_given_up_and_said_to_be(webhook, one_pass, monkeypatch):
    monkeypatch.setenv("ERUPTCAST_NOTIFY", f"json://{webhook.address}?rto=0.2")
    webhook.delay_s = 1
    notes = [one_pass(ALERT), *(one_pass() for _ in range(MOST_UNSURE + 1))]
    assert webhook.titles == ["ALERT"] * MOST_UNSURE and "“ALERT” was given up" in notes[-1][0]


def test_a_refused_message_blocks_no_alert_and_an_overtaken_alert_never_follows_its_close(webhook, one_pass):
    webhook.refuses = lambda message: True
    one_pass(NOTICE, ALERT)
    webhook.refuses = lambda message: "catalogue" in message["title"]
    one_pass()
    assert webhook.titles == ["ALERT"]
    webhook.refuses = lambda message: "closed" not in message["title"]
    one_pass(ALERT, CLOSED)
    webhook.refuses = lambda message: False
    assert one_pass() == [] and webhook.titles == ["ALERT", "alert closed", "check the catalogue"]


def test_a_file_adds_its_addresses_to_the_environments_and_none_is_kept_in_the_clear(tmp_path, monkeypatch):
    monkeypatch.setenv("ERUPTCAST_NOTIFY", "json://127.0.0.1:1/secret-one")
    (listed := tmp_path / "notify.txt").write_text("# duty officers\njson://127.0.0.1:1/secret-two\n")
    recipients = find_recipients(str(listed))
    assert len(recipients) == 2 and "secret" not in "".join(key + one.label for key, one in recipients.items())


@pytest.mark.parametrize("content", [None, "", "not an address with a secret"])
def test_a_file_with_no_address_is_refused_without_being_quoted(tmp_path, content):
    if content is not None:
        (tmp_path / "notify.txt").write_text(content)
    with pytest.raises(UserError, match=r"monitor\.notify_file") as refusal:
        find_recipients(str(tmp_path / "notify.txt"))
    assert "secret" not in str(refusal.value)
