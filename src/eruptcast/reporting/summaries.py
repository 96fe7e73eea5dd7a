"""The scores of a forecast as the small tables and sentences that reports, cards and the terminal share."""

from collections.abc import Mapping
from datetime import timedelta

import pandas as pd

from eruptcast.config.base import parse_duration
from eruptcast.evaluation.metrics import METRICS
from eruptcast.evaluation.verdict import baseline_words, best_baseline, rivals
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.words import counted, duration_words, listed

_YEAR_HOURS = 8766


def comparison(metrics: Mapping[str, float]) -> pd.DataFrame:
    """The forecast beside its baselines. Of the single streams, only one that beats every other baseline is shown."""
    names = [name for name in rivals(metrics) if name.count("/") == 1 or name == best_baseline(metrics)]
    rows = {"this forecast": "", **{baseline_words(name): f"{name}/" for name in names}}
    columns = {metric.title: key for key, metric in METRICS.items() if metric.title}
    return pd.DataFrame(
        {"Forecast": words} | {title: with_interval(metrics, prefix + key) for title, key in columns.items()}
        for words, prefix in rows.items()
    )


def horizon_table(metrics: Mapping[str, float]) -> pd.DataFrame:
    """A row for each further horizon."""
    names = [key.split("/")[1] for key in metrics if key.startswith("horizon/") and key.endswith("/base_rate")]
    rows = [
        [
            duration_words(parse_duration(name)),
            *(with_interval(metrics, f"horizon/{name}/{key}") for key in ("brier_skill", "auc")),
            f"{metrics[f'horizon/{name}/base_rate']:.0%}",
        ]
        for name in sorted(names, key=parse_duration)
    ]
    return pd.DataFrame(rows, columns=["Horizon", "Brier skill", "AUC", "Base rate"])


def with_interval(metrics: Mapping[str, float], key: str) -> str:
    """``0.377 (0.22 to 0.51)``, the value alone if it has no interval, or a dash if it is not defined."""
    if key not in metrics:
        return "-"
    bounds = f" ({metrics[f'{key}_low']:.2f} to {metrics[f'{key}_high']:.2f})" if f"{key}_low" in metrics else ""
    return f"{metrics[key]:z.3f}{bounds}"


def alert_summary(metrics: Mapping[str, float]) -> str:
    """What the alerts caught, and what they cost."""
    caught, missed, outage = (metrics[f"alerts/eruptions_{key}"] for key in ("caught", "missed", "in_outage"))
    eruptions = counted(caught + missed + outage, "test eruption")
    if not metrics["alerts/time_in_alert"]:
        return f"No alert was raised, so none came before any of the {eruptions}."
    lead = f", typically {hours_words(metrics['alerts/median_lead_hours'])} ahead" if caught else ""
    lost = [f"{counted(missed, 'was', 'were')} missed"] * bool(missed)
    lost += [f"{outage:,.0f} came during an outage"] * bool(outage)
    false, yearly = metrics["alerts/false_alerts"], metrics["alerts/false_alerts_per_year"]
    rate = f"{yearly:,.0f} a year" if yearly >= 1 else f"one in {counted(1 / yearly, 'year')}" if false else ""
    sentences = [
        f"Alerts caught {caught:,.0f} of {eruptions}{lead}{'; ' * bool(lost)}{listed(lost)}.",
        f"They were in force {metrics['alerts/time_in_alert']:.0%} of the time, and "
        + (f"{counted(false, 'was', 'were')} false ({rate})." if false else "none was false."),
    ]
    if still_open := metrics.get("alerts/open_alerts"):
        sentences.append(f"{counted(still_open, 'was', 'were')} still open when observation ended.")
    return " ".join(sentences)


def hours_words(hours: float) -> str:
    """A measured number of hours in words, to about two figures."""
    if hours >= 3 * _YEAR_HOURS:
        return counted(hours / _YEAR_HOURS, "year")
    for name, size in (("day", 24), ("hour", 1)):
        if hours >= 2 * size:
            return counted(hours / size, name) if hours >= 10 * size else f"{round(hours / size, 1):g} {name}s"
    return counted(hours * 60, "minute") if hours >= 2 / 60 else duration_words(hours * HOUR)


def every(step: timedelta) -> str:
    """``every hour``, ``every 10 minutes``."""
    words = duration_words(step)
    return f"every {words if ' and ' in words else words.removeprefix('1 ')}"
