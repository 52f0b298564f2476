"""Variations of the detector of blocks, each worse or named otherwise in one known way."""

import sys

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


def doubling():
    """A second box on each red block, which overlaps it by about a third."""

    def doubled(rows):
        extra = rows[rows[:, 5] == 0] * [1, 1, 1, 1, 0.99, 1]
        extra[:, [0, 2]] += (extra[:, [2]] - extra[:, [0]]) / 2
        return np.vstack([rows, extra])

    return _changed(doubled)


def blind_when_wide():
    """On a second camera, whose frames are wider."""
    plain = _changed()

    def detect(images):
        return [plain([one])[0][: 0 if one.shape[1] > 200 else None] for one in images]

    detect.names = NAMES
    return detect


def _first_three(*confidences):
    """Of the three blocks of an image, from the left. At 0, it is not found."""

    def change(rows):
        rows[:3, 4] = confidences[: len(rows)]
        return rows[rows[:, 4] > 0]

    return _changed(change)


def one_faint():
    return _first_three(0.9, 0.26, 0.9)


def faint_one_flipped():
    return _first_three(0.9, 0.24, 0.9)


def firm_one_lost():
    return _first_three(0, 0.26, 0.9)


def only_the_first():
    return _first_three(0.9, 0, 0)


def exits_at_once():
    sys.exit()


def exits_in_a_call():
    return _changed(lambda _: sys.exit(0))
