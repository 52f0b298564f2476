import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from probe_assets import ProbeError
from probe_assets.analysis import suites
from probe_assets.catalogue.columns import FAILURES
from probe_assets.core.progress import Progress
from probe_assets.datasets.frames import read_frames
from probe_assets.datasets.quality import validate
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.snapshot import write_snapshot
from probe_assets.demo.scenes import HOLDER, render_scene
from probe_assets.execution.context import Context
from probe_assets.settings.project import DatasetSettings
from probe_assets.settings.root import Settings
from probe_assets.storage.results import writing
from probe_assets.workflows.snapshot import snapshot
from tests.datasets.building import PICTURE, build, read


def take(data, folder):
    context = Context(Settings(), state=folder / "state")
    return snapshot(DatasetSettings(source=str(data), follows="none"), folder / "d1", context)


def test_a_snapshot_outlives_its_source(own_scenes, dataset, tmp_path):
    summary = take(own_scenes, tmp_path)
    shutil.rmtree(own_scenes.parent)
    frozen = read(tmp_path / "d1")
    assert frozen.names == dataset.names
    for ours, theirs in zip(frozen.samples, dataset.samples, strict=True):
        assert (ours.name, ours.split, ours.ties) == (theirs.name, theirs.split, theirs.ties)
        assert np.array_equal(ours.truth, theirs.truth)
        assert ours.read_bytes() == theirs.read_bytes()
    assert {outcome.passed for outcome in summary.quality} == {True}
    assert (tmp_path / "d1/data_docs/index.html").exists()
    assert not (tmp_path / "d1/crowds.parquet").exists()


def test_frozen_frames_are_unlabelled_and_have_lost_no_labels(scenes, tmp_path):
    with writing(tmp_path / "line", "snapshot") as result:
        result.record(write_snapshot(read_frames(scenes.parent / "test", Progress()), result))
    assert len(read_dataset(tmp_path / "line", Progress(), need_labels="if_any").samples) == 4
    with pytest.raises(ProbeError, match="no label"):
        read_dataset(tmp_path / "line", Progress())


def test_a_snapshot_keeps_crowds(tmp_path):
    coco = {
        "images": [{"id": 1, "file_name": "a.png"}, {"id": 2, "file_name": "b.png"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]},
            {"image_id": 2, "category_id": 1, "bbox": [60, 10, 50, 20], "iscrowd": 1},
        ],
        "categories": [{"id": 1, "name": "bolt"}],
    }
    files = {"a.png": PICTURE, "b.png": PICTURE, "coco.json": json.dumps(coco)}
    dataset = read(build(tmp_path / "data", files))
    with writing(tmp_path / "d1", "snapshot") as result:
        result.record(write_snapshot(dataset, result))
    for plain, crowded in (dataset.samples, read(tmp_path / "d1").samples):
        assert plain.crowds.shape == (0, 5)
        assert crowded.crowds.tolist() == [[60, 10, 100, 30, 1]]


def test_a_leak_refuses_the_snapshot_and_leaves_data_docs(own_scenes, tmp_path):
    shutil.copy(
        min(own_scenes.parent.glob("train/images/*")), own_scenes.parent / "test/images/x.jpg"
    )
    with pytest.raises(ProbeError, match=r"x\.jpg: is held out, but is the same picture"):
        take(own_scenes, tmp_path)
    assert not (tmp_path / "d1").exists()
    assert (tmp_path / "state/rejected/snapshot/d1/index.html").exists()


def test_every_training_and_catalogue_rule_can_fail(dataset, tmp_path):
    boxes = np.array([[-1, -1, -2, -2, 9]] + [[1, 1, 2, 2, 0]] * 60, dtype=float)
    broken = replace(dataset.in_split("test")[0], truth=boxes, objects=np.arange(61))
    row = {"image": "?", "object": 0, "verdict": "correct", "kind": "patch", "severity": 2.0}
    failures = pd.DataFrame([row, row], columns=list(FAILURES))
    found = suites.training_suites([broken], dataset, failures)
    outcomes = validate([*found, *suites.catalogue_suites(failures, dataset)], tmp_path)
    assert len(outcomes) == 17
    assert [outcome.rule for outcome in outcomes if outcome.passed] == []


def test_scenes_are_seeded_and_holders_enclose_their_fasteners():
    scenes = [render_scene(np.random.default_rng(seed), holders=True) for seed in (0, 0, 3, 4, 5)]
    assert np.array_equal(scenes[0][0], scenes[1][0])
    held = [np.array(labels) for _, labels in scenes if labels[0][4] == HOLDER]
    assert held
    for holder, *parts in held:
        assert sum((p[:2] > holder[:2]).all() and (p[2:4] < holder[2:4]).all() for p in parts) >= 2
