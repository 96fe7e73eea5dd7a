"""Forecast each volcano with models that never saw it, beside its own models and the baselines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from eruptcast.evaluation.rows import BASELINE, CLIMATOLOGY
from eruptcast.forecasting.predictor import Predictor
from eruptcast.parallel import map_tasks, progress
from eruptcast.studies.transfer.baselines import pooled_baselines, standard_amplitudes
from eruptcast.studies.transfer.blend import blend
from eruptcast.studies.transfer.local import FoldModel, accruing_folds, forecast_folds, tailored_folds
from eruptcast.studies.transfer.model import Lineage, PooledForecaster, TrainingRecord
from eruptcast.studies.transfer.plan import TransferPlan
from eruptcast.studies.transfer.pooling import Members, Pool, SourceChoice
from eruptcast.studies.transfer.sampled import LocalFitter
from eruptcast.studies.transfer.sources import choose_sources, pairwise_aucs, size_curve

POOL, CHOSEN, TAILORED, BLENDED = "pool/", "chosen", "tailored", "blended"
GENERALISED, LOCAL_CLIMATOLOGY = BASELINE + "generalised", BASELINE + "local_climatology"


@dataclass(frozen=True, eq=False)
class Generalised:
    """A model, the volcanoes that it could look at, and those that its forest learnt from."""

    predictor: Predictor
    sources: Members
    chosen: Members


@dataclass(frozen=True, eq=False)
class TransferStudy:
    """The forecasts of a study, and the models that made them."""

    plan: TransferPlan
    main: str
    """The forecast that heads the run."""
    tables: dict[str, dict[str, pd.DataFrame]]
    """By forecast (`pool/NAME`, `chosen`, `tailored`, `blended`), then by volcano."""
    withheld: dict[str, dict[str, Generalised]]
    """Likewise, the model that each volcano was withheld from."""
    final: Generalised
    curve: pd.DataFrame
    """`pool`, `n_sources`, `site` and `auc`."""

    def forecaster(self, model: Generalised, **about: object) -> PooledForecaster:
        """One of its models, as a deployment would hold it."""
        plan = self.plan
        volcanoes = (plan.volcanoes[source] for source in model.sources)
        lineage = Lineage(
            settings=plan.settings,
            methods=plan.methods,
            sources={
                one.name: TrainingRecord(fingerprint=one.station.fingerprint, end=one.data.end) for one in volcanoes
            },
            windows=plan.transfer.windows,
            pool_worth=plan.transfer.pool_worth,
        )
        return PooledForecaster(lineage, model.predictor, about)


def run_study(plan: TransferPlan, *, n_jobs: int) -> TransferStudy:
    """Fit every model that `transfer.studies` asks for, and forecast each volcano with those that suit it."""
    transfer, members = plan.transfer, plan.pools[plan.transfer.pool]
    pool = Pool.of(plan.volcanoes, plan.settings, transfer.windows, n_jobs=n_jobs)
    groups = {POOL + name: group for name, group in plan.pools.items()}
    main, pairwise = CHOSEN if transfer.sources == "chosen" else POOL + transfer.pool, None
    if CHOSEN in (main, *transfer.studies):
        groups[CHOSEN], pairwise = members, pairwise_aucs(pool, members, n_jobs=n_jobs)

    targets = [*range(len(plan.volcanoes)), None]
    task = partial(_withhold, pool, groups, pairwise, main)
    *models, final = map_tasks(task, targets, n_jobs=n_jobs, label="withholding volcanoes")
    own = list(map_tasks(partial(_own_models, pool, plan), members, n_jobs=n_jobs, label="local models"))
    levels = [standard_amplitudes(volcano) for volcano in plan.volcanoes]

    tables: dict[str, dict[str, pd.DataFrame]] = {name: {} for name in (*groups, TAILORED, BLENDED)}
    withheld: dict[str, dict[str, Generalised]] = {name: {} for name in groups}
    for target, volcano in enumerate(progress(plan.volcanoes, "forecasting volcanoes")):
        tailored, accruing = own[members.index(target)] if target in members else ([], [])
        fold_models = {name: FoldModel(model.predictor, volcano.tested) for name, model in models[target].items()}
        blends = [
            FoldModel(blend(models[target][main].predictor, one.predictor, transfer.pool_worth), one.rows)
            for one in accruing
        ]
        made = forecast_folds(volcano, [*fold_models.values(), *tailored, *blends], n_jobs=n_jobs)
        for name, model in models[target].items():
            withheld[name][volcano.name] = model
            baselines = pooled_baselines(pool, levels, model.sources, target)
            tables[name][volcano.name] = made[fold_models[name]].assign(**baselines)
        if tailored:
            tables[TAILORED][volcano.name] = _tailored(tables[main][volcano.name], tailored, made)
        if target in members and BLENDED in transfer.studies:
            tables[BLENDED][volcano.name] = _blended(tables[main][volcano.name], blends, accruing, made)

    whole = "curve" in transfer.studies  # the verdict needs the main pool's two ends in any case
    curves = [
        size_curve(pool, group, whole=whole, n_jobs=n_jobs).assign(pool=name)
        for name, group in plan.pools.items()
        if whole or name == transfer.pool
    ]
    curve = pd.concat(curves, ignore_index=True)[["pool", "n_sources", "site", "auc"]]
    return TransferStudy(
        plan, main, {name: found for name, found in tables.items() if found}, withheld, final[main], curve
    )


def _withhold(
    pool: Pool, groups: dict[str, list[int]], pairwise: np.ndarray | None, main: str, target: int | None
) -> dict[str, Generalised]:
    """The target's model from each group that holds it. With no target, the main model of all its volcanoes."""
    models: dict[str, Generalised] = {}
    for name, group in groups.items():
        if target not in group and (target is not None or name != main):
            continue
        sources = [member for member in group if member != target]
        choice = choose_sources(pool, sources, pairwise) if name == CHOSEN and pairwise is not None else SourceChoice()
        same = [model for model in models.values() if model.sources == sources and choice.share == 1]
        models[name] = same[0] if same else Generalised(pool.fit(sources, choice), sources, choice.of(sources))
    return models


