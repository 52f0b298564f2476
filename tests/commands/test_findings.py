"""What a search and an audit conclude, as `--json` and the page give it."""

import re
import shlex
from pathlib import Path

import cv2
import pandas as pd
import pytest

from probe_assets import run_audit, run_replay, run_search
from probe_assets.advice.commands import Commands
from probe_assets.analysis.audit_result import AuditResult, conclude_audit
from probe_assets.analysis.search_result import SearchResult
from probe_assets.analysis.stored import Stored
from probe_assets.core.progress import Progress
from probe_assets.datasets.cases import CHOSEN_BY_HAND
from probe_assets.datasets.reader import read_dataset
from probe_assets.storage.results import load_result
from tests.released.blocks import write_dataset
from tests.support import visit

PLAIN = "tests.released.blocks:make_detector"
DARKNESS = {"faults": ["exposure"], "fault_limits": {"exposure": {"darker": 1.5, "brighter": 0}}}
SETTINGS = {"search": DARKNESS | {"draws": 1, "evaluations": 6}, "compute": {"workers": 1}}


def model(name):
    return f"tests.report.models:{name}"


@pytest.fixture
def blocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_dataset(Path("blocks"), {"train": 1, "test": 6})
    return Path("blocks")


def darkened(folder, count, split="test"):
    """Other scenes than the first 7, as a dimmer camera takes them."""
    write_dataset(folder, {"val": 7, split: count})
    for path in folder.glob(f"{split}/images/*"):
        image = cv2.imread(str(path)).astype(int)
        grey = image[..., 1:2]
        cv2.imwrite(str(path), (image - grey + grey // 3).astype("uint8"))
    return folder


def test_a_model_that_sees_a_part_in_every_corner_does_not_hold(blocks):
    (blocks / "test/labels/test0.txt").write_text("")
    cv2.imwrite(
        str(blocks / "test/images/test0.png"), cv2.imread("blocks/test/images/test0.png", 0)
    )
    found = run_search(model("sees_a_corner"), blocks, out="found", settings=SETTINGS)
    assert (found["false_detections"], found["images"], found["backgrounds"]) == (6, 5, 1)
    assert (found["finding"]["tone"], found["spurious"]) == ("bad", 0)
    assert "It makes 6 false detections on 6 clean images." in found["headline"]
    assert [one["verdict"] for one in found["label_doubts"]] == ["spurious"] * 6
    assert found["next_steps"][0]["title"] == "Review 6 false detections on clean images"
    assert load_result(Path("found"), SearchResult).dump() == found

    models = [model("sees_a_corner"), PLAIN]
    again = run_replay(found["worst_failure"]["id"], failures="found", models=models, out="again")
    assert [one["verdict"] for one in again["by_model"].values()] == ["spurious", "correct"]


def test_false_detections_under_an_everyday_fault_are_enough_to_break_a_model(blocks):
    found = run_search(model("sees_a_corner_in_the_dark"), blocks, out="found", settings=SETTINGS)
    assert (found["false_detections"], found["broken"]) == (0, 0)
    assert found["spurious"] == found["spurious_by_fault"]["exposure"] > 0
    assert found["finding"]["label"] == "Breaks under faults"


def test_an_audit_counts_both_models_false_detections(blocks):
    audited = run_audit(PLAIN, model("sees_a_corner"), blocks, out="audited", settings=SETTINGS)
    assert audited["false_detections"] == {"old": 0, "new": 6, "fall_interval": [-1, -1]}
    assert (audited["finding"]["tone"], audited["fresh_search"]["gain"]) == ("bad", 0)


def test_without_labels_a_page_speaks_of_none_and_points_to_drift(blocks, page):
    frames = Path("frames")
    (blocks / "test/images").rename(frames)
    settings = SETTINGS | {"search": SETTINGS["search"] | {"label_confidence": 0.3}}
    found = run_search(PLAIN, frames, out="found", settings=settings)
    assert found["failures"] and found["false_detections"] is None
    assert visit(page, Path("found/report.html").absolute()) == []
    page.get_by_text("side by side").first.click()
    said = page.locator("body").inner_text() + " ".join(found["headline"])
    assert not re.findall(
        r"(?:the|its|A) label\b|right when clean|wrong when clean|IoU|[Ff]alse", said
    )
    assert shlex.split(found["next_steps"][0]["command"])[:2] == ["probe", "drift"]


def test_each_test_set_is_judged_apart_and_a_loss_on_one_is_the_finding(blocks):
    sets = {"dim": darkened(Path("dim"), 6), "bright": blocks}
    settings = SETTINGS | {"search": {"faults": ["sticker"], "draws": 1, "evaluations": 3}}
    audited = run_audit(
        PLAIN, model("blind_in_the_dark"), blocks, out="audited", settings=settings, test_sets=sets
    )
    dim, bright = audited["by_test_set"].values()
    assert (dim["finding"], dim["change"]["map50_95_interval"]) == ("worse", [-1, -1])
    assert (bright["finding"], bright["change"]["map50_95"]) == ("unclear", 0)
    assert (audited["finding"]["tone"], audited["finding"]["label"]) == ("bad", "Worse on dim")
    assert any("--test-set dim=dim" in step["command"] for step in audited["next_steps"])

    # The same loss on the old camera, with no clear gain on the new one, is as bad.
    cameras = {"by_test_set": {}, "new_camera": bright, "old_camera": dim}
    stored = Stored(
        Path("audited"), read_dataset(blocks, Progress()), Commands(Path(), "", [PLAIN])
    )
    finding = conclude_audit(AuditResult.model_validate(audited | cameras), stored).finding
    assert (finding.tone, finding.label) == ("bad", "Worse on the old camera")

    gain = dim | {"change": dim["change"] | {"map50_95_interval": [0.1, 0.2]}}
    better = AuditResult.model_validate(audited | {"by_test_set": {"dim": gain}})
    assert conclude_audit(better, stored).finding.label.startswith("Better on dim")


@pytest.mark.parametrize("held_out", [6, 0])
def test_held_out_cases_give_an_audits_first_line(blocks, held_out):
    cases = darkened(Path("dim"), 8) / "test"
    (cases / "classes.txt").write_text("red\nblue\n")
    Path("dim/data.yaml").unlink()
    rows = [(f"test{n}.png", "dim", "yes" if n < held_out else "no") for n in range(8)]
    pd.DataFrame(rows, columns=["image", "note", "held_out"]).to_csv(
        cases / "cases.csv", index=False
    )
    audited = run_audit(
        model("blind_in_the_dark"), PLAIN, blocks, out="audited", settings=SETTINGS, cases=[cases]
    )
    assert load_result(Path("audited"), AuditResult).dump() == audited
    assert any("--cases dim/test" in step["command"] for step in audited["next_steps"])
    assert (CHOSEN_BY_HAND in audited["notes"]) == bool(held_out)
    if not held_out:
        assert audited["new_camera"] is None and "No field case is held out" in str(
            audited["notes"]
        )
        return
    assert audited["headline"][0] == (
        "On the new camera, mAP50-95 goes from 0.00 to 1.00 on 6 held-out images, a change of "
        "+1.00 (95% interval +1.00 to +1.00). On the old one, mAP50-95 goes from 1.00 to 1.00 on "
        "6 held-out images, a change of +0.00 (95% interval +0.00 to +0.00)."
    )
    assert audited["finding"]["label"] == "Better on the new camera"
