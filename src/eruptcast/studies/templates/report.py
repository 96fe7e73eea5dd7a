"""A template search in words: its verdict, and the sections of its report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from eruptcast.data.grid import format_time
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.reporting.pages import Section
from eruptcast.studies.templates.study import TemplateStudy
from eruptcast.words import counted, duration_words, listed

TERMS = {
    "Feature": "One number that describes a window of a stream, such as its median.",
    "Template": "The last stretch of one feature's series before one eruption.",
    "Significant": "Of a template: it matches the other training onsets unlike it matches other times, after "
    "allowing for the number of templates. The adjusted p says how surely.",
    "Held out": "Of an eruption: it came after the period that was searched.",
    "Held-out AUC": "The share of the held-out period that a template matches worse than it matches an onset.",
    "Confirmed": "Of a significant template: it matches the held-out onsets better than any leading template matches "
    "nearly all shifts of them in time. The held-out p is the share of shifts that do as well.",
    "Shifted catalogue": "The same onsets, all moved by one amount. Any template that it finds is found by chance.",
    "p": "Of the search: the share of catalogues, the true one among them, that find as many templates as it does.",
}


def verdict(study: TemplateStudy) -> str:
    """The confirmed precursor by name, if there is one; the evidence; and the horizon that follows."""
    shifted, plan, confirmed = study.shifted["n_significant"], study.plan, study.confirmed
    held_out = counted(len(plan.held_out.anchors), "held-out eruption")
    search = (
        f"Of {counted(len(study.table), 'template')} from {len(plan.training.anchors)} training eruptions, "
        f"{counted(study.n_significant, 'is', 'are')} significant, against a median of {shifted.median():,.0f} and at "
        f"most {shifted.max():,} for {counted(len(shifted), 'shifted catalogue')} (p = {study.shifted_p_value:.2f})."
    )
    if not len(confirmed):
        checked = f" None of the leading ones holds on {held_out}." * bool(study.n_significant)
        return f"No template is confirmed. {search}{checked}"
    best = confirmed.iloc[0]
    sentences = [
        f"A precursor is confirmed: the course of {best['feature']} over the last "
        f"{duration_words(float(best['length_hours']) * HOUR)} tends to recur, in a test on {held_out} "
        f"(AUC {best['held_out_auc']:.2f}, p = {best['held_out_p']:.2g}).",
        f"Of the {len(study.held_out)} leading templates, {counted(len(confirmed), 'is', 'are')} confirmed.",
        search,
    ]
    if shifted.max() >= study.n_significant:
        sentences.append("A shifted catalogue finds as many, so that count is weak evidence.")
    return " ".join([*sentences, _horizon(study)])


def subject(study: TemplateStudy) -> str:
    """What was searched."""
    return (
        f"This is a search for precursors, and no forecast. It covers {counted(len(study.plan.columns), 'feature')}, "
        f"each of a window of {duration_words(study.plan.scales.window)}, before the eruptions up to "
        f"{format_time(study.plan.test_start)} UTC."
    )


def leaders(study: TemplateStudy) -> pd.DataFrame:
    """The templates that were scored on the held-out eruptions, for reading. The confirmed ones come first."""
    rows = pd.concat([study.confirmed, study.held_out.drop(study.confirmed.index)])
    return pd.DataFrame(
        {
            "Feature": rows["feature"].astype(str),
            "Length": [f"{hours:g} h" for hours in rows["length_hours"]],
            "Cut before (UTC)": rows["eruption"].dt.floor("min"),
            "Adjusted p": rows["p_adjusted"].map("{:.2g}".format),
            "Held-out AUC": rows["held_out_auc"].map("{:.2f}".format, na_action="ignore"),
            "Held-out p": rows["held_out_p"].map("{:.2g}".format, na_action="ignore"),
            "Confirmed": np.where(rows["confirmed"], "yes", "no"),
        }
    )


def template_sections(study: TemplateStudy, images: Mapping[str, bytes]) -> list[Section]:
    """The report's body, from the figures of `template_figures`."""
    drawn = [image for name, image in images.items() if name.startswith("template_")]
    caption = "Confirmed template {} on each eruption." if len(study.confirmed) else "The first in rank, not confirmed."
    overlays = {caption.format(number): image for number, image in enumerate(drawn, 1)}
    counts = study.counts["length_hours"].set_axis(
        ["Length (hours)", "Tested", "Significant", "Among the best"], axis=1
    )
    return [
        Section(
            "The leading templates on the held-out eruptions",
            "These are the first templates in rank that recur, one to a feature.",
            leaders(study),
            overlays,
        ),
        Section(
            "The precursor's length",
            "A template needs some quiet before a change, so it is often longer than the precursor. Each length is "
            f"therefore fitted to the leading features' mean course before the training eruptions. {_horizon(study)}",
            figures={"The fit of each length. The best, and any near tie, is blue.": images.get("precursor_length")},
        ),
        Section(
            "What chance would find",
            "Feature series have memory and eruptions have rhythm, so a search can find templates where there is no "
            "precursor. The whole search was repeated with the onsets turned round the training period.",
            figures={"Significant templates with the true and the shifted catalogues.": images["shifted_catalogues"]},
        ),
        Section(
            "Lengths, streams and families of features",
            f"Another {study.metrics['n_untestable']:,} templates were flat, had gaps or had too few onsets to test.",
            counts.map("{:,.10g}".format),
            {"By length and by stream.": images.get("counts"), "By family.": images.get("families")},
        ),
    ]


def _horizon(study: TemplateStudy) -> str:
    if study.recommended_horizon:
        return f"The recommended horizon is {duration_words(study.recommended_horizon)}."
    if not len(study.confirmed):
        return "No horizon is recommended, as no template is confirmed."
    if not study.likely_lengths:
        return "No horizon is recommended, as no length fits better than no precursor."
    lengths = listed(map(duration_words, study.likely_lengths))
    return f"No horizon is recommended, as precursors of {lengths} fit about equally well."
