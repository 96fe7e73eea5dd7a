import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from eruptcast.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI every tool and record is there, so a skip would hide a check that never ran."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    """The real records, which are not part of the repository."""
    if not REAL_DATA.is_dir():
        pytest.skip(f"the real records are not in {REAL_DATA}")
    return REAL_DATA


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests away from the user's cache, stores and notification addresses."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ERUPTCAST_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "ERUPTCAST_STUDIES", "ERUPTCAST_NOTIFY"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command line in an empty folder. Returns the JSON object, or the message of a refusal."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, exit_code=0):
        capsys.readouterr()
        code = main([*map(str, arguments), "--json"])
        out, err = capsys.readouterr()
        assert code == exit_code, err
        return err if code == 2 else json.loads(out)

    return run
