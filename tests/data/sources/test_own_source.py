import pandas as pd
import pytest

from eruptcast.config.compose import compose
from eruptcast.data.record import load_record
from eruptcast.errors import UserError
from eruptcast.schema import FullConfig

MODULE = """
import pandas as pd
from eruptcast.data.sources import Supply

class Barometer:
    def __init__(self, level, onsets=None):
        self.level, self.onsets = level, onsets

    def read(self, request):
        times = pd.date_range("2020-05-01", periods=3, freq="1h")
        return Supply(pd.DataFrame({"pressure": self.level}, times), self.onsets, credit="From the weather service.")
"""
OWN = ("site.sources.weather._target_=own_weather.Barometer", "site.sources.weather.level=990")


@pytest.fixture
def load(save, monkeypatch):
    monkeypatch.syspath_prepend(save(MODULE, "own_weather.py").parent)
    return lambda *overrides: load_record(compose(FullConfig, overrides))


def test_a_class_of_ones_own_is_a_whole_site(load):
    record = load(*OWN, "site.sources.weather.onsets=['2020-05-01T01:30Z']")
    assert (record.streams["pressure"].tolist(), len(record.catalogue)) == ([990] * 3, 1)
    assert (record.name[:8], record.simulated, record.credit) == ("weather-", False, "From the weather service.")


def test_it_joins_the_sites_files_on_the_coarser_grid(load, save):
    times = pd.date_range("2020-05-01", periods=6, freq="30min", name="time")
    path = save(pd.DataFrame({"tilt": [1, 3, 5, -9999, 7, 9]}, times).to_csv())
    assert load(*OWN, f"site.streams={path}").streams.to_dict("list") == {"tilt": [2, 5, 8], "pressure": [990] * 3}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("site.sources.weather._target_=own_weather.Missing", "cannot be imported"),
        ("site.sources.weather._target_=own_weather.Supply", "not a class with a method read"),
        ("site.sources.weather.height=2", "site.sources.weather: .*height"),
        ("site.timezone=Asia/Tokyo", "site.streams_timezone"),
    ],
)
def test_its_mistakes_are_named(load, override, message):
    with pytest.raises(UserError, match=message):
        load(*OWN, override)
