import shutil
from pathlib import Path

import pytest

from eruptcast.evaluation.gates import Gate
from eruptcast.tracking.registry import artifact_location, find_version, register, registered_model
from eruptcast.tracking.runs import open_run
from eruptcast.tracking.store import open_store
from tests.support.sites import QUICK, SMALL_SITE
from tests.support.trained import another_version, make_champion


@pytest.fixture
def loads(monkeypatch):
    """For tests of the other gates: this one takes seconds, in a process of its own."""
    gate = Gate("loads and reproduces", True, "not run")
    monkeypatch.setattr("eruptcast.tracking.promotion.example_gate", lambda *_: gate)


def stored_files():
    with open_store() as store:
        folder = Path(artifact_location(store, "models:/geyser/1").removeprefix("file://"))
    assert Path.cwd() in folder.parents
    return folder


def test_promotions_overrides_and_rollbacks_are_on_record(geyser, cli, loads):
    assert "no champion" in cli("predict", "model_uri=models:/geyser@champion", "output=p.csv", exit_code=2)
    with open_store() as store:
        store.client.set_registered_model_tag("geyser", "history.note", "a tag of the user's own")
        store.client.update_registered_model("geyser", "Our summit model.")
    assert cli("promote", f"model_uri={geyser['model_uri']}")["champion"] == 1
    assert "no earlier champion" in cli("rollback", exit_code=2)
    another_version()
    assert cli("promote")["champion"] == 2

    other = another_version(horizon="12h")
    refusal = cli("promote", f"model_uri={other}", exit_code=1)
    assert (refusal["promoted"], refusal["champion"]) == (False, 2) and "its horizon is 12h" in refusal["reasons"][0]
    assert "reason" in cli("promote", "promote.override=true", exit_code=2)
    assert cli("promote", "promote.override=true", "promote.reason=a longer view, as asked")["champion"] == 3

    assert [cli("rollback")["champion"] for _ in range(2)] == [2, 1]
    history = cli("models")["models"][0]["history"]
    assert [move["action"] for move in history] == ["promote", "promote", "override", "rollback", "rollback"]
    assert (history[2]["reason"], history[2]["failed_gates"]) == ("a longer view, as asked", ["like the champion"])
    with open_store() as store:
        description = registered_model(store, "geyser").description
    rows = [line for line in description.splitlines() if line.startswith("| 2")]
    assert description.startswith("Our summit model.") and len(rows) == 5 and "a longer view" in rows[2]


def test_a_version_holds_its_gates_from_registration_and_promote_updates_them(geyser, cli, loads):
    def stored():
        version = cli("models")["models"][0]["versions"][0]
        return version["gates_summary"], {gate["name"]: gate for gate in version["gates"]}

    summary, gates = stored()
    assert summary == "passed so far" and f"{geyser['metrics']['brier_skill']:.3f}" in gates["skill"]["figures"]
    assert "no leak" in gates and "loads and reproduces" not in gates
    refusal = cli("promote", "promote.min_brier_skill=0.99", exit_code=1)
    assert stored() == ("FAILED: skill", {gate["name"]: gate for gate in refusal["gates"]})
    cli("promote")
    with open_store() as store:
        card = store.client.get_model_version("geyser", "1").description
    assert stored()[0] == "all passed" and card.count("## Gates") == 1 and "FAIL" not in card and "reproduces" in card


def test_a_model_of_noise_is_refused(cli, loads):
    noise = ["site.simulation.precursor_strength=0", "site.simulation.repose_variation=1"]
    result = cli("train", *SMALL_SITE, *QUICK, *noise, "validation=holdout")
    assert "null test" in cli("models")["models"][0]["versions"][0]["gates_summary"]
    refusal = cli("promote", f"model_uri={result['model_uri']}", exit_code=1)
    assert refusal["champion"] is None and any(reason.startswith("null test: p = ") for reason in refusal["reasons"])
    assert result["simulated"] and "SIMULATED DATA" in Path(result["report"]).read_text()


@pytest.mark.parametrize("name", ["""O'Hare "old" 50%_[x]""", "Kīlauea/summit"])
def test_any_site_name_can_be_listed_promoted_and_rolled_back(geyser, cli, loads, name):
    with open_store() as store:
        first = find_version(store, "models:/geyser/1")
        logged = "models:/" + store.client.get_run(first.run_id).outputs.model_outputs[0].model_id
        similar = name.replace("a", "b", 1).replace("'", "-")
        uris = [register(open_run(store, first.run_id), logged, x, "", first.tags).uri for x in (name, name, similar)]
    make_champion(uris[0])
    assert cli("promote", f"site.name={name}")["champion"] == 2
    assert cli("rollback", f"site.name={name}")["champion"] == 1
    assert [one["model_uri"] for one in cli("models", f"site.name={name}")["models"][0]["versions"]] == uris[:2]


def test_the_gate_runs_the_bundled_code_and_no_override_passes_it(geyser, cli):
    with (stored_files() / "code/eruptcast/tracking/pyfunc.py").open("a") as code:
        code.write("\nright = ServedModel.predict\n")
        code.write("ServedModel.predict = lambda *given, **more: right(*given, **more).assign(probability=0.5)\n")
    refusal = cli("promote", "promote.override=true", "promote.reason=hurry", exit_code=1)
    assert refusal["reasons"][0].startswith("loads and reproduces") and "probability" in refusal["reasons"][0]


@pytest.mark.parametrize(("part", "words"), [("code/eruptcast", "code is missing"), ("data/forecaster", "model.json")])
def test_a_model_that_lost_a_part_is_not_restored(geyser, cli, part, words):
    make_champion()
    make_champion(another_version())
    shutil.rmtree(stored_files() / part)
    refusal = cli("rollback", exit_code=1)
    assert refusal["champion"] == 2 and words in refusal["reasons"][0]
