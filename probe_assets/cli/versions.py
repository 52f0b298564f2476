"""The commands that make a project and edit it."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from probe_assets.cli import options as o
from probe_assets.cli.printing import print_message, print_result
from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.errors import ProbeError

Weights = Annotated[
    Path | None,
    Option(metavar="MODEL", help="Import this .pt, .onnx or module:factory, rather than train."),
]
Data = Annotated[Path | None, Option("--data", metavar="DATA", help="A whole dataset.")]


def init(
    directory: Annotated[Path, Argument(metavar="DIR", help="A new or existing folder.")],
    data: Data = None,
    weights: Weights = None,
    github: Annotated[
        bool,
        Option("--github", help="Write a GitHub workflow for the gate; without --data, only that."),
    ] = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Make a git, DVC and Dagster project, whose first version is v1.

    Example: probe init screws --data data.yaml --weights best.pt
    """
    from probe_assets.pipeline.github import init_with_workflow
    from probe_assets.pipeline.new_version import NewVersion
    from probe_assets.pipeline.scaffold import init_project

    if data is None and (weights or settings or not github):
        remedy = "Name the first dataset, or give --github alone for only the workflow."
        raise ProbeError("--data", "is missing", remedy)
    first = NewVersion("v1", None, weights, data, settings)
    sentences = [_added("v1", directory)] if data else []
    with TerminalProgress() as progress:
        if github:
            written = init_with_workflow(directory, first if data else None, progress)
            sentences.append(f"Commit {' and '.join(map(os.path.relpath, written))}.")
        else:
            init_project(directory, first, progress)
    print_message(" ".join(sentences), as_json, version="v1" if data else None)


def add(
    name: Annotated[
        str | None, Argument(help="The new version's. Leave it out to add only images.")
    ] = None,
    parent: Annotated[
        str | None, Option(metavar="P", help="The version to retrain, and to audit against.")
    ] = None,
    weights: Weights = None,
    data: Data = None,
    append: Annotated[
        Path | None, Option(metavar="DATA", help="New images, to add to the parent's dataset.")
    ] = None,
    frames: Annotated[
        Path | None,
        Option("--frames", metavar="FRAMES", help="A new camera's frames, to watch and adapt to."),
    ] = None,
    cases: Annotated[
        Path | None, Option(metavar="DATA", help="Field cases to add first, and to learn from.")
    ] = None,
    test_set: Annotated[
        list[str] | None,
        Option(metavar="NAME=DATA", help="A labelled set to judge every version on; repeatable."),
    ] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Of its training.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Of its training, in all.")] = None,
    control: Annotated[
        list[str] | None, Option(metavar="NAME", help="As for `probe retrain`; repeatable.")
    ] = None,
    command: Annotated[
        str | None,
        Option(
            metavar="CMD", help="Your own trainer, with {data}, {parent} and {out}/weights.EXT."
        ),
    ] = None,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Add a version, a new camera's frames or a test set to the project in this folder.

    Example: probe add v2 --parent v1
    """
    from probe_assets.evaluation.named_sets import parse_test_sets
    from probe_assets.pipeline.inputs import located
    from probe_assets.pipeline.new_cases import add_cases
    from probe_assets.pipeline.new_version import NewVersion, flag_entry
    from probe_assets.pipeline.params import add_images, add_version

    entry = flag_entry(epochs, steps, control, command)
    test_sets = parse_test_sets(test_set or ())
    with TerminalProgress() as progress:
        if name:
            if cases:
                add_cases(Path(), located(cases), "", False, progress)
            new = NewVersion(name, parent, weights, data, settings, append, frames, entry)
            add_version(Path(), new, progress, test_sets)
        elif any((parent, weights, data, append, cases, entry, settings)) or not (
            frames or test_sets
        ):
            raise ProbeError("NAME", "is missing", "Only --frames and --test-set need no version.")
        added = name or " and ".join(add_images(Path(), frames, test_sets, progress))
    print_message(_added(added, Path()), as_json, version=name)


def remove(name: o.Version, as_json: o.Json = False) -> None:
    """Take a version out of the project. Its weights and results move to .probe/removed.

    Example: probe remove v3
    """
    from probe_assets.pipeline.params import remove_version

    kept = remove_version(Path(), name)
    print_message(f"{name} is removed. What it had made is in {kept}.", as_json, version=name)


def archive(name: o.Version, as_json: o.Json = False) -> None:
    """Keep a version's weights and history, but leave it out of the matrices.

    Example: probe archive v1
    """
    from probe_assets.pipeline.params import archive_version

    archive_version(Path(), name)
    print_message(f"{name} is listed under `archived` in params.yaml.", as_json, version=name)


def promote(name: o.Version, as_json: o.Json = False) -> None:
    """Pin a version that has passed as the baseline that later ones are gated against.

    Example: probe promote v2
    """
    from probe_assets.pipeline.params import promote_version

    promote_version(Path(), name)
    print_message(f"{name} is the gate's baseline. Commit params.yaml.", as_json, version=name)


def upgrade(as_json: o.Json = False) -> None:
    """Bring a project of an earlier release up to date. No version is trained again.

    Example: probe upgrade
    """
    from probe_assets.pipeline.upgrade import upgrade

    with TerminalProgress() as progress:
        result = upgrade(Path(), progress)
    print_result(result, as_json)


def _added(name: str, root: Path) -> str:
    return f"{root / 'params.yaml'} now has {name}. Run `dvc repro` or `dagster dev` there."
