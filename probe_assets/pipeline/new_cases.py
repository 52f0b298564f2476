"""`probe cases add`: freeze photographs as a set of cases."""

from dataclasses import replace
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.libraries import require
from probe_assets.core.progress import Progress
from probe_assets.datasets.cases import Cases, read_cases
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.merging import with_class_ids
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.pipeline.case_sets import change_lists, keep_set
from probe_assets.pipeline.project import PULL_OR_REPRO, Project
from probe_assets.storage.results import stored_kind


def add_cases(root: Path, data: Path, note: str, held_out: bool, progress: Progress) -> Cases:
    """The note is for each case that has none of its own."""
    require("dvc", "a project")
    project = Project.open(root).up_to_date()
    cases = read_cases([data], _all_images(project), progress)
    members = (
        replace(case, note=case.note or note, held_out=case.held_out or held_out)
        for case in cases.members
    )
    cases = replace(cases, members=tuple(members))
    _note_replaced(project, cases, progress)
    name = keep_set(project, cases)
    change_lists(root, lambda names: [*(one for one in names if one != name), name])
    return cases


def _all_images(project: Project) -> Dataset:
    """Of every dataset, for their classes and groups. A snapshot may be yet to be made."""
    names: dict[int, str] = {}
    samples: list[Sample] = []
    for key, entry in project.settings.datasets.items():
        source = project.root / Path(entry.source or "").expanduser()
        if stored_kind(project.snapshot(key)):
            dataset = read_snapshot(project.snapshot(key))
        elif entry.source and source.exists():
            dataset = read_dataset(source, Progress())
        else:
            raise ProbeError(project.snapshot(key), "is not here yet", PULL_OR_REPRO)
        names = with_class_ids(dataset, names).names if names else dataset.names
        samples += dataset.samples
    return Dataset(project.root, "snapshot", names, tuple(samples))


def _note_replaced(project: Project, cases: Cases, progress: Progress) -> None:
    if not (sets := project.case_sets(project.settings.cases)):
        return
    known = {case.sample.picture: case for case in read_cases(sets, None, Progress()).members}
    pairs = [(known[c.sample.picture], c) for c in cases.members if c.sample.picture in known]
    if pairs:
        progress.note(f"Cases that were there already, and are replaced: {len(pairs)}.")
    if freed := sum(old.held_out and not new.held_out for old, new in pairs):
        progress.note(
            f"Cases that are no longer held out: {freed}. To undo that, add them with --held-out."
        )
