from pathlib import Path

from matplotlib.image import imread


def test_the_report_on_a_simulated_site(cli):
    report = cli("inspect", "site.simulation.length=60d", "output=figures")
    assert report["simulated"]
    assert {item["stream"] for item in report["findings"] if item["kind"] == "coverage"} >= {"rsam", "dsar"}
    assert sorted(report["figures"]) == ["onsets", "record"]
    assert all(imread(path).std() > 0 for path in report["figures"].values())


def test_markup_in_names_is_drawn_as_text(cli):
    Path("a.csv").write_text("time,$\\nonsense{$,empty\n2018-01-01,1,\n2018-01-02,2,\n2018-01-04,-9999,\n")
    report = cli("inspect", "site.streams=a.csv", "site.name=<b>$x^$", "site.eruptions=2018-01-02T10:00Z", "output=.")
    [junk] = [item for item in report["findings"] if item["kind"] == "junk"]
    assert (junk["stream"], junk["start"]) == ("$\\nonsense{$", "2018-01-04T00:00:00Z")
    assert Path("onsets.png").is_file()


def test_mistakes_are_named(cli):
    Path("file").touch()
    assert "absent.csv does not exist" in cli("inspect", "site.streams=absent.csv", exit_code=2)
    assert "name a folder" in cli("inspect", "output=file", exit_code=2)
    assert "nothing to inspect" in cli("inspect", "site=own", exit_code=2)
