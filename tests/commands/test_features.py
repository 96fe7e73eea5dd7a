import pandas as pd

from eruptcast.data.io.output import write_table
from tests.support.tremor import day, steps

KEYS = ["site.streams=streams.parquet", "features.regimes=true", "features.calculators=minimal", "scales.window=12h"]


def test_exported_regime_features_know_nothing_of_later_data(cli):
    streams, matrices = steps(*[(12, 50), (8, 150)] * 4), []
    for table in (streams, streams.mask(pd.Series(streams.index >= day(60), streams.index), 7 * streams, axis=0)):
        write_table(table, "streams.parquet")
        cli("features", *KEYS, "output=features.parquet")
        matrices.append(pd.read_parquet("features.parquet").set_index("time").filter(like="regime__"))
    pd.testing.assert_frame_equal(matrices[0][: day(60)], matrices[1][: day(60)])
    assert not matrices[0].equals(matrices[1])
    assert matrices[0][: day(29.9)].isna().all(axis=None) and matrices[0][day(30) :].notna().all(axis=None)
