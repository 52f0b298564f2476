"""Everyday faults, and one of a user's own, through every command on a real model."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import torch

from probe_assets import (
    ProbeError,
    judge,
    load_failures,
    run_audit,
    run_export,
    run_gate,
    run_replay,
    run_search,
)
from probe_assets.catalogue.relocation import relocate
from probe_assets.core.paths import shown_path
from probe_assets.datasets.dataset import EarlierImage
from probe_assets.demo.scenes import render_dataset
from probe_assets.detectors.checkpoint import load_network
from tests.support import STARTER

OWN = "docs.examples.oil_film:OilFilm"
FAULTS = ["patch", "sticker", "defocus", OWN]
EFFORT = {
    "search": {
        "faults": FAULTS,
        "fault_limits": {"sticker": 0.3, "defocus": 0.2, OWN: 1},
        "images": 2,
        "evaluations": 24,
        "draws": 1,
    },
    "compute": {"workers": 1},
}


def with_search(**changes):
    return EFFORT | {"search": EFFORT["search"] | changes}


@pytest.fixture(scope="module")
def found(scenes, tmp_path_factory):
    out = tmp_path_factory.mktemp("found")
    run_search(STARTER, scenes, out=out, settings=with_search(split="train"))
    return out


def test_the_summary_gives_each_fault_and_their_mean(found):
    summary, failures = json.loads((found / "summary.json").read_text()), load_failures(found)
    by_fault, frame = summary["by_fault"], failures.to_frame()
    assert list(by_fault) == FAULTS and 2 * 24 < summary["evaluations"] <= 2 * (24 + 24)
    scores = [one["robustness"] for one in by_fault.values()]
    assert summary["robustness"] == pytest.approx(np.mean(scores))
    assert [one["hold_rate"] is None for one in by_fault.values()] == [True, False, False, False]
    for name in FAULTS[1:]:
        severities = frame.loc[frame["kind"] == name, "severity"]
        unbroken = summary["clean_correct"] - len(severities)
        assert by_fault[name]["broken"] == len(severities) > 0
        expected = (severities.sum() + unbroken) / summary["objects"]
        assert by_fault[name]["robustness"] == pytest.approx(expected)
    assert by_fault["sticker"]["median_failure"] in (found / "report.html").read_text()
    patches = frame[frame["kind"] == "patch"]
    box_share = (patches["x2"] - patches["x1"]) * (patches["y2"] - patches["y1"]) / 384**2
    assert (patches["object_budget"] * box_share).tolist() == pytest.approx(patches["budget"])


def test_every_failure_draws_itself_and_replays_in_plain_ultralytics(found, starter):
    failures, class_ids = load_failures(found), {name: n for n, name in starter.names.items()}
    assert [failure.id for failure in failures] == failures.to_frame()["id"].tolist()
    for failure in failures:
        seen = starter.predict(failure.image(), conf=0.05, verbose=False)[0].boxes.data
        truth = [[*failure.xyxy, class_ids[failure.class_name]]]
        assert judge(truth, seen.numpy()) == [failure.verdict], failure


def test_replay_and_export_write_the_same_pixels_for_every_kind(found, scenes, tmp_path):
    exported = run_export(found, scenes, out=tmp_path / "export")
    assert set(exported["images_by_fault"]) == set(FAULTS)
    first_of_kind = {failure.kind: failure for failure in reversed(list(load_failures(found)))}
    for failure in first_of_kind.values():
        image = cv2.imread(str(tmp_path / f"export/images/{failure.id}.png"))
        assert np.array_equal(image, failure.image())
    own = first_of_kind[OWN]
    replayed = run_replay(own.id, failures=found, out=tmp_path / "replay")
    assert [one["verdict"] for one in replayed["by_model"].values()] == [own.verdict]
    assert replayed["description"] == own.description
    assert np.array_equal(cv2.imread(str(tmp_path / "replay/perturbed.png")), own.image())


def test_a_catalogue_asks_for_its_dataset_when_that_has_moved(found, scenes, tmp_path):
    moved = shutil.copytree(found, tmp_path / "found")
    summary = json.loads((moved / "summary.json").read_text())
    gone = summary["data"] | {"name": "gone"}
    (moved / "summary.json").write_text(json.dumps(summary | {"data": gone}))
    with pytest.raises(ProbeError, match="Pass it as `data`"):
        next(iter(load_failures(moved))).image()
    assert next(iter(load_failures(moved, data=scenes))).image().shape == (384, 384, 3)


def test_failures_follow_their_objects_into_a_larger_export(found, dataset):
    earlier = [EarlierImage(s.sha256, "", b"", "train", 384, 384, s.name) for s in dataset.samples]
    doubled = [
        replace(s, sha256=s.name, height=768, width=768, truth=s.truth * [2, 2, 2, 2, 1])
        for s in dataset.samples
    ]
    stored = load_failures(found).to_frame()
    present, gone = relocate(stored, replace(dataset, samples=doubled, earlier=earlier))
    assert gone.empty and present["id"].tolist() == stored["id"].tolist()
    for old, new in zip(stored["perturbation"], present["perturbation"], strict=True):
        old, new = json.loads(old), json.loads(new)
        (length,) = {"radius", "box", "side"} & old.keys() - ({"radius"} if "box" in old else set())
        assert new[length] == pytest.approx(2 * np.array(old[length]))


@pytest.fixture(scope="module")
def timid(tmp_path_factory):
    """Less sure of everything, so that milder faults break it."""
    network = load_network(STARTER, trust=False, origin="starter")
    for branch in network.model[-1].cv3:
        branch[-1].bias.data -= 2.5
    path = tmp_path_factory.mktemp("planted") / "timid.pt"
    torch.save({"model": network, "train_args": network.args}, path)
    return path


def test_an_audit_names_the_faults_that_got_worse(timid, tmp_path, tmp_path_factory):
    data = render_dataset(tmp_path_factory.mktemp("data"), {"test": 10}, holders=True, seed=77)
    effort = with_search(faults="sticker,defocus", images=10, evaluations=4)
    by_fault = run_audit(STARTER, timid, data, out=tmp_path, settings=effort)["by_fault"]
    assert {name: one["finding"] for name, one in by_fault.items()} == {
        "sticker": "worse",
        "defocus": "worse",
    }
    for one in by_fault.values():
        assert one["replay"]["failures"] == one["old"]["broken"] > 0
    assert "It is clearly worse under" in (tmp_path / "report.html").read_text()


def test_the_gate_compares_hold_rates_and_names_a_failure_that_replays(scenes, timid, tmp_path):
    effort = with_search(faults="sticker,defocus") | {
        "gate": {"fewest_groups": 2, "levels": 1, "false_alarms": 0.5},
        "metamorphic": {"transformations": ["blur"]},
    }
    summary = run_gate(timid, STARTER, scenes, out=tmp_path / "gate", settings=effort)
    overall = {(one["check"], one["fault"]): one for one in summary["checks"] if not one["class"]}
    assert ("search", None) not in overall and ("everyday", "defocus") in overall
    assert overall["everyday", None]["status"] == summary["verdict"] == "failed"
    named = next(one for one in summary["regressions"] if one["check"] == "everyday")
    replayed = run_replay(named["id"], failures=tmp_path / "gate", out=tmp_path / "replay")
    assert replayed["by_model"][shown_path(timid)]["verdict"] == named["verdict"]


@pytest.mark.parametrize("source", ["frames", "line.avi"])
def test_without_labels_the_models_detections_stand_in(source, dataset, probe):
    images = [sample.read_image() for sample in dataset.samples[:2]]
    if source == "frames":
        Path(source).mkdir()
        for number, image in enumerate([*images, np.zeros_like(images[0])]):
            cv2.imwrite(f"frames/{number}.png", image)
    else:
        video = cv2.VideoWriter(source, cv2.VideoWriter.fourcc(*"MJPG"), 5, (384, 384))
        for image in [*images, np.zeros_like(images[0])]:
            video.write(image)
        video.release()
    flags = "--faults", "sticker", "--evaluations", 3, "--workers", 1
    status, out, notes = probe("search", STARTER, source, *flags)
    assert status == 0 and "2 of 3 images have such" in notes and "hold rate" in out
    assert "These images have no labels" in Path("probe-search/report.html").read_text()
    failures = pd.read_parquet("probe-search/failures.parquet")
    assert len(failures) and not failures["labelled"].any()
    replayed = run_replay(failures["id"][0], failures="probe-search", out="replayed")
    assert [one["verdict"] for one in replayed["by_model"].values()] == [failures["verdict"][0]]


@pytest.mark.parametrize("command", ["search", "audit", "gate"])
def test_a_wrong_fault_is_refused_before_anything_is_read(command, probe):
    models = ["missing.pt"] * (1 if command == "search" else 2)
    status, _, error = probe(command, *models, "nowhere", "--faults", "glare,stiker")
    assert status == 2 and "Did you mean `sticker`?" in error


def test_a_class_is_judged_at_its_own_confidence(scenes, tmp_path):
    effort = with_search(faults="patch,haze", images=1, evaluations=12, split="train")
    verdicts = {"confidence": {"screw": 0.9999, "default": 0.3}}
    run_search(STARTER, scenes, out=tmp_path, settings=effort | {"verdicts": verdicts})
    objects = pd.read_parquet(tmp_path / "objects.parquet")
    is_screw = objects["true_class"] == "screw"
    assert set(objects["clean_verdict"][is_screw]) == {"missed"}
    assert objects["broken"][~is_screw].any()


def test_a_search_that_breaks_nothing_scores_its_clean_accuracy(scenes, tmp_path):
    effort = with_search(faults="haze", fault_limits={"haze": 1e-4}, images=1, evaluations=1)
    summary = run_search(STARTER, scenes, out=tmp_path, settings=effort)
    assert summary["failures"] == len(load_failures(tmp_path)) == 0
    assert summary["robustness"] == summary["clean_correct"] / summary["objects"] > 0
