"""Tiles must find each object once, and a candidate must cost only the tiles that it touches."""

import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probe_assets import Patch, ProbeError, run_replay, run_search
from probe_assets.core.boxes import pairwise_iou
from probe_assets.detectors.base import Detector
from probe_assets.detectors.model import find_model
from probe_assets.detectors.tiled import PREPARED_TILES, TiledDetector
from probe_assets.detectors.tiling import TileDetections, Tiling
from probe_assets.faults.camera.haze import Haze
from probe_assets.faults.protocol import render
from probe_assets.faults.surface.sticker import Sticker
from probe_assets.settings.model import ModelSettings
from tests.released import blocks
from tests.support import STARTER


class BlockDetector(Detector):
    """It is as sure of a block's piece as of the whole."""

    def __init__(self):
        self.names, self.preprocessing = dict(enumerate(blocks.NAMES)), {}
        self.images_seen, self.prepared = 0, weakref.WeakSet()

    def detect(self, images):
        self.images_seen += len(images)
        return blocks.make_detector()(images)

    def prepare(self, image):
        self.prepared.add(prepared := super().prepare(image))
        return prepared


def frame_of(boxes, height=300, width=400):
    image = np.full((height, width, 3), 100, np.uint8)
    for x1, y1, x2, y2 in boxes:
        image[y1:y2, x1:x2, 2] = 140
    return image


def patch_at(x, y, radius=12):
    return Patch(cx=x, cy=y, radius=radius, spread=0.6, delta_b=40, delta_g=0, delta_r=-40)


def severest(fault, **where):
    free = {name: (3 * low + high) / 4 for name, (low, high, _) in fault.parameters().items()}
    return fault(name=fault.__name__.lower(), severity=1, seed=0, **where, **free)


def in_order(detections):
    return detections[np.lexsort(detections.T[::-1].round(1))]


@settings(max_examples=60)
@given(
    x=st.integers(0, 380),
    y=st.integers(0, 280),
    wide=st.integers(12, 260),
    high=st.integers(12, 260),
    overlap=st.sampled_from([0.05, 0.2, 0.5, 0.6]),
)
def test_an_object_of_any_size_and_place_is_found_once_and_whole(x, y, wide, high, overlap):
    image, detector = frame_of([(x, y, x + wide, y + high)]), BlockDetector()
    found = TiledDetector(detector, 128, overlap).reference(image)
    np.testing.assert_array_equal(found, detector.reference(image))


@pytest.mark.parametrize("overlap", [0, 0.2, 0.5])
def test_close_neighbours_across_an_edge_stay_apart(overlap):
    image = frame_of([(x, y, x + 22, y + 22) for x in range(15, 375, 25) for y in (90, 115, 140)])
    found = TiledDetector(BlockDetector(), 128, overlap).reference(image)
    np.testing.assert_array_equal(in_order(found), in_order(BlockDetector().reference(image)))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ([[90, 10, 100, 40, 0.9, 1]], [[10, 10, 40, 40, 0.6, 0]], [[90, 10, 120, 40, 0.6, 0]]),
        ([[90, 10, 96, 40, 0.9, 0]], [[10, 10, 40, 40, 0.6, 0]], [[90, 10, 120, 40, 0.6, 0]]),
        ([[90, 10, 100, 40, 0.9, 0]], [], []),
        ([[85, 10, 95, 20, 0.6, 0]], [[6, 11, 15, 20, 0.7, 0]], [[86, 11, 95, 20, 0.7, 0]]),
        ([[85, 10, 95, 20, 0.6, 0]], [], [[85, 10, 95, 20, 0.6, 0]]),
        ([[50, 10, 100, 40, 0.5, 0]], [[0, 12, 70, 44, 0.8, 0]], [[50, 10, 150, 44, 0.8, 0]]),
    ],
    ids=[
        "a piece of another class",
        "a piece that stops short of the edge",
        "a piece that is nothing in context",
        "two whole views",
        "one whole view",
        "two pieces",
    ],
)
def test_what_two_tiles_found_is_merged(left, right, expected):
    found = {tile: np.reshape(rows, (-1, 6)) for tile, rows in enumerate((left, right))}
    merged = TileDetections(Tiling(100, 180, 100, 0.2), {}, {}).updated(found).merged()
    assert merged.tolist() == expected


@pytest.mark.parametrize("size", [(60, 90), (128, 128), (60, 300), (129, 129)])
@pytest.mark.parametrize("boxes", [[], [(0, 0, 30, 20), (60, 30, 90, 60)]])
def test_a_frame_need_not_be_larger_than_a_tile(size, boxes):
    image = frame_of(boxes, *size)
    (found,) = TiledDetector(BlockDetector(), 128, 0.2).detect([image])
    np.testing.assert_array_equal(found, BlockDetector().reference(image))


def test_too_many_tiles_are_refused_before_any_is_inferred():
    detector = BlockDetector()
    with pytest.raises(ProbeError, match="Use larger tiles"):
        TiledDetector(detector, 32, 0.9).reference(frame_of([]))
    assert detector.images_seen == 0


