"""`sweep`: search a forecaster's settings before the test period, then test and register the winner."""

from eruptcast.result import Result
from eruptcast.tuning.datasets import forget_datasets
from eruptcast.tuning.plan import plan_sweep
from eruptcast.tuning.settings import SweepConfig


def run(config: SweepConfig) -> Result:
    """Run or resume the study, and test its winner."""
    plan = plan_sweep(config)

    from eruptcast.tuning.identity import sweep_settings
    from eruptcast.tuning.search import open_search
    from eruptcast.tuning.winner import conclude

    settings = plan.config.sweep.model_copy(update={"storage": config.sweep.storage})
    record, fixed = plan.default.record, sweep_settings(config)
    with open_search("sweep", plan.config, record, settings, plan.goals, fixed=fixed, unused=plan.unused) as search:
        try:
            search.explore(plan.trial)
            return conclude(search, plan)
        finally:
            forget_datasets()
