"""Compare images by their thumbnails, in RMS grey levels."""

from collections.abc import Iterator, Sequence

import numpy as np

from probe_assets.core.arrays import Floats

_BLOCK = 256


def difference(first: bytes, second: bytes) -> float:
    return float(np.sqrt(np.mean((_levels([first]) - _levels([second])) ** 2)))


def nearest(wanted: Sequence[bytes], among: Sequence[bytes]) -> Iterator[tuple[int, float]]:
    """For each of `wanted`, the position of the most alike, and the difference."""
    looks = _levels(among)
    energy = (looks**2).sum(axis=1)
    for start in range(0, len(wanted), _BLOCK):
        block = _levels(wanted[start : start + _BLOCK])
        squared = (block**2).sum(axis=1)[:, None] + energy - 2 * block @ looks.T
        differences = np.sqrt(squared.min(axis=1) / looks.shape[1])
        yield from zip(squared.argmin(axis=1).tolist(), differences.tolist(), strict=True)


def _levels(thumbnails: Sequence[bytes]) -> Floats:
    levels = np.frombuffer(b"".join(thumbnails), np.uint8)
    return levels.reshape(len(thumbnails), -1).astype(np.float64)
