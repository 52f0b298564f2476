"""The parts of a dataset on which a model is weaker than chance would explain."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from probe_assets.advice.steps import step
from probe_assets.analysis.contrasts import against_other_groups, against_the_rest
from probe_assets.analysis.ranking import worst_of
from probe_assets.analysis.stored import Stored
from probe_assets.datasets.dataset import Sample
from probe_assets.search.tables import size_classes
from probe_assets.storage.records import Record, Step

SLICES = "Weak slices"
DIMENSIONS = {
    "class": "the class {name}",
    "size": "{name} objects",
    "column": "the {name} third of the frame's width",
    "row": "the {name} third of the frame's height",
    "brightness": "the {name} third by brightness",
    "group": "the group of {image}",
}
_COLUMNS, _ROWS = ("left", "middle", "right"), ("top", "middle", "bottom")
_BRIGHTNESS = ("darkest", "middle", "brightest")


class Slice(Record):
    dimension: str
    name: str
    objects: int
    groups: int
    mean: float
    rest: float
    interval: tuple[float, float]
    """Of `mean` less `rest`. The intervals of all slices hold together, 19 times in 20."""
    image: str
    """That of its weakest object."""

    @property
    def is_weak(self) -> bool:
        return self.interval[1] < 0

    @property
    def title(self) -> str:
        return DIMENSIONS[self.dimension].format(name=self.name, image=self.image)

    @property
    def sentence(self) -> str:
        scores = f"{self.mean:.2f}, against {self.rest:.2f} for the rest"
        return f"The score is clearly weaker for {self.title}: {scores}."


def compare_slices(objects: pd.DataFrame, samples: Sequence[Sample], column: str) -> list[Slice]:
    """Each slice with enough groups, the most clearly weak first. `column` is from 0 to 1."""
    rows, values = with_slices(objects, samples), objects[column].to_numpy(np.float64)
    groups, images = pd.factorize(rows["group"])[0], rows["image"].to_numpy()
    compared = []
    for dimension in DIMENSIONS:
        numbers, names = pd.factorize(rows[dimension])
        for number, name in enumerate(names):
            inside = numbers == number
            if dimension == "group":
                contrast = against_other_groups(values, groups, inside, len(set(images[inside])))
            else:
                contrast = against_the_rest(values, groups, inside)
            if contrast:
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
    return sorted(slices, key=lambda one: one.interval[1])


def strengthen_slice(
    slices: Sequence[Slice], failures: pd.DataFrame, stored: Stored
) -> Step | None:
    for one in (one for one in slices if one.is_weak):
        is_of_class = (failures["true_class"] == one.name) | (one.dimension != "class")
        if failure := worst_of(failures[(failures["image"] == one.image) & is_of_class]):
            evidence = (
                f"It scores {one.mean:.2f} there and {one.rest:.2f} elsewhere, which is beyond "
                "chance. Look at a failure, then add more images like it."
            )
            command = stored.commands.replay(failure.id)
            return step(f"Add training images for {one.title}", evidence, command, SLICES)
    return None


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
