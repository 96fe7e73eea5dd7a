"""`regimes regimes.tune=true`: search the band, window, map size, k and bandwidth."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pandas as pd

from eruptcast.data.record import Record
from eruptcast.studies.regimes.hindsight import look_back, tuning_score
from eruptcast.studies.regimes.prepared import Prepared, prepare
from eruptcast.studies.regimes.windows import is_ratio
from eruptcast.tuning.identity import fixed_settings
from eruptcast.tuning.search import Search, open_search
from eruptcast.tuning.settings import RegimeSweepConfig, Space
from eruptcast.tuning.trials import Stages

_SPACE: Space = {
    "regimes.window": ("1h", "3h", "6h", "12h", "24h", "48h", "120h"),
    "regimes.map_size": (4, 5, 6, 8, 10),
    "regimes.k": tuple(range(4, 11)),
    "regimes.bandwidth": ("1d", "2d", "4d", "8d"),
}


@contextmanager
def open_tuning(config: RegimeSweepConfig, record: Record, before: pd.Timestamp | None) -> Iterator[Search]:
    """The paper's space, with each stream but DSAR as a band. A key in `sweep.space` replaces or adds a dimension."""
    assert record.streams is not None
    bands = tuple(name for name in record.streams.columns if not is_ratio(name))
    choose_band = {"regimes.streams": bands} if len(bands) > 1 and not config.regimes.streams else {}
    settings = config.sweep.model_copy(update={"space": choose_band | _SPACE | config.sweep.space})
    fixed = fixed_settings(config, {"regimes": True, "features": True, "scales": {"interval"}})
    fixed["regimes"].pop("names", None)
    fixed |= {"before": before, "keep_junk": config.site.keep_junk}
    with open_search("regimes", config, record, settings, {"score": "maximize"}, fixed=fixed) as search:
        search.study.rescore = lambda scores: scores | {"score": tuning_score(scores)}
        yield search
        search.show_winner(search.front[0])


def trial_stages(streams: pd.DataFrame, trial: RegimeSweepConfig) -> Stages:
    """The one stage that scores a trial's regime settings."""
    return partial(_score, prepare(streams, trial, trial.regimes), trial)


def _score(prepared: Prepared, trial: RegimeSweepConfig) -> Iterator[dict[str, float]]:
    yield look_back(prepared.windows(1, trial.cache), prepared.cutter, trial.regimes, trial.seed, n_jobs=1).metrics
