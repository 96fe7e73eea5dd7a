"""One sentence on whether a model has skill, which claims no more than the evidence supports."""

from collections.abc import Mapping

from eruptcast.evaluation.baselines import CLIMATOLOGY, PREFIX

SIGNIFICANCE = 0.05
FEWEST_TO_JUDGE = 5
_WORDS = {"climatology": "climatology", "renewal": "time since the last eruption", "amplitude": "amplitude"}


def baselines(metrics: Mapping[str, float]) -> list[str]:
    """The baselines that were scored, as the prefixes of their metrics."""
    return [
        key.removesuffix("/brier_skill") for key in metrics if key.startswith(PREFIX) and key.endswith("/brier_skill")
    ]


def best_baseline(metrics: Mapping[str, float]) -> str:
    """The baseline with the highest Brier skill in the test period. Hindsight favours it, not the model."""
    return max(sorted(baselines(metrics), key=len), key=lambda name: metrics[f"{name}/brier_skill"])


def baseline_words(name: str) -> str:
    kind, _, stream = name.removeprefix(PREFIX).partition("/")
    return _WORDS.get(kind, kind.replace("_", " ")) + (f" of {stream}" if stream else "")


def verdict(metrics: Mapping[str, float], *, retrospective: bool = False) -> str:
    skill, count, rival = metrics["brier_skill"], int(metrics["n_test_eruptions"]), best_baseline(metrics)
    rival_skill, words = metrics[f"{rival}/brier_skill"], baseline_words(rival)
    clear = all(metrics[f"{name}/model_lead_low"] > 0 for name in baselines(metrics))
    if metrics["p_value"] >= SIGNIFICANCE:
        finding = "No evidence of skill: no better than chance"
    elif skill <= 0:
        finding = "Ranks times better than chance, but its probabilities are no better than climatology"
    elif skill <= rival_skill:
        finding = f"Better than chance, but no better than {words}"
    elif count < FEWEST_TO_JUDGE:
        finding = "Promising, but tested on too few eruptions to judge"
    elif not clear:
        finding = "Better than chance and ahead of every baseline, but that lead is within sampling error"
    else:
        finding = "Skilful: better than chance, and clearly better than every baseline"
    against = "" if rival == CLIMATOLOGY else f" against {rival_skill:.2f} for {words}"
    caveat = " This is retrospective: the models saw later eruptions." if retrospective else ""
    return (
        f"{finding} (Brier skill {skill:.2f}{against}; AUC {metrics['auc']:.2f}, p = {metrics['p_value']:.2g}; "
        f"{count} test eruption{'s' * (count != 1)}).{caveat}"
    )
