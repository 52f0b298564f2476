"""A weekly export renames, resizes, relabels and re-splits the same photographs."""

import cv2
import numpy as np
import pandas as pd
import pytest

from probe_assets import Patch, run_audit, run_search
from probe_assets.catalogue.relocation import relocate
from probe_assets.datasets.splits import training_images
from probe_assets.execution.context import Context
from probe_assets.faults.patch import patches_from_json
from probe_assets.faults.stored import candidate_to_json
from probe_assets.settings.project import DatasetSettings
from probe_assets.settings.root import Settings
from probe_assets.workflows.snapshot import snapshot
from tests.datasets.building import read
from tests.support import STARTER

OTHER_SPLIT = {"train": "test", "val": "train", "test": "train"}


def export(dataset, folder, samples, previous=None, zoom=1.0, name="week-{}"):
    """With every split changed, each image's first label dropped, and the classes reordered."""
    order = {class_id: len(dataset.names) - 1 - class_id for class_id in dataset.names}
    for number, sample in enumerate(samples):
        stem = folder / "source" / OTHER_SPLIT[sample.split] / name.format(number)
        stem.parent.mkdir(parents=True, exist_ok=True)
        image = cv2.resize(sample.read_image(), None, fx=zoom, fy=zoom)
        cv2.imwrite(f"{stem}.jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])
        shares = sample.truth[1:] / [*(sample.width, sample.height) * 2, 1]
        labels = [f"{order[c]} {x1} {y1} {x2} {y1} {x2} {y2}" for x1, y1, x2, y2, c in shares]
        (stem.parent / f"{stem.name}.txt").write_text("\n".join(labels))
    (folder / "source/classes.txt").write_text("\n".join(reversed(dataset.names.values())))
    return take(folder / "source", folder / "snapshot", previous)


def take(source, out, previous=None):
    snapshot(
        DatasetSettings(source=str(source), follows="none"), out, Context(Settings()), previous
    )
    return read(out)


@pytest.fixture
def first(scenes, tmp_path):
    return take(scenes, tmp_path / "first")


def splits_in_order(dataset):
    return [s.split for s in sorted(dataset.samples, key=lambda s: int(s.path.stem[5:]))]


def test_an_image_keeps_its_first_split_even_after_a_week_away(first, tmp_path):
    second = export(first, tmp_path / "2", first.samples[1:], first.root, zoom=1.5)
    third = export(first, tmp_path / "3", first.samples, second.root)
    original = [sample.split for sample in first.samples]
    assert (splits_in_order(second), splits_in_order(third)) == (original[1:], original)
    assert len(training_images(third)) == 8
    assert splits_in_order(export(first, tmp_path / "unrelated", first.samples)) != original


def test_a_new_augmented_sibling_follows_its_source_but_is_not_the_same_picture(first, tmp_path):
    old = export(first, tmp_path / "old", first.samples, name="p{}_jpg.rf.aaa")
    for image in (tmp_path / "old/source").glob("*/*.jpg"):
        cv2.imwrite(str(image), cv2.imread(str(image))[::-1])
    (tmp_path / "old/source/test").rename(tmp_path / "old/source/valid")
    new = take(tmp_path / "old/source", tmp_path / "new", old.root)
    assert {s.source: s.split for s in new.samples} == {s.source: s.split for s in old.samples}
    assert {image.present_name for image in new.earlier} == {None}


def test_a_failure_moves_with_its_object(first, tmp_path):
    sample = max(first.samples, key=lambda sample: len(sample.truth))
    patch = Patch(cx=40, cy=60, radius=10, spread=0.5, delta_b=1, delta_g=2, delta_r=3)
    failures = pd.DataFrame(sample.truth[:2, :4], columns=["x1", "y1", "x2", "y2"]).assign(
        id=["dropped", "kept"],
        image=sample.name,
        image_sha256=sample.sha256,
        object=[0, 1],
        true_class="as it was called then",
        kind="patch",
        perturbation=candidate_to_json((patch,)),
    )
    second = export(first, tmp_path / "2", first.samples, first.root, zoom=2)
    present, gone = relocate(failures, second)
    (kept,) = present.itertuples()
    assert (gone["id"].tolist(), kept.id, kept.object) == (["dropped"], "kept", 0)
    assert kept.true_class == first.names[int(sample.truth[1, 4])]
    np.testing.assert_allclose([kept.x1, kept.y2], 2 * sample.truth[1, [0, 3]], atol=0.01)
    (moved,) = patches_from_json(kept.perturbation)
    assert (moved.cx, moved.cy, moved.radius) == (80, 120, 20)


def test_a_failure_whose_object_is_gone_is_retired_and_never_fixed(first, tmp_path):
    effort = {"search": {"images": 2, "evaluations": 60, "faults": ["patch"]}}
    run_search(STARTER, first.root, out=tmp_path / "found", settings=effort)
    found = pd.read_parquet(tmp_path / "found/failures.parquet")
    second = export(first, tmp_path / "2", first.samples, first.root, zoom=1.25)
    earlier, out = [tmp_path / "found"], tmp_path / "audit"
    effort["search"] |= {"images": 1, "evaluations": 2}  # The fresh search is not looked at.
    run_audit(STARTER, STARTER, second.root, out=out, settings=effort, failures=earlier)
    given = pd.read_parquet(out / "failures.parquet").query("origin == 'given'")
    retired = set(given.query("status == 'retired'")["id"])
    assert set(given["id"]) == set(found["id"]) > retired
    assert retired and retired == set(found.query("object == 0")["id"])
