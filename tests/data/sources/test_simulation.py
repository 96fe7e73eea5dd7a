import numpy as np
import pandas as pd

from eruptcast.config.simulation import SimulationSettings
from eruptcast.data.sources.simulation import simulate_site
from tests.support.sites import SMALL_SITE, small_site


def test_the_default_site_is_of_steamboats_size():
    streams, catalogue = simulate_site(SimulationSettings(), 0)
    assert list(streams) == ["rsam", "mf", "hf", "dsar"]
    assert len(streams) == 305 * 1440 and 25 <= len(catalogue) <= 40
    assert 0.015 < streams["rsam"].isna().mean() < 0.025


def test_the_precursor_is_in_texture_and_can_be_switched_off():
    def before_onsets(strength):
        streams, catalogue = small_site(precursor_strength=strength, earthquakes_per_day=0)
        days = [np.log(streams["mf"][onset - pd.Timedelta("18h") : onset]) for onset in catalogue.onsets]
        return np.nanmedian([day.autocorr(3) for day in days]), np.nanmean([day.mean() for day in days])

    (pulsing, level), (plain, plain_level) = before_onsets(1), before_onsets(0)
    assert pulsing < -0.2 < 0 < plain
    assert abs(level - plain_level) < 0.05


def test_simulated_files_are_labelled_and_replace_no_real_record(cli, tmp_path):
    written = cli("simulate", "output=demo", *SMALL_SITE)
    assert cli("inspect", f"site.streams={written['streams']}", f"site.eruptions={written['eruptions']}")["simulated"]
    (tmp_path / "streams.csv").write_text("measured")
    assert "not simulated" in cli("simulate", "output=.", exit_code=2)
    assert (tmp_path / "streams.csv").read_text() == "measured"
