"""Check that sites can be pooled, and put them on common time scales, before any long work."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from eruptcast.config.base import format_duration
from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.grid import format_time, infer_interval
from eruptcast.errors import UserError
from eruptcast.feature_extraction.limits import check_size
from eruptcast.feature_extraction.preprocessing import scales_for
from eruptcast.feature_extraction.scales import Scales, resolve_scales
from eruptcast.feature_extraction.vocabulary import feature_names
from eruptcast.forecasting.building import build_expert, grows_a_forest
from eruptcast.forecasting.planning import forecast_settings
from eruptcast.studies.transfer.settings import WORLD, TransferSettings
from eruptcast.studies.transfer.sites import PoolSite, at_site
from eruptcast.studies.transfer.station import fit_station
from eruptcast.studies.transfer.volcano import QUIET_PER_PRE_ERUPTIVE, Volcano

FEWEST_VOLCANOES = 3
"""One to withhold, and two so that each can calibrate the other."""
MOST_STATION_YEARS = 250

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TransferPlan:
    """Volcanoes that can be pooled, each scaled on its own baseline."""

    volcanoes: list[Volcano]
    pools: dict[str, list[int]]
    """The volcanoes of each pool, the main one first."""
    methods: dict[str, str]
    settings: ForecastSettings
    """With every time scale filled in."""
    transfer: TransferSettings

    @property
    def scales(self) -> Scales:
        """Those that every volcano is put on."""
        return self.volcanoes[0].data.scales


def plan_transfer(sites: Sequence[PoolSite], settings: ForecastSettings, transfer: TransferSettings) -> TransferPlan:
    """Refuse what cannot be pooled, and prepare each site on the streams and time scales that all share."""
    if not grows_a_forest(build_expert(settings.model, settings.seed)):
        raise UserError(
            f"A pooled model is a consensus on the streams, and model={settings.model.name} has none. Leave it out."
        )
    if settings.model.n_templates:
        raise UserError("A pooled model takes no templates, which belong to one site. Set model.n_templates=0.")
    if settings.features.regimes:
        raise UserError("A pooled model takes no regimes, which belong to one site. Set features.regimes=null.")
    if "pools" not in transfer.studies and transfer.pool in _members(sites):
        sites = [sites[place] for place in _members(sites)[transfer.pool]]
    pools, names = _pools(sites, transfer), _shared_streams(sites)
    settings = _on_common_scales(sites, settings)
    n_windows = len(sites) * transfer.windows * (1 + QUIET_PER_PRE_ERUPTIVE)
    check_size(n_windows, len(names) * len(feature_names(settings.features.calculators)), 0)
    volcanoes = [_volcano(site, settings, names) for site in sites]
    methods = {}
    for name in names:
        used = {volcano.station.preparation.streams[name].method: volcano.name for volcano in volcanoes}
        if len(used) > 1:
            how = " and ".join(f"by {method} at {site}" for method, site in used.items())
            raise UserError(f"{name} would be scaled {how}. Set features.scaling=standard, or leave that stream out.")
        methods[name] = str(*used)
    return TransferPlan(volcanoes, pools, methods, settings, transfer)


def _members(sites: Sequence[PoolSite]) -> dict[str, list[int]]:
    tags = sorted({tag for site in sites for tag in site.tags} - {WORLD})
    tagged = {tag: [place for place, site in enumerate(sites) if tag in site.tags] for tag in tags}
    return {WORLD: list(range(len(sites)))} | tagged


def _pools(sites: Sequence[PoolSite], transfer: TransferSettings) -> dict[str, list[int]]:
    pools = _members(sites)
    if transfer.pool not in pools:
        raise UserError(f"transfer.pool={transfer.pool} is no site's tag. Choose one of {', '.join(pools)}.")
    kept = {transfer.pool: pools.pop(transfer.pool)}
    if len(kept[transfer.pool]) < FEWEST_VOLCANOES:
        raise UserError(
            f"The pool {transfer.pool} has {len(kept[transfer.pool])} of the {FEWEST_VOLCANOES} volcanoes that it "
            "needs: one to withhold, and two to learn from and calibrate on. Add some to transfer.sites."
        )
    for name, members in pools.items() if "pools" in transfer.studies else ():
        if len(members) < FEWEST_VOLCANOES:
            log.info("The tag %s makes no pool, as it has fewer than %d volcanoes.", name, FEWEST_VOLCANOES)
        elif members not in kept.values():
            kept[name] = members
    return kept


def _shared_streams(sites: Sequence[PoolSite]) -> list[str]:
    held = {site.name: set(site.streams.columns) for site in sites}
    shared = set.intersection(*held.values())
    if not shared:
        listing = "; ".join(f"{name} has {', '.join(sorted(streams))}" for name, streams in held.items())
        raise UserError(f"The sites have no stream in common: {listing}. Give like streams the same name.")
    if others := set.union(*held.values()) - shared:
        log.warning("Leaving out %s, which not every site has.", ", ".join(sorted(others)))
    recipes = {str(site.record.recipe["ingest"]) for site in sites if site.record.recipe}
    if len(recipes) > 1:
        log.warning("The sites' waveforms were not all ingested in the same way, so their streams may not compare.")
    return sorted(shared)


def _on_common_scales(sites: Sequence[PoolSite], settings: ForecastSettings) -> ForecastSettings:
    """The interval is the shortest that every site's own divides."""
    seconds = []
    for site in sites:
        with at_site(site.name):
            seconds.append(int(infer_interval(site.streams.index).total_seconds()))
    scales = resolve_scales(settings.scales, timedelta(seconds=math.lcm(*seconds)))
    if settings.features.baseline < 2 * scales.window:
        raise UserError(
            f"features.baseline={format_duration(settings.features.baseline)} must hold at least two windows of "
            f"{format_duration(scales.window)}. Lengthen it, or shorten scales.window."
        )
    years = sum((site.streams.index[-1] - site.streams.index[0]).days for site in sites) / 365.25
    if years > MOST_STATION_YEARS:
        raise UserError(
            f"The pool holds {years:.0f} station-years, and the limit is {MOST_STATION_YEARS}. Narrow the longest "
            "records with their `start` and `end`."
        )
    model = settings.model.model_copy(update={"name": "consensus", "parameters": {}})
    return forecast_settings(settings).model_copy(
        update={"scales": settings.scales.model_copy(update=dict(scales)), "model": model}
    )


def _volcano(site: PoolSite, settings: ForecastSettings, names: Sequence[str]) -> Volcano:
    with at_site(site.name):
        scales_for(site.streams, settings)
        methods = dict.fromkeys(names, settings.features.scaling)
        station = fit_station(site.streams, settings.model_copy(update={"site": site.record.conditions}), methods)
        volcano = Volcano.at(station, site.name, site.streams, site.catalogue)
        data, ready = volcano.data, volcano.station.ready
        if not len(volcano.onsets):
            raise UserError(
                f"None of its {len(site.catalogue)} eruptions has data before it between the end of the baseline "
                f"({ready:%Y-%m-%d %H:%M}) and the end of the record ({format_time(data.end)}). Shorten "
                "features.baseline, give a longer record, or leave the site out."
            )
        if volcano.base_rate == 1:
            raise UserError("Every time after its baseline is pre-eruptive. Shorten scales.horizon, or give more data.")
    if early := len(data.catalogue.between(data.history.clean.index[0], ready)):
        log.info("%s: %d of its eruptions fell inside its baseline, and cannot be forecast.", site.name, early)
    return volcano
