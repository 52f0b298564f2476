"""Frames of red and blue blocks, as `tests.released.blocks` detects them, with no worker."""

from types import SimpleNamespace

import cv2
import numpy as np

from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.class_map import match_classes
from probe_assets.drift.assessment import Observed
from probe_assets.drift.reference import Reference
from probe_assets.drift.views import SECOND_VIEW, rate_boxes
from probe_assets.evaluation.predictions import Predictions
from tests.released import blocks

NAMES = dict(enumerate(blocks.NAMES))
CLASSES = match_classes(NAMES, NAMES, {}, "blocks")
MODEL = SimpleNamespace(classes=CLASSES, model=SimpleNamespace(name="blocks", sha256=None))
HEIGHT, WIDTH = 96, 128
detect = blocks.make_detector()


def scene(seed, zoom=1.0):
    """An image and its labels."""
    rng = np.random.default_rng(seed)
    greys = sum(
        cv2.resize(rng.normal(0, sigma, (HEIGHT // cell, WIDTH // cell)), (WIDTH, HEIGHT))
        for cell, sigma in ((32, 8), (8, 10), (2, 8))
    )
    image, truth = np.dstack([greys + rng.uniform(105, 115)] * 3), []
    for column, class_id in enumerate(rng.permutation([0, 1, rng.integers(2)])):
        wide, high = (rng.integers(16, 21, 2) * zoom).round().astype(int)
        x, y = 42 * column + rng.integers(4, 10), rng.integers(4, HEIGHT - 36)
        image[y : y + high, x : x + wide, (2, 0)[class_id]] += rng.integers(44, 60)
        truth.append([x, y, x + wide, y + high, class_id])
    return image.clip(0, 255).astype(np.uint8), np.array(truth, float)


def images(seeds, change=lambda image: image):
    return [change(scene(seed)[0]) for seed in seeds]


def blurred(image, sigma=1.2):
    return cv2.GaussianBlur(image, (0, 0), sigma)


def greyer(image):
    """The blocks' tint fades, and the detector's confidence with it."""
    return cv2.addWeighted(image, 0.6, image[..., [1, 1, 1]], 0.4, 0)


class Frame(Sample):
    """Its `path` is its pixels."""

    def read_image(self):
        return self.path


def predictions(frames, groups=None, view=None):
    groups = range(len(frames)) if groups is None else groups
    empty = np.zeros((0, 5)), np.zeros(0, int)
    samples = [
        Frame(f"{row}.png", frame, None, f"{row}", HEIGHT, WIDTH, *empty, f"{row}", f"g{group}")
        for row, (frame, group) in enumerate(zip(frames, groups, strict=True))
    ]
    if view is None:
        return Predictions(samples, detect(frames), CLASSES)
    found = detect([view.of(frame) for frame in frames])
    return Predictions(samples, [view.to_frame(one, HEIGHT, WIDTH) for one in found], CLASSES)


def reference_of(frames):
    return Reference(predictions(frames).confident(Thresholds()))


def observed(reference, frames, groups=None):
    plain, other = (predictions(frames, groups, view) for view in (None, SECOND_VIEW))
    rated = [rate_boxes(*views, Thresholds()) for views in zip(plain, other, strict=True)]
    values = reference.measure(plain.confident(Thresholds()))
    return Observed(plain.samples, values, rated, reference.measurer)
