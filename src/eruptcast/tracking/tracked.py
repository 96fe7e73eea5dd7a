"""Start a command's run, with its settings and data on record."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from eruptcast.config.compose import config_yaml
from eruptcast.config.core import Config
from eruptcast.data.digests import record_tables
from eruptcast.data.record import Record
from eruptcast.reporting.pages import markdown_text
from eruptcast.secrets import mask_secrets
from eruptcast.tracking.keys import dotted
from eruptcast.tracking.naming import check_site_name, run_name
from eruptcast.tracking.runs import Run, start_run
from eruptcast.tracking.server import ui_address
from eruptcast.tracking.store import open_store
from eruptcast.tracking.view import TRAINING_PAGES

_FORECAST_KEYS = ("site", "scales", "features", "model", "alerts", "validation", "seed")
CONFIG = "config.yaml"


@contextmanager
def tracked_run(
    command: str, config: Config, record: Record, name: str | None = None, omit: Collection[str] = ()
) -> Iterator[Run]:
    """A run in the site's experiment, by default named by the command and the settings that are not the defaults.

    Its params are the forecast's settings and the command's own section, less the dotted keys in ``omit``.
    """
    check_site_name(record.name)
    tags = {"command": command, "site": record.name, "simulated": record.simulated, "credit": record.credit}
    title = (name or run_name(config, command)) + (" (simulated data)" if record.simulated else "")
    with open_store() as store, start_run(store, record.name, title, tags) as run:
        log_settings(run, config, command, omit)
        log_record(run, record, str(config.site.streams or config.site.waveforms or record.name))
        yield run


def log_settings(run: Run, config: Config, section: str = "", omit: Collection[str] = ()) -> None:
    """Log the settings as params, and all of them as the `config.yaml` that `reproduce` reads."""
    params = dotted(config.model_dump(mode="json", include={*_FORECAST_KEYS, section}))
    left_out = tuple(f"{key}." for key in omit)
    run.params({key: value for key, value in params.items() if not f"{key}.".startswith(left_out)})
    run.text(CONFIG, mask_secrets(config_yaml(config)))


def log_record(run: Run, record: Record, source: str, prefix: str = "") -> None:
    """Record each part of the record as an input, under a digest of its content."""
    for name, table in record_tables(record).items():
        run.dataset(prefix + name, table, source if name == "streams" else record.name)
        if name == "eruptions" and not prefix:
            run.table("data/eruptions.csv", table.reset_index())


def log_verdict(run: Run, record: Record, verdict: str) -> None:
    """As a tag, and at the top of the run's page."""
    run.tags({"verdict": verdict})
    run.describe("**Simulated data.** " * record.simulated + markdown_text(verdict))


def about(record: Record) -> dict[str, Any]:
    """What a model remembers of where its training data came from."""
    return {"site": record.name, "simulated": record.simulated, "recipe": record.recipe}


def how_to_open(run: Run, config: Config) -> str:
    """A sentence with the address of the run's page."""
    page = f"{ui_address(run.store, config.ui)}/#/experiments/{run.experiment_id}/runs/{run.run_id}?{TRAINING_PAGES}"
    return f"See it at {page}" if run.store.is_server else f"To see it, run `eruptcast ui` and open {page}"
