"""Classes that the candidate has lost, and labels that cannot be judged because of their class."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.core.arrays import CLASS
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.class_map import renamed_classes
from probe_assets.execution.engine import LoadedModel
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.records import FAILED, Rule
from probe_assets.settings.waivers import Waiver, without_waived

_NEAR, _FEWEST_FOUND = 0.8, 3


def lacked_classes(comparison: Comparison) -> Iterator[Rule]:
    """Whether or not the dataset has labels for them."""
    if comparison.baseline.classes.is_agnostic:
        return
    old, new = (
        renamed_classes(model.names, comparison.settings.model.classes).values()
        for model in comparison.models
    )
    kept = set(map(name_key, new))
    for name in dict.fromkeys(name for name in old if name_key(name) not in kept):
        message = f"The baseline has the class {name}, and the candidate lacks it."
        yield Rule(rule="lacked_class", subject=name, status=FAILED, message=message)


def lost_classes(
    comparison: Comparison, waivers: Sequence[Waiver], test_set: str | None
) -> Iterator[Rule]:
    """Those that it has, but never finds."""
    old, new = (objects for objects, _ in comparison.clean)
    old = without_waived(new, waivers)[OBJECT_KEY].merge(old)
    was, now = (objects.groupby("true_class")["is_found"].sum() for objects in (old, new))
    for name, count in zip(was.index, was, strict=True):
        if count >= _FEWEST_FOUND and not now[name]:
            said = f"{count} objects of {name}" + f" in {test_set}" * bool(test_set)
            message = f"The baseline finds {said}, and the candidate none."
            yield Rule(
                rule="lost_class", test_set=test_set, subject=name, status=FAILED, message=message
            )


def count_unjudged(samples: Sequence[Sample], models: Sequence[LoadedModel]) -> dict[str, int]:
    """By class, the labelled objects that none of the models knows."""
    counts: Counter[str] = Counter()
    for sample in samples:
        for class_id in sample.truth[:, CLASS].astype(int).tolist():
            if not any(class_id in model.classes.known for model in models):
                counts[models[0].classes.names[class_id]] += 1
    return dict(counts.most_common())


def refuse_near_names(samples: Sequence[Sample], model: LoadedModel) -> None:
    """`nuts` in a model and `nut` in the labels would leave the class untested."""
    mapped = set(map(name_key, model.model.settings.classes))
    spare = [model.names[own] for own, class_id in model.classes.ids.items() if class_id < 0]
    near = {
        own: label
        for label in count_unjudged(samples, [model])
        for own in spare
        if name_key(own) not in mapped and _are_near(own, label)
    }
    for own, label in near.items():
        mapping, apart = (json.dumps(one, ensure_ascii=False) for one in (near, {own: own}))
        raise ProbeError(
            model.model.origin,
            f"its class {own!r} is not the dataset's {label!r}, which would go untested",
            f"Add `model: {{classes: {mapping}}}` to the settings, or `{apart}` if they differ.",
        )


def _are_near(one: str, other: str) -> bool:
    """Digits tell classes apart, as in `m3 screw` and `m4 screw`."""
    first, second = (re.sub(r"[\W_]", "", name_key(name)) for name in (one, other))
    is_alike = SequenceMatcher(None, first, second).ratio() >= _NEAR
    is_plural = f"{first}es" == second or f"{second}es" == first
    return (is_alike or is_plural) and re.findall(r"\d+", first) == re.findall(r"\d+", second)
