"""Content hashes, and seeds that depend on what is worked on rather than on the order of work."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np


def digest(*parts: object) -> str:
    """SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seed_for(*parts: object) -> int:
    return int(digest(*parts)[:8], 16)


def rng_for(*parts: object) -> np.random.Generator:
    return np.random.default_rng(seed_for(*parts))


def failure_id(image_sha256: str, xyxy: Iterable[float], verdict: str, perturbation: str) -> str:
    """Stable across renames, re-splits and model versions. Stored, so it must never change."""
    box = [f"{edge:.1f}" for edge in xyxy]
    return digest(image_sha256, box, str(verdict), json.loads(perturbation))[:16]
