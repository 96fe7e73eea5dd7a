import pytest

from tests.support.live import live, webhook  # noqa: F401
from tests.support.trained import geyser, geyser_files, geyser_site, geyser_trained  # noqa: F401


@pytest.fixture(autouse=True)
def no_watchdog(monkeypatch):
    monkeypatch.delenv("ERUPTCAST_HEARTBEAT", raising=False)
