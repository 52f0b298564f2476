"""Field cases: labelled photographs on which a model failed, each with a note."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.checks.lost_labels import missing_boxes
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.leaks import LEAKS
from probe_assets.datasets.marks import has_untouched_prelabels, is_marked_held_out
from probe_assets.datasets.merging import refuse_new_classes, with_class_ids, with_known_groups
from probe_assets.datasets.problems import Problems, note_each_kind, raise_first_error
from probe_assets.datasets.reader import inspect_dataset
from probe_assets.datasets.side_files import find_tables, read_by_image
from probe_assets.datasets.snapshot import write_snapshot
from probe_assets.storage.results import ResultWriter, read_table

CHOSEN_BY_HAND = (
    "If the held-out cases were chosen because the old model fails on them, any other model looks "
    "better there. Frames that `probe drift` draws at random measure a gain fairly."
)
_ABOUT_A_WHOLE_DATASET = (*LEAKS, "same_split", "no_split", "rare_class")
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "x"), True),
    **dict.fromkeys(("no", "n", "false", "0", ""), False),
}


@dataclass(frozen=True)
class Case:
    sample: Sample
    note: str
    held_out: bool
    """No retrain may learn from it."""
    data: Path
    """The dataset that holds its image."""


@dataclass(frozen=True)
class Cases:
    names: dict[int, str]
    members: tuple[Case, ...] = ()

    @property
    def samples(self) -> list[Sample]:
        return [case.sample for case in self.members]

    @property
    def untouched(self) -> int:
        """How many still have exactly the model's boxes that `probe export` gave them."""
        return sum(has_untouched_prelabels(sample, self.names) for sample in self.samples)


def read_cases(sources: Sequence[Path], beside: Dataset | None, progress: Progress) -> Cases:
    """With the class ids and groups of `beside`. A picture that comes again replaces itself."""
    datasets = {data: _read_photographs(data, progress) for data in sources}
    names = beside.names if beside else datasets[sources[-1]].names
    cases: dict[str, Case] = {}
    for data, as_read in datasets.items():
        dataset = with_class_ids(as_read, names)
        # A project's own sets were checked when added, perhaps against a newer dataset.
        if beside and not _is_stored(data):
            refuse_new_classes(dataset, names, data, "first add it to the dataset")
        names, (notes, held_out) = dataset.names, _remarks(data, dataset, progress)
        known = [*(beside.samples if beside else ()), *(case.sample for case in cases.values())]
        taken = {case.sample.name: picture for picture, case in cases.items()}
        for sample in with_known_groups(dataset.samples, known):
            name, earlier = sample.name, cases.get(sample.picture)
            note = notes.get(name) or (earlier.note if earlier else "")
            is_free = taken.get(name, sample.picture) == sample.picture
            named = replace(sample, split=None, name=name if is_free else f"{data.name}/{name}")
            cases[sample.picture] = Case(named, note, name in held_out, data)
    found = Cases(names, tuple(cases.values()))
    if found.untouched and not all(map(_is_stored, sources)):
        progress.note(
            f"Frames whose pre-labels nobody changed: {found.untouched} of {len(cases)}. "
            "Unless someone checked them, they teach the model its own mistakes."
        )
    return found


def _read_photographs(data: Path, progress: Progress) -> Dataset:
    """Stricter than with a dataset: each case counts, so none is left out or guessed at."""
    dataset = inspect_dataset(data, progress)
    problems = [one for one in dataset.problems if one.code not in _ABOUT_A_WHOLE_DATASET]
    raise_first_error(problems)
    # Photographs of nothing, on which a model saw something, have labels and no box.
    if not dataset.names or (problems and not any(len(s.truth) for s in dataset.samples)):
        raise missing_boxes(dataset)[0].as_error()
    for problem in (one for one in problems if one.code == "no_label"):
        remedy = "Label it, or add an empty label file if it shows no object."
        raise ProbeError(problem.file, "has no label file", remedy)
    note_each_kind(problems, progress)
    return dataset


def write_cases(cases: Cases, writer: ResultWriter) -> None:
    """As a snapshot, so that every command can read it, with one more table."""
    rows = [(case.sample.name, case.note, case.held_out) for case in cases.members]
    writer.table("cases", pd.DataFrame(rows, columns=["image", "note", "held_out"]))
    dataset = Dataset(Path(), "cases", cases.names, tuple(cases.samples))
    writer.record(write_snapshot(dataset, writer))


def _is_stored(data: Path) -> bool:
    return (data / "cases.parquet").exists()


def _remarks(data: Path, dataset: Dataset, progress: Progress) -> tuple[dict[str, str], set[str]]:
    """The notes by image, and the images that are held out."""
    if _is_stored(data):
        rows = read_table(data, "cases").set_index("image")
        return dict(zip(rows.index, rows["note"], strict=True)), set(rows.index[rows["held_out"]])
    found, images = Problems(), [sample.path for sample in dataset.samples]
    given = data.absolute() if data.is_dir() else data.absolute().parent
    sheets = find_tables("cases", dataset.root, images, found)
    if not sheets and given != dataset.root:
        sheets = find_tables("cases", given, images, found)
    note_each_kind(found, progress)
    marked = {sample.name for sample in dataset.samples if is_marked_held_out(sample)}
    if not sheets and not found:
        return {}, marked
    # A mark that is passed over would let a retrain learn from a held-out case.
    if len(sheets) != 1:
        twice = ProbeError(data, "holds more than one cases.csv", "Keep one of them.")
        raise twice if sheets else found[0].as_error()
    (sheet,) = sheets
    names, faults = [sample.name for sample in dataset.samples], Problems()
    notes = read_by_image(sheet, ("note", "notes"), names, faults) or {}
    marks = read_by_image(sheet, ("heldout", "holdout"), names, faults) or {}
    if faults:
        raise faults[0].as_error()
    if not notes and not marks:
        remedy = "Write a header `image,note,held_out`, then a row for each image."
        raise ProbeError(sheet, "has no row under `image` and `note` or `held_out`", remedy)
    for title in (title for title, found in (("note", notes), ("held_out", marks)) if not found):
        progress.note(f"{sheet} has no `{title}` column.")
    for image, mark in marks.items():
        if mark.lower() not in _ANSWERS:
            raise ProbeError(sheet, f"`held_out` is {mark!r} for {image}", "Write yes or no.")
    return notes, marked | {image for image, mark in marks.items() if _ANSWERS[mark.lower()]}
