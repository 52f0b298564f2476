"""Match a model's classes to a dataset's, by name."""

from dataclasses import dataclass

import numpy as np

from probe_assets.core.arrays import ANY_CLASS, CLASS, Detections, Mask, Truth
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key

ANY_OBJECT = "item"
"""What Ultralytics calls the class of a model trained with `single_cls`."""


class NoSharedClassError(ProbeError):
    pass


@dataclass(frozen=True)
class ClassMap:
    """Model ids to dataset ids. A class that only the model knows gets a negative id."""

    ids: dict[int, int]
    names: dict[int, str]

    @property
    def is_agnostic(self) -> bool:
        return ANY_CLASS in self.ids.values()

    @property
    def known(self) -> list[int]:
        """The classes that the model can be asked for."""
        return list(self.names if self.is_agnostic else self.ids.values())

    def translate(self, detections: Detections) -> Detections:
        translated = detections.copy()
        translated[:, CLASS] = [self.ids[int(class_id)] for class_id in detections[:, CLASS]]
        return translated

    def counted_as(self, truth: Truth) -> Mask:
        """Objects x the model's classes: which of these name each object rightly."""
        ids = np.array([self.ids[class_id] for class_id in sorted(self.ids)])
        return np.asarray((truth[:, CLASS, None] == ids) | (ids == ANY_CLASS))

    def in_scope(self, truth: Truth) -> Mask:
        """A model is not blamed for a class that it was never taught."""
        return np.isin(truth[:, CLASS], self.known)


def match_classes(
    model_names: dict[int, str], dataset_names: dict[int, str], explicit: dict[str, str], model: str
) -> ClassMap:
    """`explicit` maps the model's names to the dataset's. With no dataset names, all are kept."""
    if not dataset_names:
        return ClassMap({class_id: class_id for class_id in model_names}, dict(model_names))
    dataset_ids = {name_key(name): class_id for class_id, name in dataset_names.items()}
    for source, target in explicit.items():
        if name_key(target) not in (*dataset_ids, name_key(source)):
            cause = f"maps to {target!r}, but the dataset has {_listed(dataset_names)}"
            raise ProbeError("model.classes", cause, "Write `model's name: dataset's name`.")
    renamed, ids, names = renamed_classes(model_names, explicit), {}, dict(dataset_names)
    if is_class_agnostic(renamed, dataset_names):
        class_id = min(dataset_names) if len(dataset_names) == 1 else ANY_CLASS
        return ClassMap(dict.fromkeys(model_names, class_id), {class_id: ANY_OBJECT} | names)
    for class_id, name in renamed.items():
        ids[class_id] = dataset_ids.get(name_key(name), -1 - class_id)
        names.setdefault(ids[class_id], name)
    if max(ids.values()) < 0:
        raise NoSharedClassError(
            model,
            f"its classes ({_listed(model_names)}) match none of the dataset's "
            f"({_listed(dataset_names)})",
            "Check the pair, or map names under `model.classes` in --settings.",
        )
    return ClassMap(ids, names)


def is_class_agnostic(model_names: dict[int, str], dataset_names: dict[int, str]) -> bool:
    is_a_class = ANY_OBJECT in map(name_key, dataset_names.values())
    return set(model_names.values()) == {ANY_OBJECT} and not is_a_class


def renamed_classes(model_names: dict[int, str], explicit: dict[str, str]) -> dict[int, str]:
    targets = {name_key(source): target for source, target in explicit.items()}
    return {class_id: targets.get(name_key(name), name) for class_id, name in model_names.items()}


def _listed(names: dict[int, str]) -> str:
    return ", ".join(list(names.values())[:6]) + (", …" if len(names) > 6 else "")
