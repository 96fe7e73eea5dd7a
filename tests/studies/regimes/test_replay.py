import numpy as np
import pandas as pd
import pytest

from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.regime_map import MapSettings
from eruptcast.data.record import Record
from eruptcast.studies.regimes.figures import causal_figure
from eruptcast.studies.regimes.prepared import prepare
from eruptcast.studies.regimes.replay import replay
from tests.support.tremor import day, steps

STREAMS = steps((14, 50), (12, 150), (19, 50), (2.5, 150), (12.5, 50), (15, 150), (3, 3000))


def replay_of(streams, start=day(28)):  # noqa: B008
    """The start is inside the 30 days on which scaling is otherwise fitted."""
    prepared = prepare(streams, ForecastSettings(), MapSettings(), before=start)
    return replay(prepared.windows(n_jobs=1), prepared.cutter, MapSettings(), 0, start)


@pytest.fixture(scope="module")
def whole():
    return replay_of(STREAMS)


def test_each_change_has_its_beginning_and_the_time_at_which_it_was_known(whole):
    changes = whole.changes
    assert changes["outcome"].tolist() == ["withdrawn", "confirmed", "pending"]
    assert changes["to"].tolist() == ["cluster 1", "cluster 1", "unfamiliar"]
    assert changes["began"].tolist() == [day(45), day(60), day(75)]
    assert (changes["flagged"] - changes["began"]).between(pd.Timedelta("1D"), pd.Timedelta("2D")).all()
    assert changes["confirmed"].dropna().item() == changes["flagged"][1] + pd.Timedelta(days=4.5)
    assert whole.regimes[["start", "end"]].to_numpy().tolist() == [[day(28), day(60)], [day(60), day(75)]]
    assert whole.unfamiliar.iloc[-1][["flagged", "end"]].tolist() == [day(75.5), day(78)]


def test_the_figure_and_the_table_agree_on_what_is_unfamiliar():
    """The last level is that of passing storms, so it fits no cluster, though training has seen its like."""
    found = replay_of(steps(*[(14, 50), (1, 600)] * 5, (10, 50), (12, 600)), day(80))
    spell = found.unfamiliar.iloc[-1]
    assert (spell["start"], spell["end"], spell["days"]) == (day(85), day(97), 12) and spell["alert_days"] < 6
    assert found.regimes.iloc[-1][["name", "days"]].tolist() == ["unfamiliar", 12]
    strip = causal_figure(Record("simulated", None, None), found).axes[2]
    assert [x.get_width() for x in strip.patches if x.get_label() == "unfamiliar"] == found.unfamiliar["days"].tolist()


def test_a_delay_puts_off_the_flag_and_not_the_beginning(whole):
    delay = pd.Timedelta("3h")
    late = replay(whole.windows, whole.map.cutter, MapSettings(), 0, whole.start, delay).changes
    assert late["began"].equals(whole.changes["began"]) and late["flagged"].equals(whole.changes["flagged"] + delay)


def test_a_change_is_known_at_its_flag_and_no_earlier(whole):
    change = whole.changes.iloc[1]
    then = replay_of(STREAMS[STREAMS.index < change["flagged"]]).changes.iloc[-1]
    assert then[["began", "flagged", "outcome"]].tolist() == [change["began"], change["flagged"], "pending"]
    assert len(replay_of(STREAMS[STREAMS.index < change["flagged"] - pd.Timedelta("20min")]).changes) == 1


@pytest.mark.parametrize("cut", [28, 46, 63])
def test_the_future_changes_neither_the_map_nor_any_earlier_window(whole, cut):
    changed = STREAMS.copy()
    changed[day(cut) :] = changed[day(cut) :] ** 2
    other, known = replay_of(changed), whole.windows.times <= day(cut)
    assert other.map == whole.map
    for name, values in vars(whole.reading).items():
        np.testing.assert_array_equal(getattr(other.reading, name)[known], values[known])
    assert (other.reading.cluster[~known] != whole.reading.cluster[~known]).any()
