"""Each way to each verdict, on blocks, where hundreds of passes take no time."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from probe_assets import ProbeError, run_gate, run_search
from probe_assets.search.plan import REVISIONS
from tests.projects import settings_file
from tests.released.blocks import write_dataset

EFFORT = {
    "patch": {"radius": [4, 40]},
    "search": {"faults": ["patch", "exposure"], "draws": 1},
    "gate": {"evaluations": 8, "levels": 1},
    "metamorphic": {"transformations": ["blur"]},
    "compute": {"workers": 1},
}


def model(name):
    return f"tests.commands.block_models:{name}"


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    def make(count):
        folder = tmp_path_factory.mktemp("blocks")
        write_dataset(folder, {"test": count})
        return folder / "data.yaml"

    return {count: make(count) for count in (3, 12)}


@pytest.fixture
def gate(blocks, tmp_path):
    def call(candidate, baseline="plain", images=12, own=None, classes=None, **options):
        settings = EFFORT | {"gate": EFFORT["gate"] | (own or {})}
        settings["model"] = {"classes": classes or {}}
        models = model(candidate), model(baseline)
        return run_gate(*models, blocks[images], out=tmp_path / "g", settings=settings, **options)

    return call


def broken_rules(summary):
    return [(one["rule"], one["tested"]) for one in summary["rules"] if one["status"] == "failed"]


def statuses(summary):
    return {c["check"]: c["status"] for c in summary["checks"] if not (c["class"] or c["fault"])}


def test_a_candidate_that_loses_nothing_passes_every_check(gate):
    summary = gate("with_green")
    assert summary["verdict"] == "passed"
    assert statuses(summary) == {
        **dict.fromkeys(("clean", "spurious", "metamorphic", "everyday", "search"), "passed"),
        "fixed": "not_applicable",
    }


def test_a_loss_that_is_neither_proven_nor_ruled_out_is_exit_2(blocks, probe, tmp_path):
    models, effort = map(model, ("without_the_widest", "plain")), settings_file(tmp_path, EFFORT)
    status, out, error = probe("gate", *models, blocks[12], "--settings", effort)
    assert status == 2 and "The gate cannot tell" in out and "Clean images (inconclusive)" in out
    assert "add about" in error


def test_a_lost_class_fails_on_too_few_images_for_any_interval(gate):
    summary = gate("blind_to_blue", images=3)
    assert (summary["verdict"], broken_rules(summary)) == ("failed", [("lost_class", "blue")])
    assert statuses(summary)["search"] == "unfinished"
    assert {(one["class"], one["verdict"]) for one in summary["regressions"]} == {
        ("blue", "missed")
    }


def test_waived_objects_do_not_make_a_lost_class(gate, tmp_path):
    gate("blind_to_blue")
    blue = pd.read_parquet(tmp_path / "g/pairs.parquet").query(
        "check == 'clean' and `class` == 'blue'"
    )
    waivers = [
        {"image": b.image, "object": int(b.object), "reason": "r"} for b in blue.itertuples()
    ]
    (tmp_path / "w.yaml").write_text(json.dumps({"waivers": waivers}))
    summary = gate("blind_to_blue", waivers=tmp_path / "w.yaml")
    assert broken_rules(summary) == [] and statuses(summary)["clean"] == "passed"


def test_a_class_that_the_candidate_lacks_fails_even_without_labels(gate):
    assert broken_rules(gate("plain", "with_green", images=3)) == [("lacked_class", "green")]


def test_labels_that_neither_model_can_be_judged_on_are_in_the_headline(gate, tmp_path):
    summary = gate("only_red", "only_red", images=3)
    assert list(summary["unjudged"]) == ["blue"]
    headline = (tmp_path / "g/summary.md").read_text().split("<details>")[0]
    assert f"{summary['unjudged']['blue']} labelled objects were not tested" in headline


def test_a_near_miss_of_a_name_is_refused_with_the_mapping_that_mends_it(gate):
    with pytest.raises(ProbeError, match=r'classes: \{"blues": "blue"\}'):
        gate("plural", "plural", images=3)
    assert gate("plural", "plural", images=3, classes={"blues": "blue"})["unjudged"] == {}
    assert gate("plural", "plural", images=3, classes={"blues": "blues"})["unjudged"] != {}


def test_floors_bind_whatever_the_baseline_does(gate):
    floors = [
        {"measure": "recall", "class_name": "red", "at_least": 0.99},
        {"measure": "recall", "class_name": "blue", "at_least": 0.99},
        {"measure": "clean", "at_least": 0.1},
        {"measure": "hold_rate", "fault": "haze", "at_least": 0.9},
    ]
    summary = gate("blind_to_blue", "blind_to_blue", images=3, own={"floors": floors})
    assert broken_rules(summary) == [("floor", "recall of blue"), ("floor", "hold rate under haze")]
    assert summary["verdict"] == "failed"
    assert [one["value"] for one in summary["rules"][:2]] == [1, 0]


@pytest.mark.parametrize(
    ("floor", "message"),
    [
        ({"measure": "recall", "class_name": "blues"}, "Choose from blue, red"),
        ({"measure": "hold_rate", "fault": "glair"}, "Did you mean `glare`"),
        ({"measure": "hold_rate", "fault": "patch"}, "a patch has no hold rate"),
        ({"measure": "recall", "fault": "glare"}, "needs `hold_rate`"),
    ],
)
def test_a_wrong_floor_is_refused(gate, floor, message):
    with pytest.raises(ProbeError, match=message):
        gate("plain", own={"floors": [floor | {"at_least": 0.5}]})


def test_failures_that_the_baseline_withstands_must_stay_away(gate, blocks, tmp_path):
    search = {"faults": ["sticker"], "images": 12, "draws": 1}
    found = tmp_path / "found"
    run_search(model("fragile"), blocks[12], out=found, settings=EFFORT | {"search": search})
    lenient = {"tolerances": dict.fromkeys(("everyday", "metamorphic"), 1)}
    summary = gate("fragile", own=lenient, failures=[found])
    (fixed,) = (c for c in summary["checks"] if c["check"] == "fixed" and c["class"] is None)
    assert (fixed["status"], fixed["baseline"], fixed["candidate"]) == ("failed", 1, 0)
    named = {one["id"] for one in summary["regressions"] if one["check"] == "fixed"}
    assert named and named <= set(pd.read_parquet(found / "failures.parquet")["id"])


COUNTED = """
from pathlib import Path
from tests.released.blocks import make_detector

def load():
    plain = make_detector()

    def detect(images):
        with Path(__file__).with_name("seen").open("a") as file:
            file.write("." * len(images))
        return plain(images)

    detect.names = plain.names
    return detect

load.digest = "always the same"
"""


def test_a_restored_cache_spares_the_baseline_its_passes(blocks, probe, tmp_path, monkeypatch):
    def passes(cache):
        Path("seen").write_text("")
        flags = "--cache", cache, "--settings", settings_file(tmp_path, EFFORT)
        status, _, error = probe("gate", model("with_green"), "counted:load", blocks[12], *flags)
        assert status == 0, error
        return len(Path("seen").read_text())

    Path("counted.py").write_text(COUNTED)
    first = passes(tmp_path / "cache")
    shutil.rmtree("probe-gate")
    assert passes((tmp_path / "cache").rename(tmp_path / "restored")) < first / 10
    monkeypatch.setitem(REVISIONS, "guided", REVISIONS["guided"] + 1)
    assert passes(tmp_path / "restored") > first / 2, "a revised method must search it again"
