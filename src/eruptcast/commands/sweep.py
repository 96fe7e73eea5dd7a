"""`sweep`: search a forecaster's settings before the test period, then test and register the winner."""

from eruptcast.result import Result
from eruptcast.tuning.objective import forget_datasets
from eruptcast.tuning.plan import TRAINING_KEYS, plan_sweep
from eruptcast.tuning.settings import SearchSettings, SweepConfig, SweepSettings


def run(config: SweepConfig) -> Result:
    plan = plan_sweep(config)

    from eruptcast.tuning.search import open_search
    from eruptcast.tuning.winner import conclude

    settings = plan.config.sweep.model_copy(update={"storage": config.sweep.storage})
    # Where the record came from is left out: its name and its digest stand for it.
    fixed = config.model_dump(mode="json", include=TRAINING_KEYS - {"site"}) | {"keep_junk": config.site.keep_junk}
    scoring = SweepSettings.model_fields.keys() - SearchSettings.model_fields.keys() - {"max_time_in_alert"}
    fixed |= settings.model_dump(include=scoring)
    with open_search("sweep", plan.config, plan.default.record, settings, plan.goals, fixed=fixed) as search:
        try:
            search.explore(plan.trial)
            return conclude(search, plan)
        finally:
            forget_datasets()
