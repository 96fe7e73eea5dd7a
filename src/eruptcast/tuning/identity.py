"""Which study a command resumes. Other settings make another study, and changed data or a changed space is refused."""

import hashlib
import json
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import optuna
import pandas as pd

from eruptcast.config.base import Settings
from eruptcast.config.model import TARGET
from eruptcast.data.digests import content_digest
from eruptcast.data.record import Record
from eruptcast.errors import UserError
from eruptcast.forecasting.user_code import bundle
from eruptcast.tracking.keys import dotted
from eruptcast.tuning.settings import SearchSettings, SweepConfig, extremes
from eruptcast.tuning.trials import Goals

_FIRST_KEYS = {
    "scales": "interval window step horizon",
    "features": "scaling baseline min_coverage calculators regimes",
    "model": "name n_classifiers n_features undersampling classifier grid inner_folds smoothing n_templates "
    "template_lengths",
    "alerts": "time_share",
    "ingest": "preset bands earthquake_filter min_coverage",
    "validation": "name test_start first_eruptions n_bootstrap",
    "regimes": "streams window weighting map_size k min_persistence bandwidth min_length mode n_seeds tune "
    "simulated_states",
}
"""The keys that release 0.1.0 put in a study's name. Never add to them."""
_DETAILS = "the catalogue's columns or unobserved periods"


def fixed_settings(config: Settings, include: Any) -> dict[str, Any]:
    """A dump of some sections that a release's new keys do not change, until a user sets one."""
    changed = config.model_dump(mode="json", include=include, exclude_defaults=True)
    for section, values in config.model_dump(mode="json", include=include).items():
        if first := _FIRST_KEYS.get(section):
            set_here = changed.get(section, {})
            changed[section] = {key: x for key, x in values.items() if key in first.split() or key in set_here}
    return {section: values for section, values in changed.items() if values}


def sweep_settings(config: SweepConfig) -> dict[str, Any]:
    """All that decides the value of a `sweep` trial. The record's name and digest stand for where it came from."""
    sections = dict.fromkeys(("scales", "features", "model", "alerts", "ingest", "validation"), True)
    fixed = fixed_settings(config, sections | {"site": {"delay", "catalogue_delay", "longest_repose"}})
    if config.site.unobserved:
        fixed["has_unobserved"] = True
    if code := _own_code(config):
        fixed["code"] = code
    scoring = config.sweep.model_dump(include={"folds", "objective", "baseline", "multi_objective", "catch_share"})
    return fixed | scoring | {"seed": config.seed, "keep_junk": config.site.keep_junk}


def study_name(site: str, command: str, name: str, fixed: Mapping[str, Any], goals: Goals, seed: int) -> str:
    """The name under which a study is stored. It changes with anything that decides a trial's value."""
    recipe = json.dumps([fixed, list(goals.items()), seed], sort_keys=True, default=str)
    return f"{site[:200]}.{command}.{name}.{hashlib.sha256(recipe.encode()).hexdigest()[:6]}"


def refuse_changes(study: optuna.Study, record: Record, settings: SearchSettings, unused: Collection[str]) -> None:
    """Store a new study's data digests and space, or check those of a study that has begun."""
    catalogue = record.catalogue
    eruptions = None if catalogue is None else pd.DataFrame({"onset": catalogue.onsets, "end": catalogue.ends})
    frames = {"the streams": record.streams, "the eruptions": eruptions}
    now = {name: content_digest(frame) for name, frame in frames.items() if frame is not None}
    now |= {f"the space ({key})": values for key, values in settings.model_dump(mode="json")["space"].items()}
    stored = study.user_attrs.get("identity", now)
    before = {name: value for name, value in stored.items() if name not in [f"the space ({key})" for key in unused]}
    if catalogue is not None:  # release 0.1.0 stored no digest of these
        details = pd.DataFrame(catalogue.columns), pd.DataFrame(catalogue.unobserved)
        now[_DETAILS] = " ".join(map(content_digest, details))
        before.setdefault(_DETAILS, now[_DETAILS])
    if changed := [name for name in before | now if before.get(name) != now.get(name)]:
        raise UserError(
            f"The study {study.study_name} cannot take more trials, because of a change in {' and '.join(changed)} "
            "since it began. Undo the change to resume it, or start afresh with sweep.name=NEW."
        )
    study.set_user_attr("identity", now)


def _own_code(config: SweepConfig) -> list[str]:
    """A digest of each of the user's modules that a `_target_` names, so that an edited class is scored afresh."""
    choices = {key: (value,) for key, value in dotted(config.model.model_dump()).items()} | config.sweep.space
    targets = [name for key, values in choices.items() if key.endswith(TARGET) for name in extremes(values)]
    with tempfile.TemporaryDirectory() as folder:
        bundle({name.rpartition(".")[0] for name in targets}, Path(folder), carried={})
        return sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in Path(folder).rglob("*.py"))
