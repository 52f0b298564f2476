"""The parts of a dataset on which a model is weaker than chance would explain."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import pandas as pd

from probe_assets.analysis.contrasts import against_other_groups, against_the_rest
from probe_assets.datasets.dataset import Sample
from probe_assets.search.tables import size_classes

DIMENSIONS = ("class", "size", "column", "row", "brightness", "group")
_COLUMNS, _ROWS = ("left", "middle", "right"), ("top", "middle", "bottom")
_BRIGHTNESS = ("darkest", "middle", "brightest")


class Slice(TypedDict):
    dimension: str
    name: str
    objects: int
    groups: int
    mean: float
    rest: float
    interval: list[float]
    """Of `mean` less `rest`. The intervals of all slices hold together, 19 times in 20."""
    image: str
    """That of its weakest object."""


def compare_slices(objects: pd.DataFrame, samples: Sequence[Sample], column: str) -> list[Slice]:
    """Each slice with enough groups, the most clearly weak first. `column` is from 0 to 1."""
    rows, values = with_slices(objects, samples), objects[column].to_numpy(np.float64)
    groups, images = pd.factorize(rows["group"])[0], rows["image"].to_numpy()
    compared = []
    for dimension in DIMENSIONS:
        compare = against_other_groups if dimension == "group" else against_the_rest
        numbers, names = pd.factorize(rows[dimension])
        for number, name in enumerate(names):
            if contrast := compare(values, groups, inside := numbers == number):
                compared.append((dimension, name, inside, contrast))
    slices = [
        Slice(
            dimension=dimension,
            name=name,
            objects=int(inside.sum()),
            groups=len(set(groups[inside])),
            mean=float(values[inside].mean()),
            rest=float(values[inside].mean() - contrast.difference),
            interval=np.clip(contrast.interval(len(compared)), -1, 1).tolist(),
            image=images[inside][values[inside].argmin()],
        )
        for dimension, name, inside, contrast in compared
    ]
    return sorted(slices, key=lambda one: one["interval"][1])


def weak_slices(slices: Sequence[Slice]) -> list[Slice]:
    return [one for one in slices if one["interval"][1] < 0]


def with_slices(objects: pd.DataFrame, samples: Sequence[Sample]) -> pd.DataFrame:
    """A column for each dimension. Brightness is the frame's, ranked among these objects."""
    by_name = {sample.name: sample for sample in samples}
    own = [by_name[name] for name in objects["image"]]
    width, height = np.array([(sample.width, sample.height) for sample in own]).T
    grey = np.array([np.frombuffer(one.appearance or b"\0", np.uint8).mean() for one in own])
    darker, brighter = np.quantile(grey, [1 / 3, 2 / 3])

    def third(names: Sequence[str], near: str, far: str, side: object) -> list[str]:
        centres = (objects[near] + objects[far]).to_numpy() / 2 / np.asarray(side)
        return [names[index] for index in np.searchsorted([1 / 3, 2 / 3], centres)]

    return objects.assign(
        **{"class": objects["true_class"]},
        size=size_classes(objects, np.maximum(width, height)),
        column=third(_COLUMNS, "x1", "x2", width),
        row=third(_ROWS, "y1", "y2", height),
        brightness=np.array(_BRIGHTNESS)[1 - (grey < darker) + (grey > brighter)].tolist(),
    )
