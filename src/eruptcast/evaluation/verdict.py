"""One sentence on whether a model has skill, which claims no more than the evidence supports."""

from collections.abc import Mapping

from eruptcast.evaluation.rows import BASELINE, CLIMATOLOGY
from eruptcast.words import counted

SIGNIFICANCE = 0.05
FEWEST_TO_JUDGE = 5
LEAK = "Not to be trusted: the data leaks the future."
"""How the verdict on a leaking record begins."""
_WORDS = {"renewal": "time since the last eruption"}


def baselines(metrics: Mapping[str, float]) -> list[str]:
    """The baselines that were scored, as the prefixes of their metrics."""
    skills = [key for key in metrics if key.startswith(BASELINE) and key.endswith("/brier_skill")]
    return [key.removesuffix("/brier_skill") for key in skills]


def rivals(metrics: Mapping[str, float]) -> list[str]:
    """The baselines, less any whose forecast is the model's own."""
    return [name for name in baselines(metrics) if f"{name}/is_model" not in metrics]


def best_baseline(metrics: Mapping[str, float], *, itself: bool = False) -> str:
    """The baseline with the highest Brier skill in the test period. Hindsight favours it, not the model.

    A model that is a baseline is not its own rival, unless ``itself`` is set.
    """
    names = baselines(metrics) if itself else rivals(metrics)
    return max(sorted(names, key=len), key=lambda name: metrics[f"{name}/brier_skill"])


def baseline_words(name: str) -> str:
    """``baseline/amplitude/rsam`` as ``amplitude of rsam``."""
    kind, _, stream = name.removeprefix(BASELINE).partition("/")
    return _WORDS.get(kind, kind.replace("_", " ")) + (f" of {stream}" if stream else "")


def verdict(
    metrics: Mapping[str, float], *, retrospective: bool = False, warnings: Mapping[str, str] | None = None
) -> str:
    """The finding, with its figures. A `leak` among the ``warnings`` comes first, and no skill is then claimed."""
    warnings = warnings or {}
    skill, p_value, rival = metrics["brier_skill"], metrics["p_value"], best_baseline(metrics)
    figures = (
        f"AUC {metrics['auc']:.2f}, {'p < 0.001' if p_value < 0.001 else f'p = {p_value:.2g}'}; "
        f"{counted(metrics['n_test_eruptions'], 'test eruption')}"
    )
    if "leak" in warnings:
        sentences = [
            f"{LEAK} {warnings['leak']}",
            f"These scores are therefore no evidence of skill (Brier skill {skill:z.2f}; {figures}).",
        ]
    else:
        finding = _finding(metrics, rival, sound=not warnings)
        quoted = rival != CLIMATOLOGY and not finding.endswith("climatology")
        against = f" against {metrics[f'{rival}/brier_skill']:z.2f} for {baseline_words(rival)}" if quoted else ""
        sentences = [f"{finding} (Brier skill {skill:z.2f}{against}; {figures})."]
    if own := [name for name in baselines(metrics) if name not in rivals(metrics)]:
        sentences.append(f"This forecast is itself the {own[0].split('/')[1].replace('_', ' ')} baseline.")
    if "holes" in warnings:
        sentences.append(f"The catalogue has holes, which distort these scores. {warnings['holes']}")
    if retrospective:
        sentences.append("This is retrospective: the models saw later eruptions.")
    return " ".join(sentences)


def _finding(metrics: Mapping[str, float], rival: str, *, sound: bool) -> str:
    skill, others = metrics["brier_skill"], rivals(metrics)
    every = "every baseline" if others == baselines(metrics) else "every other baseline"
    every = "climatology" if others == [CLIMATOLOGY] else every
    if metrics["p_value"] >= SIGNIFICANCE:
        return "No evidence of skill: no better than chance"
    if skill <= 0:
        return "Ranks times better than chance, but its probabilities are no better than climatology"
    if skill <= metrics[f"{rival}/brier_skill"]:
        return f"Better than chance, but no better than {baseline_words(rival)}"
    if metrics["n_test_eruptions"] < FEWEST_TO_JUDGE:
        return "Promising, but tested on too few eruptions to judge"
    if any(metrics[f"{name}/model_lead_low"] <= 0 for name in others):
        return f"Better than chance and ahead of {every}, but that lead is within sampling error"
    if not sound:
        return f"Better than chance and than {every}, but on a doubtful catalogue"
    return f"Skilful: better than chance, and clearly better than {every}"
