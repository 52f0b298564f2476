"""A child starts as an exact copy of its parent, with an output added for each new class.

Built anew from its YAML, a pruned network, or one from another release, would be another network.
"""

import copy
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import torch

from probe_assets.core.text_files import name_key
from probe_assets.detectors.class_map import ANY_OBJECT, is_class_agnostic

_SILENT = -30.0
"""A logit that costs nothing where there is no label."""


@dataclass(frozen=True)
class Outputs:
    """The class outputs of a child."""

    names: list[str]
    sources: list[int | None]
    """For each, the parent's output that it starts as."""
    of_class: dict[int, list[int]]
    """For each class of the dataset that is taught. `model.classes` may give one several."""

    @property
    def has_new_classes(self) -> bool:
        return None in self.sources

    @property
    def inherited(self) -> list[int]:
        return [output for output, source in enumerate(self.sources) if source is not None]

    @property
    def untaught(self) -> list[int]:
        """No label shows these, so their objects must not be learnt as background."""
        taught = {output for outputs in self.of_class.values() for output in outputs}
        return [output for output in range(len(self.names)) if output not in taught]

    def as_labelled(self, answer: Any) -> Any:
        """A class's score is its best output's, and stands at its first. The rest are silent."""
        if "scores" not in answer:
            return {head: self.as_labelled(answer[head]) for head in answer}
        if all(len(outputs) == 1 for outputs in self.of_class.values()) and not self.untaught:
            return answer
        scores = torch.full_like(answer["scores"], _SILENT)
        for outputs in self.of_class.values():
            scores[:, outputs[0]] = answer["scores"][:, outputs].amax(dim=1)
        return answer | {"scores": scores}


def outputs_for(
    start: dict[int, str], names: dict[int, str], labelled: Collection[int], *, is_retrain: bool
) -> Outputs:
    """A retrain keeps all of its parent's classes, under their ids. Others take the dataset's."""
    if is_class_agnostic(start, names):
        return Outputs([ANY_OBJECT], [0], {class_id: [0] for class_id in names})
    own = {
        class_id: [old for old in start if name_key(start[old]) == name_key(name)]
        for class_id, name in names.items()
    }
    rows: list[tuple[str, int | None]]
    if is_retrain and any(own.values()):
        rows = [(name, old) for old, name in start.items()]
        names = {class_id: name for class_id, name in names.items() if class_id in labelled}
        rows += [(name, None) for class_id, name in names.items() if not own[class_id]]
    else:
        rows = [(name, next(iter(own[class_id]), None)) for class_id, name in names.items()]
        rows += [(name, old) for class_id, name in names.items() for old in own[class_id][1:]]
    of_class = {
        class_id: [output for output, row in enumerate(rows) if name_key(row[0]) == name_key(name)]
        for class_id, name in names.items()
    }
    return Outputs([name for name, _ in rows], [source for _, source in rows], of_class)


def with_outputs(parent: Any, outputs: Outputs) -> Any:
    network = copy.deepcopy(parent)
    head, count = network.model[-1], len(outputs.names)
    for branches in filter(None, (head.cv3, getattr(head, "one2one_cv3", None))):
        for branch, stride in zip(branches, head.stride.tolist(), strict=True):
            prior = math.log(5 / count / (640 / stride) ** 2)  # As Ultralytics starts a class.
            branch[-1] = _with_rows(branch[-1], outputs.sources, prior)
    head.nc, head.no = count, count + 4 * head.reg_max
    network.names, network.yaml["nc"] = dict(enumerate(outputs.names)), count
    vars(network).pop("class_weights", None)
    return network


def _with_rows(layer: Any, sources: list[int | None], prior: float) -> torch.nn.Conv2d:
    weights = [layer.weight[0] * 0 if row is None else layer.weight[row] for row in sources]
    biases = [prior if row is None else layer.bias[row].item() for row in sources]
    resized = torch.nn.Conv2d(layer.in_channels, len(sources), 1)
    resized.load_state_dict({"weight": torch.stack(weights), "bias": torch.tensor(biases)})
    return resized
