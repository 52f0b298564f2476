"""A project's unlabelled frames and named test sets, as they are read and added."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.frames import read_frames
from probe_assets.datasets.splits import held_out_images
from probe_assets.evaluation.named_sets import read_test_set
from probe_assets.pipeline import yaml_edits
from probe_assets.pipeline.project import Project
from probe_assets.workflows.snapshot import source_digest


def read_images(section: str, source: Path, progress: Progress) -> Dataset:
    if section == "frames":
        return read_frames(source, progress)
    dataset = read_test_set(source, progress)
    return replace(dataset, samples=tuple(held_out_images(dataset, None, progress).samples))


def source_entry(project: Project, source: Path, images: Dataset) -> dict[str, str]:
    """With the hash, DVC never restores a snapshot of other images or labels."""
    return {"source": project.relative(source), "source_sha256": source_digest(images)}


def name_after(path: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", path.stem).strip("-")[:40]


def with_frames(text: str, project: Project, frames: Path, progress: Progress) -> tuple[str, str]:
    """The text of `params.yaml`, and the frames' name there. A name that is there stands for them.

    New frames replace those of the same name, unless a version has been adapted to those.
    """
    known = project.settings.frames
    if str(frames) in known and not frames.exists():
        return text, str(frames)
    entry = source_entry(project, frames, read_images("frames", frames, progress))
    for name, one in known.items():
        if one.source_sha256 == entry["source_sha256"]:
            return text, name
    name = name_after(frames.resolve()) or "frames"
    is_used = any(one.frames == name for one in project.settings.versions.values())
    if is_used or (name in known and known[name].source != entry["source"]):
        name = f"{name}-{entry['source_sha256'][:6]}"
    return yaml_edits.merged(text, {"frames": {name: entry}}), name


def with_test_sets(
    text: str, project: Project, test_sets: Mapping[str, Path], progress: Progress
) -> str:
    for name, data in test_sets.items():
        entry = source_entry(project, data, read_images("test_sets", data, progress))
        text = yaml_edits.merged(text, {"test_sets": {name: entry}})
    return text
