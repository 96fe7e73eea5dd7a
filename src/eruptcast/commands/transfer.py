"""`transfer`: leave one volcano out and register a pooled model, or bind such a model to a new site."""

from eruptcast.config.compose import with_values
from eruptcast.errors import UserError
from eruptcast.forecasting.feed import read_feed
from eruptcast.result import Result
from eruptcast.studies.transfer.model import PooledForecaster
from eruptcast.studies.transfer.plan import plan_transfer
from eruptcast.studies.transfer.settings import TransferConfig
from eruptcast.studies.transfer.sites import load_pool, pool_record
from eruptcast.tracking.loading import load_forecaster

_HOW_TO_BIND = "eruptcast transfer model_uri={} site.streams=FILE site.name=NAME"


def run(config: TransferConfig) -> Result:
    """Bind `model_uri` to the site, if both are given. With neither, study the pool."""
    site = config.site
    has_site = site.streams or site.waveforms or site.fdsn or site.events or site.sources
    if config.model_uri and has_site:
        return _bind(config.model_uri, config)
    if config.model_uri or has_site or site.eruptions:
        raise UserError(
            "A study takes its volcanoes from transfer.sites, in the config.yaml of --config-dir. To bind a pooled "
            f"model to one site, give both: {_HOW_TO_BIND.format('models:/POOL@challenger')}"
        )
    sites = load_pool(config)
    plan, record = plan_transfer(sites, config, config.transfer), pool_record(sites, config)
    scales, model = plan.scales.model_dump(mode="json"), plan.settings.model.model_dump(mode="json")
    filled = with_values(config, {"scales": scales, "model": model, "site.simulation": None})

    from eruptcast.studies.transfer.logs import log_transfer
    from eruptcast.tracking.naming import run_name
    from eruptcast.tracking.tracked import how_to_open, tracked_run

    name = run_name(config, f"leave one volcano out, {config.transfer.pool} pool")
    with tracked_run("transfer", filled, record, name) as tracked:
        result = log_transfer(tracked, record, sites, plan, config)
    uri = result.data["model_uri"]
    shown = [
        f"Registered {uri}. To deploy it at a new volcano: {_HOW_TO_BIND.format(uri)}",
        how_to_open(tracked, config),
    ]
    return Result(result.data, [*result.shown, *shown, *filter(None, [record.credit])])


def _bind(uri: str, config: TransferConfig) -> Result:
    pooled = load_forecaster(uri)
    if not isinstance(pooled, PooledForecaster):
        raise UserError(f"{uri} is a {pooled.kind} model. Give a pooled one, which `eruptcast transfer` registers.")
    record = read_feed(pooled, config)
    if record.name == pooled.about.get("pool"):
        raise UserError(f"site.name={record.name} is the pool's own name. Give the name of the new site.")

    from eruptcast.studies.transfer.logs import bind_and_register

    return bind_and_register(pooled, record, config)
