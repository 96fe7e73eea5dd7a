"""Which study a command resumes. Other settings make another study, and changed data or a changed space is refused."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import optuna
import pandas as pd

from eruptcast.config.base import Settings
from eruptcast.data.record import Record
from eruptcast.errors import UserError
from eruptcast.tracking.runs import content_digest
from eruptcast.tuning.settings import SearchSettings, SweepConfig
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
    fixed = fixed_settings(config, sections | {"site": {"delay", "catalogue_delay", "longest_repose", "unobserved"}})
    scoring = config.sweep.model_dump(include={"folds", "objective", "baseline", "multi_objective", "catch_share"})
    return fixed | scoring | {"seed": config.seed, "keep_junk": config.site.keep_junk}


def study_name(site: str, command: str, name: str, fixed: Mapping[str, Any], goals: Goals, seed: int) -> str:
    recipe = json.dumps([fixed, list(goals.items()), seed], sort_keys=True, default=str)
    return f"{site[:200]}.{command}.{name}.{hashlib.sha256(recipe.encode()).hexdigest()[:6]}"


def refuse_changes(study: optuna.Study, record: Record, settings: SearchSettings) -> None:
    """Store a new study's data digests and space, or check those of a study that has begun."""
    catalogue = record.catalogue
    eruptions = None if catalogue is None else pd.DataFrame({"onset": catalogue.onsets, "end": catalogue.ends})
    frames = {"the streams": record.streams, "the eruptions": eruptions}
    now = {name: content_digest(frame) for name, frame in frames.items() if frame is not None}
    now |= {f"the space ({key})": values for key, values in settings.model_dump(mode="json")["space"].items()}
    before = study.user_attrs.get("identity", now)
    if changed := [name for name in before | now if before.get(name) != now.get(name)]:
        raise UserError(
            f"The study {study.study_name} cannot take more trials, because of a change in {' and '.join(changed)} "
            "since it began. Undo the change to resume it, or start afresh with sweep.name=NEW."
        )
    study.set_user_attr("identity", now)
