"""`sweep`: search a forecaster's settings before the test period, then test and register the winner."""

from eruptcast.settings.config import Config
from eruptcast.settings.sweep import SearchSettings, SweepSettings
from eruptcast.studies.tuning import forget_datasets
from eruptcast.workflows.result import Result
from eruptcast.workflows.sweep_plan import TRAINING_KEYS, plan_sweep


def run(config: Config) -> Result:
    plan = plan_sweep(config)

    from eruptcast.workflows.search import open_search
    from eruptcast.workflows.winner import conclude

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
