"""Backtest one config on many sites, and sum up how it did."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.config.suite import SuiteRow
from eruptcast.data.digests import content_digest, record_tables
from eruptcast.data.record import site_name
from eruptcast.errors import UserError
from eruptcast.evaluation.job import plan_job
from eruptcast.evaluation.metrics import finite
from eruptcast.evaluation.rows import BASELINE
from eruptcast.evaluation.verdict import baselines
from eruptcast.parallel import map_tasks, task_slots
from eruptcast.secrets import mask_secrets
from eruptcast.words import counted, listed

_COLUMNS = ("n_test_eruptions", "brier_skill", "brier_skill_low", "brier_skill_high", "auc", "p_value")
_ONSET_COLUMNS = ("onset_coverage_50", "onset_coverage_90", "onset_pinball_skill")
_FIRST_COLUMNS = ("onset_coverage_50_first", "onset_coverage_90_first")
_SITE: ContextVar[str | None] = ContextVar("site", default=None)


@dataclass(frozen=True)
class SiteResult:
    """The evidence at one site, or the error that stopped its backtest."""

    name: str
    metrics: dict[str, float] = field(default_factory=dict)
    verdict: str | None = None
    error: str | None = None
    warnings: dict[str, str] = field(default_factory=dict)
    horizon: timedelta | None = None
    simulated: bool = False
    retrospective: bool = False
    credit: str | None = None
    digests: dict[str, str] = field(default_factory=dict)
    """Of each part of its record."""

    @property
    def counts(self) -> bool:
        """Whether it enters the means. A site that failed or leaks does not."""
        return self.error is None and "leak" not in self.warnings


def run_suite(rows: Sequence[SuiteRow], n_jobs: int) -> list[SiteResult]:
    """A result for each row, in order. Sites run side by side, in processes or on the cluster."""
    if len(rows) > 1 and task_slots(n_jobs) > 1:
        rows = [replace(row, config=row.config and row.config.model_copy(update={"n_jobs": 1})) for row in rows]
    results = list(map_tasks(backtest_site, rows, n_jobs=n_jobs, label="sites", prefer="processes"))
    if all(result.error for result in results):
        raise UserError("\n".join(["No site could be tested.", *(f"{x.name}: {x.error}" for x in results[:20])]))
    repeats = Counter(result.name for result in results)
    return [replace(x, name=f"{x.name} ({at})") if repeats[x.name] > 1 else x for at, x in enumerate(results, 1)]


def backtest_site(row: SuiteRow) -> SiteResult:
    """Never raises, so that one site cannot stop the others."""
    if row.config is None:
        return SiteResult(row.label, error=row.error)
    name = row.label
    try:
        name = site_name(row.config.site, row.config.seed)
        with _naming_in_logs(name):
            job = plan_job(row.config)
            backtest = job.backtest()
            evidence = backtest.evidence
    except (UserError, OSError) as error:
        return SiteResult(name, error=mask_secrets(str(error)))
    except Exception as error:  # noqa: BLE001 - a user's own expert may raise anything
        return SiteResult(name, error=mask_secrets(f"{type(error).__name__}: {error}"))
    return SiteResult(
        name,
        evidence.metrics,
        evidence.verdict,
        warnings=dict(evidence.warnings),
        horizon=job.config.scales.horizon,
        simulated=job.record.simulated,
        retrospective=backtest.retrospective,
        credit=job.record.credit,
        digests={part: content_digest(table) for part, table in record_tables(job.record).items()},
    )


@contextmanager
def _naming_in_logs(site: str) -> Iterator[None]:
    """Begin each line that the block logs with the site's name, in whichever thread or process it runs."""
    for handler in [*logging.getLogger().handlers, logging.lastResort]:
        if handler is not None:
            handler.addFilter(_name_site)
    token = _SITE.set(site)
    try:
        yield
    finally:
        _SITE.reset(token)


def _name_site(line: logging.LogRecord) -> bool:
    if (site := _SITE.get()) and not hasattr(line, "site"):
        vars(line).update(site=site, msg=f"{site}: {line.getMessage()}", args=())
    return True


def suite_table(results: Sequence[SiteResult]) -> pd.DataFrame:
    """A row for each site. Its best baseline is the best of climatology, renewal and amplitude, in hindsight."""
    rows = []
    for result in results:
        metrics = result.metrics
        skills = {name: metrics[f"{name}/brier_skill"] for name in baselines(metrics) if name.count("/") == 1}
        best = max(skills, key=skills.__getitem__, default=None)
        rows.append(
            {"site": result.name}
            | {key: metrics.get(key, np.nan) for key in _COLUMNS}
            | {"best_baseline": best and best.removeprefix(BASELINE)}
            | {"best_baseline_skill": skills[best] if best else np.nan}
            | {key: metrics.get(key, np.nan) for key in (*_ONSET_COLUMNS, *_FIRST_COLUMNS, "n_timed_onsets")}
            | {"simulated": result.simulated, "verdict": result.verdict, "error": result.error}
        )
    return pd.DataFrame(rows)


def suite_metrics(results: Sequence[SiteResult]) -> dict[str, float]:
    """Under `mean/` each site counts once. Under `pooled/` each repose does."""
    table = suite_table(results)[[result.counts for result in results]]
    found = {
        "n_sites": len(table),
        "n_failed": sum(result.error is not None for result in results),
        "n_ahead": (table["brier_skill"] > table["best_baseline_skill"] + 1e-9).sum(),
        "worst/brier_skill": table["brier_skill"].min(),
        **{f"mean/{key}": table[key].mean() for key in ("brier_skill", "best_baseline_skill", "auc", *_ONSET_COLUMNS)},
    }
    for key in _FIRST_COLUMNS:
        if total := (reposes := table["n_timed_onsets"][table[key].notna()]).sum():
            found[f"pooled/{key}"] = (table[key] * reposes).sum() / total
    return finite(found)


def suite_verdict(results: Sequence[SiteResult]) -> str:
    """The mean skill beside the best baselines', and the sites that it leaves out or that are in doubt."""
    metrics, sentences = suite_metrics(results), []
    if leaking := [result.name for result in results if "leak" in result.warnings]:
        sentences.append(f"The data leaks the future at {listed(leaking)}, which the means leave out.")
    if metrics["n_sites"]:
        below = [result.name for result in results if result.counts and result.metrics["brier_skill"] < -5e-4]
        sentences.append(
            f"The mean Brier skill over {counted(metrics['n_sites'], 'site')} is {metrics['mean/brier_skill']:z.3f}, "
            f"against {metrics['mean/best_baseline_skill']:z.3f} for each site's best baseline. It is ahead of that "
            f"baseline at {metrics['n_ahead']:.0f}, and worse than climatology at {listed(below) or 'none'}."
        )
    if holed := [result.name for result in results if "holes" in result.warnings]:
        sentences.append(f"The catalogue has holes at {listed(holed)}.")
    if failed := [result.name for result in results if result.error]:
        sentences.append(f"{counted(len(failed), 'site')} could not be tested: {listed(failed)}.")
    if any(result.retrospective for result in results):
        sentences.append("This is retrospective: the models saw later eruptions.")
    return " ".join(sentences)
