"""Share a dataset among the trials that differ only in how they fit, and with it the forests grown on it."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import joblib
import pandas as pd
from filelock import FileLock

from eruptcast.config.cache import CacheSettings
from eruptcast.evaluation.backtest import prepare_dataset
from eruptcast.forecasting.dataset import Dataset
from eruptcast.forecasting.planning import FitPlan

_KEPT_BYTES = 1_000_000_000

_datasets: dict[str, Dataset] = {}
"""This process's latest, oldest first."""
_guard = threading.Lock()


def shared_dataset(plan: FitPlan, before: pd.Timestamp, n_jobs: int, cache: CacheSettings) -> Dataset:
    """The plan's record, with its scaling fitted ``before`` a time."""
    settings, scales = plan.settings, plan.settings.scales
    rows = pd.util.hash_pandas_object(plan.streams.reset_index(), index=False).to_numpy()
    windows = joblib.hash([rows, repr([list(plan.streams), before, scales.interval, scales.window, settings.features])])
    catalogue = plan.catalogue
    eruptions = [catalogue.onsets.asi8, catalogue.ends.asi8, dict(catalogue.columns), catalogue.unobserved]
    key = joblib.hash([eruptions, repr([windows, scales, settings.site, plan.expert.needs.features])])
    with _one_at_a_time(cache, windows):
        data = _datasets.get(key) or prepare_dataset(plan, before, n_jobs=n_jobs, cache=cache)
        with _guard:
            _datasets.pop(key, None)
            _datasets[key] = data
            while len(_datasets) > 1 and sum(map(_size, _datasets.values())) > _KEPT_BYTES:
                del _datasets[next(iter(_datasets))]
    return data


def forget_datasets() -> None:
    """Free them, once a sweep has ended."""
    with _guard:
        _datasets.clear()


def _size(data: Dataset) -> int:
    block = data.history.block
    return int(2 * (block.values.nbytes if block else 0) + data.history.clean.size * 8)


@contextmanager
def _one_at_a_time(cache: CacheSettings, windows: str) -> Iterator[None]:
    """A trial waits for another that is computing the same windows, on any worker, and then reads them."""
    path = cache.root / f".{windows}.lock"
    with ExitStack() as stack:
        if cache.enabled:
            with suppress(OSError):  # the cache itself says when its folder cannot be written
                stack.enter_context(FileLock(path))
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()
