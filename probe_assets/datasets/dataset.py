"""A dataset as the rest of the product sees it."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from probe_assets.core import limits
from probe_assets.core.arrays import CLASS, Image, Integers, Truth
from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import digest
from probe_assets.core.images import decode_image
from probe_assets.core.text_files import read_bytes
from probe_assets.datasets.problems import Problem


@dataclass(frozen=True, eq=False, slots=True)
class Sample:
    """One image and its labels."""

    name: str
    """Relative to the dataset's root, with forward slashes."""
    path: Path
    split: str | None
    sha256: str
    height: int
    width: int
    truth: Truth
    objects: Integers
    """Each box's position in its label file, which counts the boxes that were unusable too."""
    source: str
    """The photograph that it was made from; augmented siblings share it."""
    group: str
    """Its scene. Images of one group are split and resampled together."""
    picture: str = ""
    """A hash of the pixels, which a change of metadata does not change."""
    appearance: bytes = b""
    """A grey thumbnail, which resizing and compression hardly change."""
    crowds: Truth = field(default_factory=lambda: np.empty((0, 5)))
    """Regions whose objects are not labelled one by one. Their class may be `ANY_CLASS`."""
    is_group_given: bool = False
    """By the user, whose word outranks any likeness."""
    is_frame: bool = False
    """If so, `path` is a temporary copy, and `sha256` is of the video and the frame's number."""

    @property
    def ties(self) -> tuple[str, str, str]:
        """Two images that share any of these must not be on opposite sides of a split."""
        return self.sha256, self.source, self.group

    def read_bytes(self) -> bytes:
        content = read_bytes(self.path, limits.IMAGE_BYTES)
        if not self.is_frame and hashlib.sha256(content).hexdigest() != self.sha256:
            remedy = "Run again, or restore a snapshot with `dvc checkout`."
            raise ProbeError(self.path, "has changed since the dataset was read", remedy)
        return content

    def read_image(self) -> Image:
        return decode_image(self.read_bytes(), self.path)


@dataclass(frozen=True, slots=True)
class EarlierImage:
    """An image of an earlier snapshot."""

    sha256: str
    source: str
    appearance: bytes
    split: str
    height: int
    width: int
    present_name: str | None = None
    """The same picture in this dataset, however it has been renamed or resized."""


@dataclass(frozen=True)
class Dataset:
    root: Path
    format: str
    names: dict[int, str]
    """Class ids as the labels have them: gaps stay gaps. Empty for a plain folder of images."""
    samples: tuple[Sample, ...]
    problems: tuple[Problem, ...] = ()
    earlier: tuple[EarlierImage, ...] = ()

    def in_split(self, split: str | None) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == split]

    def boxes_per_class(self) -> dict[str, int]:
        counts = Counter(int(row) for sample in self.samples for row in sample.truth[:, CLASS])
        return {name: counts[class_id] for class_id, name in self.names.items()}


def content_digest(samples: Iterable[Sample], names: dict[int, str]) -> str:
    """Of pixels, boxes and class names; not of file names or of where the dataset lies."""
    content = sorted((sample.sha256, sample.truth.round(2).tolist()) for sample in samples)
    return digest(content, sorted(names.items()))
