"""`transfer`: leave one volcano out and register a pooled model, or bind such a model to a new site."""

import hashlib
from collections.abc import Sequence

from eruptcast.config.compose import with_values
from eruptcast.data.record import Record
from eruptcast.errors import UserError
from eruptcast.forecasting.feed import read_feed
from eruptcast.result import Result, Table
from eruptcast.studies.transfer.model import PooledForecaster
from eruptcast.studies.transfer.plan import plan_transfer
from eruptcast.studies.transfer.scores import evaluate_study
from eruptcast.studies.transfer.settings import WORLD, PoolSimulationSettings, TransferConfig
from eruptcast.studies.transfer.sites import Site, load_pool
from eruptcast.studies.transfer.study import run_study
from eruptcast.tracking.loading import load_forecaster

_HOW_TO_BIND = "eruptcast transfer model_uri={} site.streams=FILE site.name=NAME"


def run(config: TransferConfig) -> Result:
    site = config.site
    has_site = site.streams or site.waveforms or site.fdsn
    if config.model_uri and has_site:
        return _bind(config.model_uri, config)
    if config.model_uri or has_site or site.eruptions:
        raise UserError(
            "A study takes its volcanoes from transfer.sites, in the config.yaml of --config-dir. To bind a pooled "
            f"model to one site, give both: {_HOW_TO_BIND.format('models:/POOL@challenger')}"
        )
    return _study(config)


def _study(config: TransferConfig) -> Result:
    sites = load_pool(config)
    plan = plan_transfer(sites, config, config.transfer)
    record = _as_one_record(sites, config)
    filled = {"scales": plan.scales.model_dump(mode="json"), "model": plan.settings.model.model_dump(mode="json")}
    config = with_values(config, filled | {"site.simulation": None})

    from eruptcast.studies.transfer.logs import log_sites, log_study, release_pool
    from eruptcast.studies.transfer.report import method_words, pool_table, site_table
    from eruptcast.tracking.tracked import how_to_open, tracked_run

    with tracked_run("transfer", config, record, f"leave one volcano out, {config.transfer.pool}") as tracked:
        log_sites(tracked, sites, config)
        study = run_study(plan, n_jobs=config.n_jobs)
        evidence = evaluate_study(study, n_bootstrap=config.validation.n_bootstrap, n_jobs=config.n_jobs)
        verdict = evidence[study.main].whole.verdict
        metrics = log_study(tracked, record, study, evidence)
        version = release_pool(tracked, record, study, verdict)
        data = {
            **tracked.identity,
            "simulated": record.simulated,
            "retrospective": True,
            "model_name": version.name,
            "model_uri": version.uri,
            "verdict": verdict,
            "metrics": metrics,
            "forecast": tracked.path("forecast.parquet"),
            "table": tracked.path("tables/sites.csv"),
            "report": tracked.path("report.html"),
        }
    title = record.name + " (SIMULATED DATA)" * record.simulated
    frames = {"AUC at each volcano": site_table(study, evidence), "over its volcanoes": pool_table(study, evidence)}
    tables = [Table(f"{title}, {words}", list(x.columns), x.to_numpy().tolist()) for words, x in frames.items()]
    shown = [
        verdict,
        method_words(study),
        f"Registered {version.uri}. To deploy it at a new volcano: {_HOW_TO_BIND.format(version.uri)}",
        how_to_open(tracked, config),
    ]
    return Result(data, [*tables, *shown, *filter(None, [record.credit])])


def _as_one_record(sites: Sequence[Site], config: TransferConfig) -> Record:
    """The pool's name and labels, for the run and its figures."""
    names = sorted(config.transfer.sites)
    identity = (names or config.transfer.simulation, config.transfer.pool)
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:6]
    usual = identity == (PoolSimulationSettings(), WORLD)
    name = ("pool" if names else "simulated-pool") + ("" if usual else f"-{digest}")
    credit = " ".join(dict.fromkeys(site.record.credit for site in sites if site.record.credit))
    simulated = any(site.record.simulated for site in sites)
    return Record(config.site.name or name, None, None, simulated, credit=credit or None)


def _bind(uri: str, config: TransferConfig) -> Result:
    pooled = load_forecaster(uri)
    if not isinstance(pooled, PooledForecaster):
        raise UserError(f"{uri} is a {pooled.kind} model. Give a pooled one, which `eruptcast transfer` registers.")
    record = read_feed(pooled, config)
    assert record.streams is not None
    if record.name == pooled.about.get("pool"):
        raise UserError(f"site.name={record.name} is the pool's own name. Give the name of the new site.")

    from eruptcast.studies.transfer.logs import release_pooled
    from eruptcast.tracking.tracked import about, how_to_open, tracked_run

    known = about(record) | {"simulated": record.simulated or pooled.about["simulated"]}
    model = pooled.bind(record.streams, record.catalogue, site=record.conditions, **known)
    config = with_values(config, model.lineage.settings.model_dump(mode="json", exclude={"site"}))
    metrics = {"n_local_eruptions": model.local.parameters.n_eruptions if model.local else 0}
    with tracked_run("transfer", config, record, "pooled model, bound") as tracked:
        tracked.tags({"pooled_model": uri, "retrospective": True, "simulated": known["simulated"]})
        data = {**tracked.identity, "metrics": tracked.metrics(metrics), "simulated": known["simulated"]}
        version = release_pooled(tracked, record, model, record.streams)
    data |= {"model_name": version.name, "model_uri": version.uri, "calibration": model.calibration}
    shown = [
        f"Registered {version.uri}, with its scaling frozen on the baseline of {record.name}.",
        f"Its probability is {model.calibration}, and it has not been tested there.",
        *["It comes from SIMULATED DATA, and says nothing about a real site."] * known["simulated"],
        how_to_open(tracked, config),
    ]
    return Result(data, shown)
