"""Start a command's run, with its settings and data on record."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from eruptcast.config.compose import config_yaml
from eruptcast.config.core import Config
from eruptcast.data.record import Record
from eruptcast.reporting.pages import markdown_text
from eruptcast.secrets import mask_secrets
from eruptcast.tracking.runs import Run, start_run
from eruptcast.tracking.store import open_store

_FORECAST_KEYS = ("site", "scales", "features", "model", "alerts", "validation", "seed")


@contextmanager
def tracked_run(
    command: str, config: Config, record: Record, name: str | None = None, omit: Collection[str] = ()
) -> Iterator[Run]:
    """A run in the site's experiment. Its params are the forecast's settings and the command's own section."""
    tags = {"command": command, "site": record.name, "simulated": record.simulated, "credit": record.credit}
    title = (name or command) + (" (simulated data)" if record.simulated else "")
    with open_store() as store, start_run(store, record.name, title, tags) as run:
        log_settings(run, config, command, omit)
        log_record(run, record, str(config.site.streams or config.site.waveforms or record.name))
        yield run


def log_settings(run: Run, config: Config, section: str = "", omit: Collection[str] = ()) -> None:
    """As `config.yaml`, and as params, apart from the dotted keys in ``omit`` and those under them."""
    flat = pd.json_normalize(config.model_dump(mode="json", include={*_FORECAST_KEYS, section})).iloc[0]
    run.params({key: x for key, x in flat.items() if not f"{key}.".startswith(tuple(f"{one}." for one in omit))})
    run.text("config.yaml", mask_secrets(config_yaml(config)))


def log_record(run: Run, record: Record, source: str, prefix: str = "") -> None:
    if record.streams is not None:
        run.dataset(f"{prefix}streams", record.streams, source)
    if record.catalogue is not None:
        table = pd.DataFrame({"onset": record.catalogue.onsets, "end": record.catalogue.ends})
        run.dataset(f"{prefix}eruptions", table.set_index(["onset", "end"]), record.name)
        if not prefix:
            run.table("data/eruptions.csv", table)


def log_verdict(run: Run, record: Record, verdict: str) -> None:
    """As a tag, and at the top of the run's page."""
    run.tags({"verdict": verdict})
    run.describe("**Simulated data.** " * record.simulated + markdown_text(verdict))


def about(record: Record) -> dict[str, Any]:
    """What a model remembers of where its training data came from."""
    return {"site": record.name, "simulated": record.simulated, "recipe": record.recipe}


def how_to_open(run: Run, config: Config) -> str:
    page = f"#/experiments/{run.experiment_id}/runs/{run.run_id}"
    if run.store.uri.startswith("http"):
        return f"See it at {run.store.shown_uri.rstrip('/')}/{page}"
    return f"To see it, run `eruptcast ui` and open http://127.0.0.1:{config.ui.port}/{page}"
