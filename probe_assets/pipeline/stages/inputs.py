"""The stages that freeze images, and those that make a version's model from them.

Their revision stays 1 and their dependencies stay as they are, so that no release retrains.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.execution.context import Context
from probe_assets.pipeline.checkpoints import checkpoint_of, model_of
from probe_assets.pipeline.project import PARAMS, Project
from probe_assets.pipeline.scripts import pin_scripts
from probe_assets.pipeline.stages.definition import Definition
from probe_assets.settings.names import NONE
from probe_assets.settings.project import DatasetSettings, SourceSettings
from probe_assets.storage.records import Result, Skipped
from probe_assets.storage.results import stored_kind, write_atomically, writing

_PLACEHOLDERS = ("data/snapshots", "models", "results/audit", "data/frames", "data/test_sets")


def _placeholders(project: Project, _: str, out: Path, context: Context) -> Result:
    for folder in _PLACEHOLDERS:
        text = b"dvc.yaml depends on this where a name is `none`.\n"
        write_atomically(project.root / folder / NONE / "README", text)
    return Skipped(kind="placeholders", skipped="The placeholders are in place.")


def _snapshot(project: Project, name: str, out: Path, context: Context) -> Result:
    from probe_assets.workflows.snapshot import snapshot

    entry = project.settings.datasets[name]
    _refuse_missing(entry, f"datasets.{name}")
    previous = None if entry.follows == NONE else project.snapshot(entry.follows)
    result = snapshot(entry, out, context, previous)
    _record_source(project, "datasets", name, result.source_sha256, context)
    return result


def _freeze(section: str, project: Project, name: str, out: Path, context: Context) -> Result:
    """Frames or a test set: every image is held out, and none is split off."""
    from probe_assets.datasets.snapshot import write_snapshot
    from probe_assets.demo.scenes import render_dataset
    from probe_assets.pipeline.new_images import read_images
    from probe_assets.workflows.snapshot import source_digest

    entry: SourceSettings = getattr(project.settings, section)[name]
    _refuse_missing(entry, f"{section}.{name}")
    with tempfile.TemporaryDirectory(prefix="probe-scenes-") as scratch:
        source = Path(entry.source or scratch).expanduser()
        if scenes := entry.render:
            counts = scenes.model_dump(include={"train", "val", "test"})
            render_dataset(source, counts, **scenes.model_dump(exclude={*counts}))
        images = read_images(section, source, context.progress)
        held_out = tuple(replace(sample, split="test") for sample in images.samples)
        with writing(out, "snapshot", replace=True) as writer:
            result = writer.record(write_snapshot(replace(images, samples=held_out), writer))
    _record_source(project, section, name, source_digest(images), context)
    return result


def _refuse_missing(entry: DatasetSettings | SourceSettings, key: str) -> None:
    if entry.source and not Path(entry.source).expanduser().exists():
        remedy = f"Run `dvc pull` in a fresh clone, or else correct `{key}.source`."
        raise ProbeError(entry.source, "there is no such file or folder", remedy)


def _record_source(
    project: Project, section: str, name: str, sha256: str | None, context: Context
) -> None:
    """DVC files this run under the entry, so the entry must describe what was frozen."""
    from probe_assets.pipeline.params import set_params

    entry = getattr(project.settings, section)[name]
    if entry.source_sha256 not in (None, sha256):
        set_params(project.root, {section: {name: {"source_sha256": sha256}}})
        context.progress.note(
            f"{entry.source} has changed since it was added, and is frozen as it is now. "
            f"{PARAMS} has its new hash."
        )


def _perturbations(project: Project, name: str, out: Path, context: Context) -> Result:
    from probe_assets.workflows.perturbations import perturbations

    version = project.version(name)
    parent = model_of(project, version.parent)
    pin_scripts(project, name, context.progress)  # This stage tracks the same entry.
    return perturbations(parent, project.data(name), version, out, context)


def _model(project: Project, name: str, out: Path, context: Context) -> Result:
    from probe_assets.workflows.version import VersionInputs, import_version, train_version

    version = project.version(name)
    start = checkpoint_of(project, name) if version.weights else None
    if not start and version.has_parent:
        start = model_of(project, version.parent)
    # One version cannot have a dependency that the others lack, so DVC may come here first.
    test_sets = {one: project.test_set(one) for one in project.settings.test_sets if version.frames}
    frames = {version.frames: project.frames(version.frames)} if version.frames else {}
    for section, folders in (("frames", frames), ("test_sets", test_sets)):
        for key, folder in folders.items():
            if not stored_kind(folder):
                _freeze(section, project, key, folder, context)
    failures = project.result("perturbations", name)
    inputs = VersionInputs(
        data=project.data(name),
        start=start,
        perturbations=failures if version.learns_from_failures else None,
        cases=project.case_sets(version.cases),
        frames=project.frames(version.frames) if version.frames else None,
        test_sets=[*test_sets.values()],
    )
    pin_scripts(project, name, context.progress)
    make = import_version if version.is_imported else train_version
    return make(version, inputs, out, context)


def _held_out(name: str, section: str, description: str) -> Definition:
    return Definition(
        name,
        description,
        lambda *arguments: _freeze(section, *arguments),
        params=[f"{section}.${{key}}"],
        each=section,
        folder=f"data/{section}",
        revision=1,
    )


INPUT_STAGES = (
    Definition(
        "placeholders",
        "What `none` stands for, since a stage cannot leave a dependency out.",
        _placeholders,
        each=None,
        revision=1,
        more={"outs": [f"{folder}/{NONE}" for folder in _PLACEHOLDERS]},
    ),
    Definition(
        "snapshot",
        "The dataset, validated and frozen.",
        _snapshot,
        deps=["data/snapshots/${item.follows}"],
        params=["datasets.${key}"],
        each="datasets",
        folder="data/snapshots",
        revision=1,
    ),
    _held_out("frames", "frames", "A camera's frames, without labels, frozen."),
    _held_out("test_set", "test_sets", "Labelled images that are judged apart, frozen."),
    Definition(
        "perturbations",
        "The parent's failures on training images, for this version to learn from.",
        _perturbations,
        deps=["data/snapshots/${item.dataset}", "models/${item.parent}"],
        params=["versions.${key}"],
        revision=1,
        why_idle=lambda project, name: (
            None
            if project.version(name).learns_from_failures
            else f"{name} is not retrained on a parent's failures."
        ),
    ),
    Definition(
        "model",
        "The version's weights, imported, trained, or retrained on its parent's failures.",
        _model,
        deps=[
            "data/snapshots/${item.dataset}",
            "models/${item.parent}",
            "results/perturbations/${key}",
        ],
        params=["versions.${key}"],
        folder="models",
        revision=1,
        checks={"keeps_clean_accuracy": "Did training keep the accuracy on clean images?"},
    ),
)
