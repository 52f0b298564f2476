"""Marks in the name of an image that goes out to be labelled.

A file's name is all that every labelling tool hands back, whatever format it exports.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from probe_assets.core.identity import digest
from probe_assets.core.text_files import name_key
from probe_assets.datasets.dataset import Sample

NamedBoxes = Iterable[tuple[str, Sequence[float]]]
_MARKS = re.compile(
    r"probe[-_][0-9a-f]{12}([-_](?P<prelabels>[0-9a-f]{6}))?(?P<held_out>[-_]held[-_]out)?", re.I
)
_LONGEST_STEM = 40


def marked_name(
    name: str, sha256: str, *, held_out: bool, prelabels: NamedBoxes | None = None
) -> str:
    """`STEM-probe-HASH[-PRELABELS][-held-out].SUFFIX`. Pre-labels must be in whole pixels."""
    path = PurePosixPath(name)
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", _MARKS.split(path.stem)[0])[:_LONGEST_STEM].strip("-")
    parts = [stem, "probe", sha256[:12], "" if prelabels is None else _digest(prelabels)]
    return "-".join(filter(None, [*parts, "held-out" * held_out])) + path.suffix.lower()


def was_exported(name: str) -> bool:
    return bool(_marks(name))


def is_marked_held_out(sample: Sample) -> bool:
    return bool(_marks(sample.name).get("held_out"))


def was_prelabelled(sample: Sample) -> bool:
    return bool(_marks(sample.name).get("prelabels"))


def has_untouched_prelabels(sample: Sample, names: dict[int, str]) -> bool:
    boxes = [(names[int(class_id)], xyxy) for *xyxy, class_id in sample.truth.tolist()]
    return _marks(sample.name).get("prelabels") == _digest(boxes)


def _marks(name: str) -> dict[str, str]:
    found = _MARKS.search(PurePosixPath(name).name)
    return found.groupdict("") if found else {}


def _digest(boxes: NamedBoxes) -> str:
    return digest(sorted({(name_key(name), *map(round, xyxy)) for name, xyxy in boxes}))[:6]