def test_redoing_the_touched_tiles_equals_tiling_the_painted_frame(monkeypatch):
    monkeypatch.setattr("probe_assets.detectors.tiled._WAITING_BYTES", 200_000)
    boxes = [(20, 20, 50, 45), (95, 90, 135, 130), (180, 30, 350, 70), (300, 200, 330, 300)]
    image, rng = frame_of(boxes), np.random.default_rng(0)
    candidates = [
        (),
        (patch_at(-200, -200),),
        (severest(Haze, side=30),),
        *((severest(Sticker, box=box),) for box in boxes),
        *((patch_at(*rng.uniform(80, 150, 2)),) for _ in range(12)),
        *(tuple(patch_at(*rng.uniform(0, 400, 2)) for _ in range(3)) for _ in range(12)),
    ]
    tiled = TiledDetector(BlockDetector(), 128, 0.2)
    expected = [tiled.reference(render(image, one)[0]).tolist() for one in candidates]
    assert len(set(map(str, expected))) > 20
    assert [found.tolist() for found in tiled.prepare(image)(candidates)] == expected
    assert [found.tolist() for found in map(tiled.prepare_reference(image), candidates)] == expected
    np.testing.assert_array_equal(image, frame_of(boxes))


@pytest.mark.parametrize("side", [400, 1600])
@pytest.mark.parametrize(("place", "tiles"), [((50, 50), 1), ((115, 50), 2), ((115, 115), 4)])
def test_a_candidate_costs_the_tiles_that_it_touches_in_any_frame(side, place, tiles):
    detector, image = BlockDetector(), frame_of([], side, side)
    tiled = TiledDetector(detector, 128, 0.2)
    fast, reference = tiled.prepare(image), tiled.prepare_reference(image)
    detector.images_seen = 0
    fast([(patch_at(*place),)])
    reference((patch_at(*place),))
    assert detector.images_seen == 2 * tiles


def test_only_a_few_tiles_keep_their_fast_path():
    detector = BlockDetector()
    fast = TiledDetector(detector, 128, 0.2).prepare(frame_of([], 128, 1600))
    fast([(patch_at(x, y),) for x in range(60, 1600, 102) for y in (30, 60, 90)])
    assert len(detector.prepared) == PREPARED_TILES


@pytest.fixture(scope="module")
def mosaic(dataset):
    """Four scenes side by side, and their objects."""
    samples, corners = dataset.samples[:4], [(0, 0), (384, 0), (0, 384), (384, 384)]
    pictures = [sample.read_image() for sample in samples]
    truth = [s.truth + np.array([*at, *at, 0]) for s, at in zip(samples, corners, strict=True)]
    return np.vstack([np.hstack(pictures[:2]), np.hstack(pictures[2:])]), np.vstack(truth)


@pytest.mark.parametrize("form", ["pt", "onnx"])
def test_a_real_model_finds_each_object_once_and_its_fast_path_agrees(mosaic, exported, form):
    weights = STARTER if form == "pt" else exported()
    strict = ModelSettings(nms_iou=0.5)  # So that any duplicate is the merge's.
    tiled, (image, truth) = TiledDetector(find_model(weights, strict).open(), 384, 0.4), mosaic
    found = tiled.reference(image)
    found = found[found[:, 4] > 0.25]
    matches = (pairwise_iou(truth, found) > 0.7) & (truth[:, 4, None] == found[:, 5])
    assert matches.sum(axis=1).tolist() == [1] * len(truth)
    assert len(found) == len(truth)

    x1, y1, x2, y2 = box = tuple(truth[0, :4])
    candidates = [
        (severest(Sticker, box=box),),
        (patch_at(x1, y1),),
        (patch_at(x2, y2), patch_at(300, 300)),
    ]
    for candidate, fast in zip(candidates, tiled.prepare(image)(candidates), strict=True):
        expected = tiled.reference(render(image, candidate)[0])
        np.testing.assert_allclose(in_order(fast), in_order(expected), atol=0.02)


def test_a_search_records_its_tiles_and_its_failures_replay_on_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks.write_dataset(tmp_path / "data", {"test": 1})
    model, effort = f"{blocks.__name__}:make_detector", {"search": {"evaluations": 60}}
    tiles = {"tile": 96, "tile_overlap": 0.4}
    summary = run_search(model, "data", out="found", settings=effort | {"model": tiles})
    assert tiles.items() <= summary["model"]["preprocessing"].items()

    failure = pd.read_parquet("found/failures.parquet").iloc[0]
    replayed = run_replay(failure["id"], failures="found", models=[model], out="replayed")
    assert tiles.items() <= replayed["settings"]["model"].items()
    assert replayed["by_model"][model]["verdict"] == failure["verdict"]


def test_each_tiling_has_its_own_cache_key():
    tilings = [{}, {"tile": 256}, {"tile": 320}, {"tile": 256, "tile_overlap": 0.3}]
    assert len({find_model(STARTER, ModelSettings(**one)).key for one in tilings}) == len(tilings)
