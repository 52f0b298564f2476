"""Checks of a listing as a whole: each image counts once, and none is left out in silence."""

from pathlib import Path

from probe_assets.core.text_files import name_key
from probe_assets.datasets import file_names
from probe_assets.datasets.file_names import is_image, is_litter, split_of_folder
from probe_assets.datasets.listing import Entry, Labels, Listing
from probe_assets.datasets.marks import was_exported
from probe_assets.datasets.problems import UNSPLIT, Problems


def warn_of_images_left_out(listing: Listing) -> None:
    problems = listing.problems
    used = {entry.image for entry in listing.entries}
    for folder in sorted({image.parent for image in used}):
        for file in sorted(path for path in folder.iterdir() if not is_litter(path.name)):
            if file.suffix.lower() in file_names.UNSUPPORTED_IMAGE_SUFFIXES:
                cause = "is in an image format that is not read"
                problems.warn("unsupported_image", file, cause, "Convert it to JPEG or PNG.")
            elif is_image(file) and file not in used:
                cause = "lies among the dataset's images but is not listed, so it is not used"
                problems.warn("unlisted_image", file, cause, "List it, or move it away.")
    unsplit = [entry.image for entry in listing.entries if entry.split is None]
    for image in unsplit if len(unsplit) < len(listing.entries) else []:
        cause = "is in no split, so it is never held out"
        problems.warn("no_split", image, cause, "Put it in train, val or test.")


def warn_of_folders_left_out(listing: Listing) -> None:
    """Images of a split that no label mentions, and folders of masks or drawn-on copies."""
    index, used = listing.index, {entry.image.parent for entry in listing.entries}
    splits = {None, *(entry.split for entry in listing.entries)}
    for folder, image in {
        one.parent: one for one in index.images if one.parent not in used
    }.items():
        if image in index.derived_images:
            cause = "holds masks or copies that are named like the images, and is not used"
            remedy = "Rename it if they are images too."
        elif listing.format != "yolo" and split_of_folder(image, index.folder) not in splits:
            cause = f"holds images that no {listing.format} label mentions, so they are not used"
            remedy = "To use them, give their labels in that format too."
        else:
            continue
        listing.problems.warn("unlisted_folder", folder, cause, remedy)


def without_repeats(listing: Listing) -> list[Entry]:
    """In the order of their paths."""
    folder, problems = listing.index.folder, listing.problems
    once: dict[tuple[Path, str | None], Entry] = {}
    for entry in listing.entries:
        if earlier := once.get(key := (entry.image, entry.split)):
            with problems.about(entry.split or UNSPLIT):
                entry = _reconciled(earlier, entry, problems)
        once[key] = entry
    entries = list(once.values())

    def members(split: str) -> set[object]:
        return {entry.image for entry in entries if entry.split == split}

    for alias, split in (("val", "train"), ("test", "train"), ("test", "val")):
        if members(alias) and members(alias) == members(split):
            cause = f"`{alias}` names the same images as `{split}`, so it is no split of its own"
            # Ultralytics wants a `val`, so frames that go out to be labelled are listed twice.
            if not all(was_exported(entry.image.name) for entry in entries):
                problems.warn("same_split", folder, cause, "Hold some images out.")
            entries = [entry for entry in entries if entry.split != alias]
    # An image that is also a training image stays in both, and is reported as a leak.
    if shared := members("val") & members("test"):
        cause = f"{len(shared)} images are in both `val` and `test`, and count only in `test`"
        problems.warn("repeated_image", folder, cause, "Keep each in one split.")
        entries = [one for one in entries if one.split != "val" or one.image not in shared]
    return sorted(entries, key=lambda entry: entry.image)


def _reconciled(earlier: Entry, later: Entry, problems: Problems) -> Entry:
    """An image that one split lists twice counts once, and loses no box."""
    first, second = (entry.labels or Labels(entry.image) for entry in (earlier, later))
    boxes = [{(name_key(box.name), box.xyxy) for box in one.boxes} for one in (first, second)]
    cause = f"lists {later.image.name} again, after {first.file.name}"
    if all(boxes) and boxes[0] != boxes[1]:
        remedy = "Name the file that is right, or remove the other labels."
        problems.fail("bad_label", second.file, f"{cause}, with other boxes", remedy)
    else:
        problems.warn("repeated_image", second.file, f"{cause}; it counts once", "Remove one.")
    return later if second.boxes or second.problems else earlier
