"""The template search, on simulated sites."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import false_discovery_control

from benchmarks.templates import template_loop
from eruptcast.config.simulation import SimulationSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.record import Record
from eruptcast.data.sources.simulation import simulate_site
from eruptcast.errors import UserError
from eruptcast.feature_extraction.scales import HOUR, Scales
from eruptcast.schema import FullConfig
from eruptcast.studies.templates.checks import locate, score_held_out
from eruptcast.studies.templates.figures import template_figures
from eruptcast.studies.templates.plan import feature_series, plan_lengths, prepare_search
from eruptcast.studies.templates.report import leaders, verdict
from eruptcast.studies.templates.search import background_rows, ranked_table, search
from eruptcast.studies.templates.settings import TemplateSettings
from eruptcast.studies.templates.study import study_templates

MINUTE = timedelta(minutes=1)
CALCULATORS = {
    "autocorrelation": [{"lag": lag} for lag in (1, 2, 3, 4)],
    "number_peaks": [{"n": n} for n in (1, 3, 5)],
    "mean": None,
    "sum_values": None,
    "length": None,
}


def config_of(window="6h", test_start=None, **templates):
    return FullConfig(
        scales={"window": window},
        features={"calculators": CALCULATORS},
        validation={"test_start": test_start},
        templates={"lengths": ["3h", "6h", "12h", "18h", "24h", "48h"], "n_shifts": 2} | templates,
    )


def study_of(streams, catalogue, config):
    clean, preparation, plan = prepare_search(config, Record("simulated", streams, catalogue))
    return study_templates(feature_series(clean, preparation, plan, n_jobs=1), plan, config.templates, n_jobs=1)


def geyser(seed=0, **settings):
    usual = {"length": "200d", "interval": "5min", "mean_repose": "4d", "precursor_strength": 1.5}
    streams, catalogue = simulate_site(SimulationSettings(**usual | settings), seed)
    return streams[["mf", "hf"]], catalogue


def shaped(hours=12, until=1.0):
    """Two swells in `b` before each eruption in the first ``until`` of the record."""
    rng = np.random.default_rng(1)
    index = pd.date_range("2001-01-01", periods=120 * 144, freq="10min", tz="UTC", unit="ns")
    values, rows = rng.normal(0, 1, (len(index), 2)), 300 + np.cumsum(rng.integers(400, 700, 28))
    for row in rows[rows < until * len(index)]:
        values[row - 6 * hours : row, 1] += np.sin(np.linspace(0, 4 * np.pi, 6 * hours))
    return pd.DataFrame(values, index, ["a", "b"]), Catalogue.of(index[rows])


@pytest.fixture(scope="module")
def study():
    return study_of(*shaped(), config_of("1h"))


def test_a_planted_shape_comes_out_on_top(study):
    assert study.table.at[0, "stream"] == "b"
    assert (study.best_stream, study.precursor_length, study.recommended_horizon) == ("b", 12 * HOUR, 12 * HOUR)
    assert study.best_length in (12 * HOUR, 18 * HOUR)  # a template gains from some quiet before the shape
    assert study.held_out["confirmed"][0]
    assert study.n_significant > 10 * study.shifted["n_significant"].max()


@pytest.mark.parametrize(("stream", "hours", "window"), [("mf", 6, "3h"), ("hf", 12, "3h"), ("mf", 24, "24h")])
def test_a_planted_texture_gives_its_stream_and_length(stream, hours, window):
    found = study_of(*geyser(precursor_stream=stream, precursor_length=f"{hours}h"), config_of(window, n_shifts=1))
    assert (found.table["stream"][0], found.best_stream) == (stream, stream)
    assert found.recommended_horizon == hours * HOUR


@pytest.mark.parametrize("seed", range(3))
def test_a_site_with_no_precursor_confirms_nothing(seed):
    found = study_of(*geyser(seed, precursor_strength=0), config_of(n_shifts=1))
    assert (len(found.confirmed), found.recommended_horizon) == (0, None)
    assert verdict(found).startswith("No template is confirmed.")


def test_the_verdict_and_the_figures_show_the_confirmed_template_and_not_the_first_in_rank(study):
    second = replace(study, held_out=study.held_out.assign(confirmed=study.held_out.index == 1))
    first, confirmed = study.held_out["feature"][:2]
    assert f"the course of {confirmed} over" in verdict(second) and first not in verdict(second)
    assert leaders(second)["Feature"].iloc[0] == confirmed
    titles = [x.get_suptitle() for name, x in template_figures(second).items() if name.startswith("template_")]
    assert len(titles) == 1 and titles[0].startswith(confirmed) and "(confirmed)" in titles[0]


@pytest.mark.parametrize(("runner_up", "horizon"), [(36.2, None), (30.0, 24 * HOUR)])
def test_a_near_tie_recommends_no_horizon(study, runner_up, horizon):
    tied = replace(study)
    vars(tied)["precursor_fits"] = pd.Series(
        [26.3, runner_up, 36.3], pd.Index([6 * HOUR, 12 * HOUR, 24 * HOUR], object)
    )
    assert (tied.precursor_length, tied.recommended_horizon) == (24 * HOUR, horizon)
    assert ("precursors of 12 hours and 1 day fit about equally well" in verdict(tied)) == (horizon is None)


def test_a_precursor_that_stops_is_not_confirmed():
    found = study_of(*shaped(until=0.55), config_of("1h", "2001-03-08"))
    assert found.n_significant > 0
    assert (len(found.confirmed), found.recommended_horizon) == (0, None)


def test_the_held_out_test_keeps_its_level_on_series_with_memory(study):
    rng, passed = np.random.default_rng(0), []
    candidates = study.table.drop_duplicates("column").assign(significant=True)
    for _ in range(60):
        noise = lfilter([1], [1, -0.99], rng.normal(size=study.series.shape)).astype(np.float32)
        passed.append(score_held_out(candidates, noise, study.plan, 0.2)["confirmed"].any())
    assert 0.05 < np.mean(passed) < 0.35


def test_the_search_sees_nothing_that_is_held_out(study):
    streams, catalogue = shaped()
    start = study.plan.test_start
    streams.loc[start:] = 5 * streams.loc[start:].to_numpy()[::-1]
    moved = Catalogue.of([onset + (onset >= start) * 7 * HOUR for onset in catalogue.onsets])
    other = study_of(streams, moved, config_of("1h", start.to_pydatetime()))
    for name in ("table", "shifted", "precursor_fits"):
        assert getattr(other, name).equals(getattr(study, name))
    assert other.held_out["held_out_auc"][0] < study.held_out["held_out_auc"][0]
    assert study.table["eruption"].max() < start


def test_a_template_ends_before_its_onset():
    streams, catalogue = shaped()
    for onset in catalogue.onsets:
        streams.loc[onset : onset + 10 * MINUTE, "a"] += 4  # the eruption itself, which is no precursor
    table = study_of(streams, catalogue, config_of("1h", n_shifts=1)).table
    assert table.loc[table["stream"] == "a", "p_adjusted"].min() > 0.01


def test_the_table_matches_a_plain_loop(study):
    plan, table = study.plan, study.table
    sample = table[table["column"].str.contains("mean|autocorrelation")].iloc[::211]
    assert len(sample) > 4
    for row, (values, length, end) in zip(sample.itertuples(), locate(sample, study.series, plan), strict=True):
        expected = template_loop(values, background_rows(plan), plan.training.anchors, length.points, length.stride)
        statistic, p_value = expected[plan.training.anchors.searchsorted(end)]
        assert row.ks_statistic == pytest.approx(statistic, abs=1e-6)
        assert row.p_value == pytest.approx(p_value, rel=2e-3)
    np.testing.assert_allclose(table["p_adjusted"], false_discovery_control(table["p_value"], method="by"))
    assert table["p_value"].is_monotonic_increasing
    assert table["best"].sum() == np.ceil(study.n_significant / 20)


def test_a_shifted_catalogue_is_searched_as_the_true_one_is(study):
    plan, shift = study.plan, study.shifted.iloc[1]
    rows = plan.training.rows
    anchors = np.roll(rows, -int(shift["shift_hours"] * HOUR / plan.grid))[rows.searchsorted(plan.training.anchors)]
    moved = replace(plan, training=replace(plan.training, anchors=anchors))
    back = study_templates(study.series, moved, TemplateSettings(n_shifts=2), n_jobs=2)
    assert (len(back.table), back.n_significant) == (shift["n_tested"], shift["n_significant"])
    assert back.shifted["n_significant"][0] == pytest.approx(study.n_significant, rel=0.5)


def test_constant_features_are_not_tested_and_twins_lead_once(study):
    assert not study.table["column"].str.endswith("__length").any()
    assert study.metrics["n_untestable"] >= 2 * 6 * study.metrics["n_training_eruptions"]
    assert study.held_out["column"].isin(["b__mean", "b__sum_values"]).sum() == 1
    for counts in study.counts.values():
        assert counts[["tested", "significant"]].sum().tolist() == [len(study.table), study.n_significant]


def test_threads_change_nothing(study):
    many = np.tile(study.series, (4, 1))
    plan = replace(study.plan, columns=study.plan.columns * 4)
    one, two = (ranked_table(search(many, plan, n_jobs=n_jobs), plan, 0.05, 0.05) for n_jobs in (1, 2))
    assert one.equals(two)


def test_times_in_eruptions_and_gaps_are_left_out():
    streams, catalogue = shaped()
    onsets = catalogue.onsets
    streams.loc[onsets[3] - 5 * HOUR : onsets[3] + HOUR] = np.nan
    lasting = Catalogue.of(onsets, onsets + 8 * HOUR)
    plan = prepare_search(config_of("1h"), Record("simulated", streams, lasting))[2]
    assert list(plan.training.onsets[2:4]) == [onsets[2], onsets[4]]
    assert not lasting.erupting(plan.times[background_rows(plan)]).any()


@given(st.sampled_from([1, 2, 5, 10, 15]), st.integers(1, 24), st.integers(4, 6))
def test_every_length_has_enough_points_on_the_grid(minutes, rows_per_step, fewest):
    interval = minutes * MINUTE
    scales = Scales(interval=interval, window="24h", step=interval * rows_per_step * 3, horizon="24h")
    grid, lengths = plan_lengths(scales, TemplateSettings(min_points=fewest))
    assert len(lengths) == 7
    assert not grid % interval
    for length in lengths:
        step = length.stride * grid
        assert length.points >= fewest
        assert not scales.step % step
        assert length.duration - step < length.points * step <= length.duration


def test_a_length_that_the_rows_cannot_resolve_is_left_out(caplog):
    scales = Scales(interval="30min", window="24h", step="1h", horizon="24h")
    grid, lengths = plan_lengths(scales, TemplateSettings())
    assert (grid, lengths[0].duration, lengths[0].points) == (30 * MINUTE, 3 * HOUR, 6)
    assert "90min" in caplog.text


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (config_of(lengths=["20min"]), "lengths of 1h or more"),
        (config_of(lengths=["100d"]), "more than 1,000 steps"),
        (config_of(lengths=["40d"], test_start="2001-02-01"), "too long for the training period"),
        (config_of(test_start="2001-01-16"), "A search needs 4"),
    ],
)
def test_what_cannot_work_is_refused(config, words):
    with pytest.raises(UserError, match=words):
        prepare_search(config, Record("simulated", *shaped()))


def test_a_search_past_the_limit_is_refused():
    streams = shaped()[0]
    with pytest.raises(UserError, match="limits are 500"):
        prepare_search(config_of(), Record("simulated", streams, Catalogue.of(streams.index[::18])))
