"""Variations of the detector of blocks, each with one trait that a result must show."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from tests.released.blocks import NAMES, make_detector, write_dataset

CORNER = [0, 0, 12, 12, 1.0, 0]


def _with(change, **tints):
    plain = make_detector(**tints)

    def detect(images):
        return [change(image, rows) for image, rows in zip(images, plain(images), strict=True)]

    detect.names = NAMES
    return detect


def sees_a_corner():
    return _with(lambda image, rows: np.vstack([rows, CORNER]))


def _blocks_anyway(image):
    return make_detector(least_tint=1, full_tint=1)([image])[0]


def sees_a_corner_in_the_dark():
    """No darkness costs it a block."""
    return _with(
        lambda image, _: np.vstack([_blocks_anyway(image), *[CORNER] * int(image.max() < 120)])
    )


def blind_in_the_dark():
    return _with(lambda image, rows: rows[: len(rows) * (image.max() >= 120)])


def sturdier():
    return _with(lambda image, rows: rows, least_tint=9, full_tint=48)


def sturdier_but_for_one():
    """It misses one block of the first test image, when that is untouched."""
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(Path(folder), {"test": 1})
        first = cv2.imread(f"{folder}/test/images/test0.png")
    return _with(lambda image, rows: rows[int(np.array_equal(image, first)) :], least_tint=9)
