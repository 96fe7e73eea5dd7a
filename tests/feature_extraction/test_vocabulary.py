from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.errors import UserError
from eruptcast.feature_extraction.descriptions import describe, family
from eruptcast.feature_extraction.vocabulary import feature_names, parse_feature, split_column

NAMES, MINUTE = feature_names(), timedelta(minutes=1)


@pytest.mark.parametrize(("name", "count"), [("comprehensive", 783), ("efficient", 777), ("minimal", 10)])
def test_the_sets_are_tsfreshs(name, count):
    from tsfresh import feature_extraction

    theirs = feature_names(getattr(feature_extraction, f"{name.title()}FCParameters")())
    assert feature_names(name) == theirs
    assert len(theirs) == count


def test_the_papers_set_leaves_out_the_aggregated_trends():
    assert feature_names("paper") == [name for name in NAMES if not name.startswith("agg_linear_trend")]


def test_a_name_gives_back_its_calculator_and_parameters():
    for name in NAMES:
        calculator, parameters = parse_feature(name)
        assert feature_names({calculator: [parameters]}) == [name]


@given(st.text("ab_.1- ō", min_size=1) | st.sampled_from(["lag_3", "a__mean", "rsam_0.5-1.1"]))
def test_a_stream_may_have_any_name(stream):
    assert all(split_column(f"{stream}__{name}") == (stream, name) for name in NAMES)


def mean(x):
    return 0


@pytest.mark.parametrize(
    ("calculators", "message"),
    [
        ("everything", "choose one of"),
        ({}, "no feature"),
        ({"autocorelation": None}, "did you mean autocorrelation"),
        ({"nowhere.function": None}, "cannot be imported"),
        ({"a__b": None}, "needs a name"),
        ({mean: None}, "another name"),
        ({lambda x: 1: None, lambda x: 2: None}, "two calculators are named <lambda>"),
    ],
)
def test_bad_calculators_are_refused(calculators, message):
    with pytest.raises(UserError, match=message):
        feature_names(calculators)


def test_every_feature_has_its_own_words_and_a_family():
    words = {describe(f"mf__{name}", MINUTE) for name in NAMES}
    assert len(words) == 783
    assert not [text for text in words if set(text) & set("_{}") or not text.startswith("MF ")]
    assert "other" not in {family(f"mf__{name}") for name in NAMES}


@pytest.mark.parametrize(
    ("column", "minutes", "words", "kind"),
    [
        ("mf__autocorrelation__lag_7", 1, "MF autocorrelation at 7 min", "autocorrelation"),
        ("tilt__number_peaks__n_3", 30, "tilt peaks that top 1.5 h on each side", "peaks"),
        ('hf__fft_coefficient__attr_"angle"__coeff_2', 1, "HF Fourier phase at 2 cycles per window", "spectrum"),
        ("rsam__mine.top_share__k_3", 1, "RSAM top share (k 3)", "other"),
    ],
)
def test_wording(column, minutes, words, kind):
    assert (describe(column, minutes * MINUTE), family(column)) == (words, kind)