def _own_models(pool: Pool, plan: TransferPlan, target: int) -> tuple[list[FoldModel], list[FoldModel]]:
    volcano, transfer = plan.volcanoes[target], plan.transfer
    fitter = LocalFitter(volcano, pool.windows.columns, plan.settings, transfer.windows)
    tailor = TAILORED in transfer.studies and len(volcano.onsets) >= transfer.tailored_eruptions
    return tailored_folds(fitter) if tailor else [], accruing_folds(fitter) if BLENDED in transfer.studies else []


def _beside_generalised(table: pd.DataFrame) -> pd.DataFrame:
    """A model that knows the local rate gains Brier skill by that alone, so that rate is a baseline too."""
    return table.assign(**{GENERALISED: table["probability"], LOCAL_CLIMATOLOGY: table[CLIMATOLOGY]})


def _tailored(
    generalised: pd.DataFrame, fold_models: Sequence[FoldModel], made: dict[FoldModel, pd.DataFrame]
) -> pd.DataFrame:
    table = _beside_generalised(generalised)
    for fold_model in filter(made.__contains__, fold_models):
        own = made[fold_model].assign(**{LOCAL_CLIMATOLOGY: fold_model.predictor.parameters.base_rate})
        table.loc[own.index, own.columns] = own
    return table


def _blended(
    generalised: pd.DataFrame,
    blends: Sequence[FoldModel],
    local: Sequence[FoldModel],
    made: dict[FoldModel, pd.DataFrame],
) -> pd.DataFrame:
    table = _tailored(generalised, blends, made).assign(local_eruptions=0)
    for fold_model, own in zip(blends, local, strict=True):
        if fold_model in made:
            table.loc[made[fold_model].index, "local_eruptions"] = own.predictor.parameters.n_eruptions
    return table
