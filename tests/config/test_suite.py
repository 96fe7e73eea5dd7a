from datetime import timedelta

import pytest

from eruptcast.config.suite import read_suite
from eruptcast.errors import UserError
from eruptcast.schema import compose_config

SUITE = "site.name,site.streams,site.eruptions,scales.horizon,model\n007,,a b/é.csv,6h,renewal\nb,s*.csv,/e.csv,,\n"


def rows(tmp_path, text, *overrides):
    (file := tmp_path / "suite" / "sites.csv").parent.mkdir(exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_suite(file, compose_config([f"suite={file}", *overrides]))


def test_a_row_is_laid_over_the_command_line_with_paths_from_the_files_folder(tmp_path):
    first, second = (row.config for row in rows(tmp_path, SUITE, "scales.horizon=2h", "model=consensus"))
    assert (first.site.name, first.site.streams, first.site.eruptions) == ("007", None, f"{tmp_path}/suite/a b/é.csv")
    assert (second.site.streams, second.site.eruptions) == (f"{tmp_path}/suite/s*.csv", "/e.csv")
    assert (first.scales.horizon, second.scales.horizon) == (timedelta(hours=6), timedelta(hours=2))
    assert [first.model, second.model] == [compose_config([f"model={x}"]).model for x in ("renewal", "consensus")]


def test_a_row_gets_the_settings_that_train_would(tmp_path):
    own, simulated = rows(tmp_path, "site.eruptions,site.simulation.length\n/e.csv,\n,70d\n")
    assert own.config.model_copy(update={"suite": None}) == compose_config(["site.eruptions=/e.csv"])
    assert simulated.config.site.simulation.length == timedelta(days=70)


def test_a_suite_as_a_spreadsheet_saves_it_reads_the_same(tmp_path):
    saved = (
        "\ufeffsep=;\r\nOur sites;;\r\n"
        + SUITE.replace(",", " ; ").replace("\n", ";\r\n")
        + ";;;;\r\n# c;;c.csv\r\n\r\n"
    )
    assert rows(tmp_path, saved) == rows(tmp_path, SUITE)


def test_a_bad_row_names_its_fault_and_spares_the_others(tmp_path):
    text = 'site.name,site.eruptions,scales.horizon\na,e.csv,soon\nb,,6h\n,e.csv,6h,1\nd,"[2020-01-01,2020-02-01]",6h\n'
    found = rows(tmp_path, text)
    for row, words in zip(found, ["not a duration", "names no data", "Row 4 has a cell under no key"], strict=False):
        assert words in row.error
    assert found[3].config.site.eruptions == ("2020-01-01", "2020-02-01")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "lists no site"),
        ("site.name\n", "lists no site"),
        ("site.name,site.name\n1,2", "two columns"),
        (b"site.name\n\xb5", "UTF-8"),
    ],
)
def test_a_file_that_is_no_suite_is_refused(tmp_path, text, words):
    with pytest.raises(UserError, match=words):
        rows(tmp_path, text)
