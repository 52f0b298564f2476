"""One check's pairs, summed by image and by part, which is all that a decision needs."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from probe_assets.core.arrays import Floats, Integers
from probe_assets.gate.pairs import PARTS, losses

_ROUNDING = 1e-9


class Part(NamedTuple):
    class_name: str | None = None
    fault: str | None = None


WHOLE = Part()


class Sums(NamedTuple):
    pairs: Floats
    baseline: Floats
    candidate: Floats
    loss: Floats
    worse: Floats
    """How many pairs the candidate is worse on."""
    better: Floats
    squares: Floats


@dataclass(frozen=True)
class Tally:
    parts: list[Part]
    """The whole first, then each class, then each fault."""
    groups: Integers
    """Of each image."""
    sums: Floats
    """Images x parts x the fields of `Sums`."""

    @classmethod
    def of(cls, pairs: pd.DataFrame) -> Self:
        classes, faults = (pd.Categorical(pairs[part]) for part in PARTS)
        parts = [WHOLE, *map(Part, classes.categories), *(Part(None, f) for f in faults.categories)]
        columns = np.where(
            faults.codes < 0, classes.codes, faults.codes.astype(int) + len(classes.categories)
        )
        rows, images = pd.factorize(pairs["image"])
        groups = np.zeros(len(images), dtype=np.int64)
        groups[rows] = pd.factorize(pairs["group"])[0]
        loss = losses(pairs).to_numpy()
        values = pairs["weight"], pairs["baseline"], pairs["candidate"], loss
        sums = np.zeros((len(images), len(parts), len(Sums._fields)))
        changes = loss > _ROUNDING, loss < -_ROUNDING, loss**2
        np.add.at(sums, (rows, columns.astype(int) + 1), np.column_stack([*values, *changes]))
        return cls(parts, groups, sums)

    def by_group(self) -> Sums:
        """Each field as groups x parts."""
        order = np.argsort(self.groups, kind="stable")
        starts = np.flatnonzero(np.diff(self.groups[order], prepend=-1))
        sums = np.add.reduceat(self.sums[order], starts)
        return Sums(*np.moveaxis(sums, -1, 0))
