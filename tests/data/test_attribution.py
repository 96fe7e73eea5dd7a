from eruptcast.data.attribution import GEYSERTIMES_CREDIT, write_attribution


def test_only_a_credited_table_gets_a_notice(tmp_path):
    write_attribution(tmp_path / "own.csv", None)
    write_attribution(tmp_path / "forecast.csv", GEYSERTIMES_CREDIT)
    (notice,) = tmp_path.iterdir()
    assert notice.name == "forecast.csv.attribution.txt"
    assert "Open Database License" in notice.read_text()
