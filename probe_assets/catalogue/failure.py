"""One row of a catalogue: how it is written, and the typed record that it is read as."""

import json
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from probe_assets.core.arrays import CLASS, Detections, Floats, Image
from probe_assets.core.identity import failure_id
from probe_assets.core.verdicts import SPURIOUS
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.execution.rows import box_fields, detections_near
from probe_assets.execution.unit import KnownObjects, Row
from probe_assets.faults.everyday import EverydayFault
from probe_assets.faults.patch import PARAMETERS, Patch
from probe_assets.faults.protocol import Candidate, render
from probe_assets.faults.scenarios.geometry import moved_boxes
from probe_assets.faults.stored import candidate_to_json, kind_of, load_candidate

StoredRow = Mapping[Hashable, Any]
NO_CHANGE = "no change"


@dataclass(frozen=True)
class Failure:
    """One object, and the perturbation under which a model got it wrong."""

    id: str
    kind: str
    """The fault's name, `patches` for several patches, or `transformation`."""
    verdict: str
    image_name: str
    class_name: str
    xyxy: tuple[float, ...]
    budget: float | None
    """Of a patch."""
    severity: float | None
    """Of an everyday fault."""
    _faults: Candidate = field(repr=False)
    _read_clean: Callable[[], Image] = field(repr=False, compare=False)
    _picture: Callable[[], bytes] = field(repr=False, compare=False)

    @property
    def description(self) -> str:
        """The perturbation in its own unit, such as "1.4 stops darker"."""
        return describe_faults(self._faults, self.class_name, self.verdict)

    def image(self) -> Image:
        """The perturbed image, in BGR order."""
        return render(self._read_clean(), self._faults)[0]

    def _repr_jpeg_(self) -> bytes:
        """For a notebook: the object, clean and perturbed, with what the model found."""
        return self._picture()


def box_of(row: StoredRow) -> tuple[float, ...]:
    return tuple(row[edge] for edge in BOX_COLUMNS)


def class_of(row: StoredRow) -> str:
    return str(row["true_class"] if "true_class" in row else row["detected_class"])


def faults_of(row: StoredRow) -> Candidate:
    return load_candidate(row["kind"], row["perturbation"], row["image_sha256"], Path.cwd())


def failure_row(
    tested: KnownObjects,
    box: Floats,
    verdict: str,
    candidate: Candidate,
    found: Detections,
    matrix: Floats | None = None,
) -> Row:
    """`box` is a label or a spurious detection; `matrix` is given where pixels moved."""
    columns = perturbation_columns(candidate, tested.classes.names[int(box[CLASS])], verdict)
    seen = detections_near(tested, found, moved_boxes(box[None], matrix)[0])
    return {
        "id": failure_id(tested.sample.sha256, box[:4], verdict, columns["perturbation"]),
        "verdict": str(verdict),
        **box_fields(box),
        **columns,
        "detections": json.dumps(seen),
        "clean_detections": json.dumps(detections_near(tested, tested.clean, box)),
    }


def perturbation_columns(candidate: Candidate, class_name: str, verdict: str = "") -> Row:
    columns: Row = {
        "kind": kind_of(candidate),
        "perturbation": candidate_to_json(candidate),
        "description": describe_faults(candidate, class_name, verdict),
    }
    match candidate:
        case (Patch() as patch,):
            columns |= {name: getattr(patch, name) for name in PARAMETERS}
        case (EverydayFault() as fault,):
            columns["severity"] = fault.severity
    return columns


def describe_faults(candidate: Candidate, class_name: str, verdict: str) -> str:
    """A false detection's class is seldom that of the object on which the fault lies."""
    name = "object" if verdict == SPURIOUS else class_name
    return " and ".join(fault.describe(name) for fault in candidate) or NO_CHANGE
