"""Users' own models and transformations, as `module:factory` names them."""

import sys
import time

import cv2
import numpy as np


def plain_yolo():
    from probe_assets.detectors.checkpoint import prepare_ultralytics
    from tests.support import STARTER

    prepare_ultralytics()
    from ultralytics import YOLO

    model = YOLO(STARTER)

    def detect(images):
        found = (model.predict(image, conf=0.01, verbose=False)[0] for image in images)
        return [result.boxes.data.numpy() for result in found]

    detect.names = model.names
    return detect


def _always(rows, names=("screw",)):
    def detect(images):
        print("a chatty model")
        return [rows for _ in images]

    detect.names = names
    return detect


def constant():
    return _always([[0, 0, 50, 50, 0.9, 0]])


def hostile_names():
    return _always([[0, 0, 50, 50, 0.9, 0]], ["<script>$x^$</script>"])


def wrong_columns():
    return _always([[0, 0, 50, 50, 0.9]])


def unknown_class():
    return _always([[0, 0, 50, 50, 0.9, 4]])


def nameless():
    return _always([], names=None)


def mixing():
    def detect(images):
        return [[[0, 0, 50, 50, np.mean(images) / 255, 0]] for _ in images]

    detect.names = ["screw"]
    return detect


def halve(image, level, rng):
    return cv2.resize(image, None, fx=0.5, fy=0.5), np.diag([0.5, 0.5, 1])


halve.levels = 1


def to_floats(image, level, rng):
    return image / 255


def overlapping():
    return _always(
        [[0, 0, 50, 50, 0.9, 0], [0, 0, 50, 45, 0.8, 0], [0, 0, 45, 50, 0.7, 1]], ["screw", "nut"]
    )


def _on_real_images(trouble):
    def detect(images):
        return [trouble() if image.shape[0] != 256 else [] for image in images]

    detect.names = ["screw"]
    return detect


def raising():
    return _on_real_images(lambda: 1 / 0)


def not_a_number():
    return _on_real_images(lambda: [[0, 0, 50, 50, np.nan, 0]])


def exiting():
    return _on_real_images(sys.exit)


def slow():
    return _on_real_images(lambda: time.sleep(2.5) or [])
