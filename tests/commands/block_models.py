"""Variations of the detector of blocks, each worse or named otherwise in one known way."""

import numpy as np

from tests.released.blocks import NAMES, make_detector


def _changed(change=lambda rows: rows, names=NAMES, **tints):
    plain = make_detector(**tints)

    def detect(images):
        return [change(rows) for rows in plain(images)]

    detect.names = names
    return detect


def plain():
    return _changed()


def blind_to_blue():
    return _changed(lambda rows: rows[rows[:, 5] == 0])


def only_red():
    return _changed(lambda rows: rows[rows[:, 5] == 0], names=["red"])


def with_green():
    return _changed(names=[*NAMES, "green"])


def plural():
    return _changed(names=["red", "blues"])


def without_the_widest():
    return _changed(lambda rows: rows[rows[:, 2] - rows[:, 0] < 29])


def fragile():
    """As good on clean images, with no margin."""
    return _changed(lambda rows: np.where([0, 0, 0, 0, 1, 0], 0.26, rows)[rows[:, 4] > 0.36])
