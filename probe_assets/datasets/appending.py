"""A snapshot and new images, as one dataset."""

from dataclasses import replace

from probe_assets.core.progress import Progress
from probe_assets.core.text_files import name_key
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.merging import new_classes, refuse_new_classes, with_class_ids, with_kin
from probe_assets.datasets.splits import with_some_split


def appended(previous: Dataset, new: Dataset, folder: str, progress: Progress) -> Dataset:
    """New images go under `folder`. A picture that comes again only brings its new labels."""
    new = in_classes_of(previous, new)
    if added := new_classes(new, previous.names):
        progress.note(f"New classes, which the earlier images must not show: {', '.join(added)}.")
    known = {sample.picture for sample in previous.samples}
    again = {sample.picture: sample for sample in new.samples if sample.picture in known}
    earlier = [
        replace(sample, truth=twin.truth, objects=twin.objects, crowds=twin.crowds)
        if (twin := again.get(sample.picture))
        else sample
        for sample in previous.samples
    ]
    unknown = [s for s in with_kin(new.samples, previous.samples) if s.picture not in known]
    placed = with_some_split(replace(new, samples=tuple(unknown)), progress).samples
    progress.note(
        f"Images that join the {len(earlier)} earlier ones: {len(placed)}. "
        f"Earlier ones that take new labels: {len(again)}."
    )
    return replace(
        new,
        samples=(*earlier, *(replace(s, name=f"{folder}/{s.name}") for s in placed)),
        problems=(*previous.problems, *new.problems),
    )


def in_classes_of(previous: Dataset, new: Dataset) -> Dataset:
    """A new class is believed only beside all the old ones; otherwise it may be one, misspelt."""
    fitted, listed = with_class_ids(new, previous.names), set(map(name_key, new.names.values()))
    if any(name_key(name) not in listed for name in previous.names.values()):
        refuse_new_classes(fitted, previous.names, new.root, "list the dataset's classes too")
    return fitted
