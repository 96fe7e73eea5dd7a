import logging
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.config.compose import expand_multirun
from eruptcast.secrets import mask_secrets
from tests.support.processes import free_port


@pytest.mark.parametrize(
    "text",
    [
        "postgresql+psycopg://me:{}@db:5432/runs",
        "postgresql://me@team:{}@db/runs failed",
        "https://me:{}@mlflow.example/",
    ],
)
@given(st.text(string.ascii_letters + string.digits + "@:/#?%!$- ", max_size=12))
def test_a_password_in_a_url_is_masked_whatever_it_holds(text, rest):
    assert mask_secrets(text.format(f"x{rest}")) == text.format("***")


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://db/runs?user=me&password={}&sslmode=require",
        "host=db password={} user=me",
        "https://{}@mlflow.example",
        "sweep.storage=me:{}@db/studies",
        "postgresql://me:{}@db/runs",
        "https://bucket.example/a?X-Amz-Signature={}",
        "https://mlflow.example/?access_token={}",
        "Authorization: Bearer {}",
    ],
)
def test_passwords_and_tokens_outside_the_user_part_are_masked(text):
    assert mask_secrets(text.format("1234.hunter2")) == text.format("***")


def test_nested_settings_are_masked():
    given = {"model": {"params": {"api_key": "abc", "depth": 3}}, "urls": ("mysql://me:two words@db",)}
    assert mask_secrets(given) == {"model": {"params": {"api_key": "***", "depth": 3}}, "urls": ["mysql://me:***@db"]}


@pytest.mark.parametrize(
    "text",
    [
        "model_uri=models:/kilauea@champion",
        "The tracking store http://127.0.0.1:5000 failed on models:/a@champion",
        "http://127.0.0.1:5000/#/models/a@b",
        "http://[::1]:5000/#/models/a@b",
        "sqlite:////home/me@lab/mlruns/mlflow.db",
        "Issued at 2018-07-21T18:05:00Z",
    ],
)
def test_other_text_is_left_alone(text):
    assert mask_secrets(text) == text


def test_errors_logs_and_echoed_overrides_hold_no_password(cli, monkeypatch, caplog):
    storage = "sweep.storage='postgresql://me:hunter2@127.0.0.1/studies'"
    printed = cli("sweep", storage, "seed=1,2", "--multirun", "--cfg")
    assert len(printed["runs"]) == 2 and "me:***@" in printed["runs"][0]["overrides"][0]
    logging.getLogger("optuna.any").warning("Lost %s", storage)
    logging.getLogger("any").warning("Lost %s", storage, exc_info=ValueError(storage))
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}/?password=hunter2")
    message = cli("models", exit_code=2)
    assert "password=***" in message and "me:***@" in caplog.text
    assert "hunter2" not in f"{printed}{message}{caplog.text}"


@pytest.mark.parametrize("password", ["two hunter2", "12 hunter2"])
@pytest.mark.parametrize("url", ["postgresql://me:{}@db/a", "https://me:{}@db", "postgresql://db/a?password={}"])
def test_a_password_with_a_space_is_masked_however_an_override_spells_it(url, password):
    url = url.format(password)
    bare = url.replace("=", r"\=")
    typed = [f"sweep.storage={value}{more}" for value in (bare, f"'{url}'") for more in ("", ",other")]
    spelt = [expand_multirun([override])[0] for override in typed]
    for masked in mask_secrets([url, f"sweep:\n  storage: {url}\n", *spelt]):
        assert "***" in str(masked) and "hunter2" not in str(masked)
