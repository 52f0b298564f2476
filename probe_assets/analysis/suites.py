"""What must hold of a snapshot, a training set and a catalogue."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.core.verdicts import FAILURE_TYPES
from probe_assets.datasets.checks.boxes import RARE_CLASS_RATIO
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.leaks import leaks_between
from probe_assets.datasets.quality import Rule, Suite
from probe_assets.datasets.snapshot import boxes_table
from probe_assets.faults.patch import PATCH, PATCHES
from probe_assets.faults.scenarios.transformations import TRANSFORMATION


def snapshot_suites(dataset: Dataset) -> list[Suite]:
    leaks = {
        "leak_same_picture": ("No held-out picture is also a training picture", True),
        "leak_sibling": ("No held-out image is an augmented sibling of a training image", True),
        "leak_group": ("No group has both held-out and training images", False),
        "leak_similar": ("No held-out image is a near-copy of a training image", False),
    }
    found = {(problem.code, problem.file) for problem in dataset.problems}
    flags = {code: [(code, str(s.path)) in found for s in dataset.samples] for code in leaks}
    rules = [_never(code, meaning, is_fatal) for code, (meaning, is_fatal) in leaks.items()]
    return [
        *_label_suites(dataset.samples, dataset.names),
        Suite("leaks", pd.DataFrame(flags), rules),
    ]


def training_suites(
    samples: Sequence[Sample], dataset: Dataset, failures: pd.DataFrame
) -> list[Suite]:
    related = leaks_between(samples, [s for s in dataset.samples if s.split in ("val", "test")])
    images = pd.DataFrame({"held_out": [sample in related for sample in samples]})
    strays = pd.DataFrame({"stray": ~failures["image_sha256"].isin([s.sha256 for s in samples])})
    return [
        *_label_suites(samples, dataset.names),
        Suite(
            "images",
            images,
            [_never("held_out", "No image is held out, or related to one that is")],
        ),
        Suite("perturbations", strays, [_never("stray", "Every failure is on a training image")]),
    ]


def catalogue_suites(failures: pd.DataFrame, dataset: Dataset) -> list[Suite]:
    is_searched = failures["kind"] != TRANSFORMATION
    labelled = {(s.name, number) for s in dataset.samples for number in s.objects.tolist()}
    table = pd.DataFrame(
        {
            "budget": failures["budget"].where(failures["kind"].isin([PATCH, PATCHES]), 1.0),
            "severity": failures["severity"].fillna(1.0),
            "not_a_failure": ~failures["verdict"].isin([str(one) for one in FAILURE_TYPES]),
            "repeated": failures.duplicated([*OBJECT_KEY, "kind", "verdict"]) & is_searched,
            "unknown_object": ~failures.set_index(OBJECT_KEY).index.isin(labelled),
            "unknown_class": ~failures["true_class"].isin(list(dataset.names.values())),
            "box_area": (failures["x2"] - failures["x1"]) * (failures["y2"] - failures["y1"]),
        }
    )
    rules = [
        Rule("budget", 0, None, "Every patch has a budget above zero", strictly_above=True),
        Rule("severity", 0, 1, "Every severity is above 0 and at most 1", strictly_above=True),
        Rule("box_area", 0, None, "Every box has an area", strictly_above=True),
        _never("not_a_failure", "Every verdict is one of the four failure types"),
        _never("repeated", "An object has one failure for each fault and type"),
        _never("unknown_object", "Every failure is of a labelled object of the dataset"),
        _never("unknown_class", "Every class is one of the dataset's"),
    ]
    return [Suite("failures", table, rules)]


def _label_suites(samples: Sequence[Sample], names: dict[int, str]) -> list[Suite]:
    boxes = boxes_table(samples)
    sizes = np.array([(s.width, s.height) for s in samples for _ in s.objects]).reshape(-1, 2)
    shares = boxes[["x1", "y1", "x2", "y2"]] / np.tile(sizes, 2)
    geometry = shares.assign(
        width=shares["x2"] - shares["x1"],
        height=shares["y2"] - shares["y1"],
        unknown_class=~boxes["class_id"].isin(list(names)),
    )
    box_rules = [
        *(Rule(edge, 0, 1, f"Every box's {edge} is inside its image") for edge in shares.columns),
        Rule("width", 0, 1, "Every box has a width", strictly_above=True),
        Rule("height", 0, 1, "Every box has a height", strictly_above=True),
        _never("unknown_class", "Every box's class has a name"),
    ]
    counts = boxes["class_id"].value_counts().reindex(list(names), fill_value=0)
    meaning = f"Every class has at least 1/{RARE_CLASS_RATIO} as many boxes as the commonest"
    balance = Rule("share_of_commonest", 1 / RARE_CLASS_RATIO, 1, meaning, is_fatal=False)
    classes = pd.DataFrame({balance.column: counts / counts.max()})
    return [Suite("boxes", geometry, box_rules), Suite("classes", classes, [balance])]


def _never(column: str, meaning: str, is_fatal: bool = True) -> Rule:
    return Rule(column, 0, 0, meaning, is_fatal)
