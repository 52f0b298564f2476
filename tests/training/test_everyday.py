from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from probe_assets.catalogue.failure import perturbation_columns
from probe_assets.faults.protocol import render
from probe_assets.faults.registry import choose_faults
from probe_assets.faults.space import capped
from probe_assets.settings.measuring import PatchBounds
from probe_assets.settings.project import PerturbationSettings
from probe_assets.training import everyday
from probe_assets.training.everyday import EverydayPatcher, FaultSource, paint_reshaped
from probe_assets.training.patchers import RandomPatcher, View
from probe_assets.training.recipe import control_for, retraining_on
from tests.support import sample_of

BGR = np.random.default_rng(0).integers(0, 256, (64, 96, 3), dtype=np.uint8)
RGB = torch.tensor(BGR[..., ::-1].copy()).permute(2, 0, 1) / 255
VIEW = View(sample_of(), np.array([[70.0, 30, 20, 30]]), zoom=0.5)
VIEW_BOX, FOUND_BOX = np.array([60.0, 15, 80, 45]), np.array([0.0, 0, 200, 200])


def fault_of(name, box, severity=0.6):
    (space,) = choose_faults([name], {}, Path()).everyday
    return space.draw(np.random.default_rng(0), severity, box)


def failures_of(*names, severity=0.6):
    place = dict(zip(("x1", "y1", "x2", "y2"), FOUND_BOX, strict=True), image_sha256="")
    rows = [
        perturbation_columns((fault_of(name, FOUND_BOX, severity),), "a") | place for name in names
    ]
    return pd.DataFrame(rows)


def spaces_of(*names):
    return choose_faults(names, {}, Path()).everyday


def test_training_paints_the_pixels_that_the_search_does(monkeypatch):
    faults = [fault_of(name, VIEW_BOX) for name in ("sticker", "colour_cast")]
    monkeypatch.setattr(EverydayPatcher, "_drawn", lambda *_: faults)
    monkeypatch.setattr(everyday, "_RESHAPED_SHARE", 0)
    painted = EverydayPatcher([], None, None, seed=0).paint(RGB, VIEW, None)
    as_bgr = (painted * 255).round().permute(1, 2, 0).numpy()[..., ::-1]
    expected = render(BGR, [capped(fault, BGR, VIEW_BOX[None]) for fault in faults])[0]
    assert np.array_equal(as_bgr, expected) and not np.array_equal(as_bgr, BGR)


def test_a_blur_is_no_wider_than_the_smallest_object_can_bear(monkeypatch):
    for_a_large_one = fault_of("defocus", FOUND_BOX, severity=1)
    monkeypatch.setattr(EverydayPatcher, "_drawn", lambda *_: [for_a_large_one])
    view = replace(VIEW, boxes=np.array([[48.0, 32, 200, 200], [20, 20, 20, 20]]))
    painted = EverydayPatcher([], None, None, seed=0).paint(RGB, view, None)
    as_bgr = (painted * 255).round().permute(1, 2, 0).numpy()[..., ::-1]
    assert np.array_equal(as_bgr, replace(for_a_large_one, severity=0.1).render(BGR)[0])


def test_an_object_that_the_edge_cuts_does_not_weaken_a_blur(monkeypatch):
    blur = fault_of("defocus", VIEW_BOX, severity=1)
    monkeypatch.setattr(EverydayPatcher, "_drawn", lambda *_: [blur])
    with_a_sliver = replace(VIEW, boxes=np.vstack([VIEW.boxes, [1, 30, 2, 20]]))
    patcher = EverydayPatcher([], None, None, seed=0)
    assert patcher.paint(RGB, with_a_sliver, None).equal(patcher.paint(RGB, VIEW, None))


def test_a_reshaped_fault_varies_and_never_covers_half_of_its_object():
    sticker, rng, covered = fault_of("sticker", VIEW_BOX, severity=1), np.random.default_rng(0), []
    for _ in range(50):
        paint_reshaped(sticker, pixels := np.zeros_like(BGR), rng)
        covered.append(pixels[15:45, 60:80].any(axis=2).mean())
    assert len(set(covered)) > 25 and 0.1 < np.mean(covered) < max(covered) < 0.5


def test_a_found_failure_is_moved_varied_and_never_made_milder(monkeypatch):
    monkeypatch.setattr(everyday, "_RANDOM_SHARE", 0)
    rng, failures = np.random.default_rng(0), failures_of("sticker", "defocus")
    sticker, defocus = (FaultSource(spaces_of(name), failures) for name in ("sticker", "defocus"))
    moved = [sticker.draw(rng, VIEW_BOX) for _ in range(20)]
    assert {fault.box for fault in moved} == {tuple(VIEW_BOX)}
    assert len({fault.red for fault in moved}) > 10
    assert all(0.6 <= fault.severity <= 1 for fault in moved)
    assert defocus.draw(rng, FOUND_BOX / 4).side == 50


def test_the_catalogue_decides_how_often_a_fault_is_shown_but_none_is_left_out():
    found = pd.concat([failures_of("sticker", severity=0.1), failures_of("dirt", severity=0.9)])
    rng, spaces = np.random.default_rng(0), spaces_of("sticker", "dirt", "glare")
    child, control = (
        Counter(source.draw(rng, VIEW_BOX).name for _ in range(600))
        for source in (FaultSource(spaces, found), FaultSource(spaces, None))
    )
    assert child["sticker"] > 3 * child["dirt"] > 6 * child["glare"] > 0
    assert 160 < min(control.values()) <= max(control.values()) < 240


def test_a_child_and_its_control_see_only_the_faults_that_were_asked_for(monkeypatch):
    monkeypatch.setattr(everyday, "_RESHAPED_SHARE", 0)
    wanted = PerturbationSettings(faults="sticker")
    child = retraining_on(failures_of("sticker"), wanted, PatchBounds(), seed=0)
    controls = (
        control_for(n, wanted, PatchBounds(), 0) for n in ("random_patches", "no_catalogue")
    )
    for patcher in (one.patcher for one in (child, *controls)):
        changed = sum((patcher.paint(RGB, VIEW, None) - RGB).abs().sum(0) for _ in "abc") > 1e-6
        assert changed[14:46, 59:81].sum() == changed.sum() > 0 and not patcher.needs_gradient


def test_training_patches_keep_to_the_allowed_colours():
    plain = torch.full((3, 64, 96), 0.5)
    painted = RandomPatcher(PatchBounds(colours=["red"]), seed=0).paint(plain, VIEW, None)
    red, green, blue = painted - plain
    assert (
        red.max() > 0.01 and torch.allclose(green, blue) and torch.allclose(red, -blue, atol=1e-6)
    )
