import numpy as np
import pandas as pd
import pytest
import torch

from probe_assets import Patch
from probe_assets.faults.stored import candidate_to_json
from probe_assets.settings.measuring import PatchBounds
from probe_assets.training.blobs import steepest_blobs, with_blobs
from probe_assets.training.consistency import disagreement
from probe_assets.training.patchers import FailurePatcher, RandomPatcher, View
from tests.support import sample_of

RED = Patch(cx=25, cy=15, radius=8, spread=0.5, delta_b=0, delta_g=0, delta_r=40)
BOX = np.array([[75.0, 55, 10, 10]])
VIEW = View(sample_of([[140, 100, 160, 120, 0]]), BOX, zoom=0.5)


def patcher_of(patch):
    failure = {"kind": "patch", "perturbation": candidate_to_json((patch,))}
    failures = pd.DataFrame([failure | {"x1": 10, "y1": 10, "x2": 30, "y2": 30}])
    return FailurePatcher(failures, PatchBounds(), seed=0)


def test_a_blob_is_the_patch_that_the_search_paints():
    bgr = np.random.default_rng(0).integers(0, 256, (40, 60, 3), dtype=np.uint8)
    rgb = torch.tensor(bgr[..., ::-1].copy()).permute(2, 0, 1) / 255
    painted = with_blobs(rgb, np.array([[25, 15, 4, 40 / 255, 0, 0]]))
    assert np.abs(painted.permute(1, 2, 0).numpy()[..., ::-1] * 255 - RED.apply(bgr)).max() < 0.51


def test_a_blob_is_aimed_where_and_how_the_loss_rises_within_its_own_box():
    gradient = torch.zeros(3, 80, 100)
    gradient[:, 52, 78] = torch.tensor([1.0, -2, 1])
    gradient[:, 10, 10] = 100
    (aimed,) = steepest_blobs(gradient, BOX, np.array([2.0]), limit=0.2)
    assert aimed == pytest.approx([78, 52, 2, 0.2, -0.2, 0.2])


def test_a_found_failure_is_moved_onto_other_objects_afresh_each_time():
    patcher = patcher_of(RED)
    moved = np.vstack([patcher(VIEW, torch.ones(3, 80, 100))[1:] for _ in range(200)])
    assert 70 < len(moved) == len(np.unique(moved, axis=0)) < 130
    assert moved[:, :2].mean(axis=0) == pytest.approx([77.5, 52.5], abs=0.5)
    assert 1.7 < moved[:, 2].min() < moved[:, 2].max() <= 6
    assert 0 < moved[:, 3].min() < moved[:, 3].max() <= 48 / 255
    assert not moved[:, 4:].any()


def test_the_control_gets_as_many_patches_on_the_same_objects():
    control, patcher = RandomPatcher(PatchBounds(), seed=0), patcher_of(RED)
    at_random = np.vstack([control(VIEW, None) for _ in range(400)])
    found = np.vstack([patcher(VIEW, torch.ones(3, 80, 100)) for _ in range(400)])
    assert len(at_random) == pytest.approx(len(found), rel=0.07)
    assert np.abs(at_random[:, :2] - BOX[:, :2]).max() <= 5
    assert 40 < np.abs(at_random[:, 3:]).max() * 255 <= 48


def test_disagreement_counts_boxes_where_something_is_seen_and_only_the_given_classes():
    def head(edges=(2.0, 2.0), new_class=-30.0):
        scores = torch.tensor([[[30.0, -30], [-30, new_class]]])
        return {"boxes": torch.tensor(edges).expand(1, 4, 2), "scores": scores}

    assert disagreement(head(edges=(2.2, 2)), head(), [0]) == pytest.approx(7.5 * 0.8 / 4)
    assert disagreement(head(edges=(2, 9.0)), head(), [0]) == 0
    assert disagreement(head(new_class=30.0), head(), [0]) == 0
    assert disagreement(head(new_class=30.0), head(), [0, 1]) == pytest.approx(0.5)
