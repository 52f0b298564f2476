"""Each way to each verdict, on blocks, where hundreds of passes take no time."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from probe_assets import ProbeError, run_gate, run_search
from probe_assets.execution import engine
from probe_assets.gate.result import GateResult
from probe_assets.search.field_cases import judge_cases
from probe_assets.storage.results import load_result
from tests.projects import settings_file
from tests.released.blocks import write_dataset
from tests.support import REPOSITORY, fenced_blocks, run

EFFORT = {
    "patch": {"radius": [4, 40]},
    "search": {"faults": ["patch", "exposure"]},
    "gate": {"evaluations": 8, "levels": 1, "draws": 1},
    "metamorphic": {"transformations": ["blur"]},
    "compute": {"workers": 1},
}


def model(name):
    return f"tests.commands.block_models:{name}"


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    def make(count, split="test", **size):
        folder = tmp_path_factory.mktemp("blocks")
        write_dataset(folder, {split: count}, **size)
        return folder / "data.yaml"

    others = {"wide": make(8, width=256), "case": make(1, height=144), "train": make(6, "train")}
    return {count: make(count) for count in (3, 12)} | others


@pytest.fixture
def gate(blocks, tmp_path):
    def call(candidate, baseline="plain", images=12, own=None, classes=None, **options):
        settings = EFFORT | {"gate": EFFORT["gate"] | (own or {})}
        settings["model"] = {"classes": classes or {}}
        models = model(candidate), model(baseline)
        return run_gate(*models, blocks[images], out=tmp_path / "g", settings=settings, **options)

    return call


def broken_rules(summary):
    return [(one["rule"], one["subject"]) for one in summary["rules"] if one["status"] == "failed"]


def statuses(summary):
    return {c["check"]: c["status"] for c in summary["checks"] if not (c["class"] or c["fault"])}


def test_a_candidate_that_loses_nothing_passes_every_check(gate):
    summary = gate("with_green")
    assert summary["verdict"] == "passed"
    assert statuses(summary) == {
        **dict.fromkeys(("clean", "spurious", "metamorphic", "everyday", "search"), "passed"),
        "fixed": "not_applicable",
    }
    wholes = [c for c in summary["checks"] if c["pairs"] and not (c["class"] or c["fault"])]
    reaching = sum(one["loss_interval"][1] >= one["limit"] for one in wholes)
    assert f"{reaching} checks saw no loss at all, but could not rule" in summary["headline"][0]


def test_a_loss_that_is_neither_proven_nor_ruled_out_is_exit_2(blocks, probe, tmp_path):
    models, effort = map(model, ("without_the_widest", "plain")), settings_file(tmp_path, EFFORT)
    status, out, error = probe("gate", *models, blocks[12], "--settings", effort, "--cache", "kept")
    assert status == 2 and "The gate cannot tell" in out and "Clean images (inconclusive)" in out
    assert "add about" in error
    again, *_ = json.loads(Path("probe-gate/summary.json").read_text())["next_steps"]
    assert again["command"].startswith("probe gate") and "--cache kept" in again["command"]


def test_a_box_that_partly_overlaps_an_object_is_a_false_detection(gate, blocks):
    summary = gate("doubling")
    labels = [
        line
        for one in blocks[12].parent.glob("*/labels/*")
        for line in one.read_text().splitlines()
    ]
    whole, red = (one for one in summary["checks"] if one["check"] == "spurious" and one["loss"])
    assert (whole["status"], whole["tolerance"], whole["limit"]) == ("failed", 0.01, 0.05)
    assert whole["candidate"] == pytest.approx(sum(one[0] == "0" for one in labels) / len(labels))
    assert (red["class"], red["candidate"]) == ("red", 1)
    assert summary["regressions"][0]["verdict"] == "spurious"


@pytest.mark.parametrize(
    "arguments",
    [
        [model("exits_at_once"), model("plain")],
        [model("exits_in_a_call"), model("plain")],
        ["exits_on_import:load", model("plain")],
        [model("with_green"), model("plain"), "--settings", "absent.yaml"],
    ],
)
def test_a_run_with_no_verdict_exits_2_and_leaves_no_earlier_pass(
    gate, blocks, probe, tmp_path, arguments
):
    assert gate("with_green", own={"images": 5})["verdict"] == "passed"
    Path("exits_on_import.py").write_text("import sys\nsys.exit()")
    status, _, error = probe("gate", *arguments, blocks[3], "--out", tmp_path / "g")
    assert status == 2, error
    assert not [
        file
        for file in (tmp_path / "g").glob("*.*")
        if file.is_file() and b"passed" in file.read_bytes()
    ]
    assert load_result(tmp_path / "g", GateResult).exit_status() == 2
    assert gate("blind_to_blue", images=3)["verdict"] == "failed"


def test_training_images_and_their_copies_are_not_judged(gate, blocks, tmp_path):
    with pytest.raises(ProbeError, match="training"):
        gate("plain", images="train")
    write_dataset(tmp_path / "d", {"train": 2, "test": 1})
    for part in ("images/train0.png", "labels/train0.txt"):
        shutil.copy(tmp_path / "d/train" / part, tmp_path / "d/test" / part)
    models = model("blind_to_blue"), model("plain")
    summary = run_gate(*models, tmp_path / "d/data.yaml", out=tmp_path / "g", settings=EFFORT)
    assert summary["images"] == 1 and any("cop" in note for note in summary["notes"])


def test_a_loss_on_one_test_set_fails_and_replays(gate, blocks, probe):
    summary = gate("blind_when_wide", test_sets={"old": blocks[3], "new": blocks["wide"]})
    verdicts = {name: one["verdict"] for name, one in summary["by_test_set"].items()}
    assert (summary["verdict"], verdicts) == ("failed", {"old": "passed", "new": "failed"})
    status, out, error = probe(*shlex.split(summary["regressions"][0]["replay"])[1:], "--json")
    assert status == 0, error
    assert [one["verdict"] for one in json.loads(out)["by_model"].values()] == ["correct", "missed"]

    summary = gate("plain", "blind_when_wide", images=3, test_sets={"new": blocks["wide"]})
    assert any("test set new, the candidate is better" in line for line in summary["headline"])
    (audit,) = (one["command"] for one in summary["next_steps"] if "probe audit" in one["command"])
    assert "--test-set" in audit


@pytest.mark.parametrize(
    ("candidate", "baseline", "must_pass", "rule"),
    [
        ("faint_one_flipped", "one_faint", False, ("open_case", "warning")),
        ("faint_one_flipped", "one_faint", True, ("open_case", "warning")),
        ("faint_one_flipped", "faint_one_flipped", True, ("open_case", "failed")),
        ("firm_one_lost", "one_faint", False, ("lost_case", "failed")),
        ("firm_one_lost", "faint_one_flipped", False, ("lost_case", "failed")),
        ("firm_one_lost", "only_the_first", False, ("open_case", "warning")),
    ],
)
def test_a_case_is_held_by_its_objects(gate, blocks, candidate, baseline, must_pass, rule):
    own = {"cases_must_pass": must_pass}
    summary = gate(candidate, baseline, images=3, own=own, cases=[blocks["case"]])
    assert [(one["rule"], one["status"]) for one in summary["rules"] if "case" in one["rule"]] == [
        rule
    ]


def test_the_reason_for_a_case_is_held_even_if_it_is_borderline(gate, blocks, monkeypatch):
    def with_reasons(*arguments):
        judged = judge_cases(*arguments)
        judged.tables.objects["is_reason"] = judged.tables.objects["object"] == 1
        return judged

    monkeypatch.setattr("probe_assets.gate.field_cases.judge_cases", with_reasons)
    summary = gate("faint_one_flipped", "one_faint", images=3, cases=[blocks["case"]])
    assert ("lost_case", "test/images/test0.png") in broken_rules(summary)
    assert (summary["regressions"][0]["check"], summary["regressions"][0]["object"]) == ("cases", 1)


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
    monkeypatch.setattr(engine, "REVISION", engine.REVISION + 1)
    assert passes(tmp_path / "restored") > first / 2, "revised work must be done again"


def test_the_manuals_recipe_adds_a_check_with_one_file_and_one_line(blocks, tmp_path):
    manual = REPOSITORY / "docs/gate.md"
    package = shutil.copytree(REPOSITORY / "probe_assets", tmp_path / "probe_assets")
    (package / "gate/checks/recall.py").write_text(*fenced_blocks(manual, "py"))
    line, opening = (
        re.search(r"add `(.+?)` to `ALLOWANCES`", manual.read_text())[1],
        "ALLOWANCES = {",
    )
    settings = package / "settings/gate.py"
    settings.write_text(settings.read_text().replace(opening, opening + line))

    own = settings_file(tmp_path, EFFORT | {"gate": {"limits": {"recall": 0.2}}})
    command = "env", f"PYTHONPATH={REPOSITORY}", sys.executable, "-m", "probe_assets", "gate"
    models = model("blind_to_blue"), model("plain")
    run(*command, *models, blocks[12], "--settings", own, cwd=tmp_path, status=1)
    result = load_result(tmp_path / "probe-gate", GateResult)
    recall = result.whole("recall")
    assert (recall.status, recall.limit, recall.title) == ("failed", 0.2, "Recall")
    named = next(one for one in result.regressions if one.check == "recall")
    assert named.sentence.startswith("On the clean image: blue is missed")
