"""Checks of a listing as a whole: each image counts once, and none is left out in silence."""

from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.file_names import (
    UNSUPPORTED_IMAGE_SUFFIXES,
    is_image,
    is_litter,
    split_of_folder,
)
from probe_assets.datasets.listing import Entry, Listing
from probe_assets.datasets.problems import Problems
from probe_assets.datasets.side_files import holds_boxes


def checked_entries(
    listing: Listing, index: FileIndex, is_whole_folder: bool, problems: Problems
) -> list[Entry]:
    _warn_of_images_left_out(listing, problems)
    if is_whole_folder:
        _warn_of_folders_left_out(listing, index, problems)
    return _without_repeats(listing, problems)


def _warn_of_images_left_out(listing: Listing, problems: Problems) -> None:
    used = {entry.image for entry in listing.entries}
    for folder in sorted({image.parent for image in used}):
        for file in sorted(path for path in folder.iterdir() if not is_litter(path.name)):
            if file.suffix.lower() in UNSUPPORTED_IMAGE_SUFFIXES:
                cause = "is in an image format that is not read"
                problems.warn("unsupported_image", file, cause, "Convert it to JPEG or PNG.")
            elif is_image(file) and file not in used:
                cause = "lies among the dataset's images but is not listed, so it is not used"
                problems.warn("unlisted_image", file, cause, "List it, or move it away.")
    unsplit = [entry.image for entry in listing.entries if entry.split is None]
    for image in unsplit if len(unsplit) < len(listing.entries) else []:
        cause = "is in no split, so it is never held out"
        problems.warn("no_split", image, cause, "Put it in train, val or test.")


def _warn_of_folders_left_out(listing: Listing, index: FileIndex, problems: Problems) -> None:
    """Images of a split that no label mentions, and folders of masks or drawn-on copies."""
    folders = {entry.image.parent for entry in listing.entries}
    splits = {None, *(entry.split for entry in listing.entries)}
    for folder, image in {one.parent: one for one in index.images}.items():
        if folder in folders:
            continue
        if image in index.derived_images:
            cause = "holds masks or copies that are named like the images, and is not used"
            problems.warn("unlisted_folder", folder, cause, "Rename it if they are images too.")
        elif listing.format != "yolo" and split_of_folder(image, index.folder) not in splits:
            cause = "holds images that no label mentions, so they are not used"
            problems.warn("unlisted_folder", folder, cause, "Add their labels to use them.")
            split = split_of_folder(image, index.folder)
            own = (
                file
                for file in index.with_suffix(".json", ".xml", ".txt", ".csv")
                if split_of_folder(file, index.folder) == split
            )
            if file := next(filter(holds_boxes, own), None):
                cause = f"looks like labels, but is not read in a {listing.format} dataset"
                problems.warn("unread_labels", file, cause, "Keep to one format.")


def _without_repeats(listing: Listing, problems: Problems) -> list[Entry]:
    entries = list({(entry.image, entry.split): entry for entry in listing.entries}.values())
    if repeats := len(listing.entries) - len(entries):
        cause = f"{repeats} images are listed again in their split, and are counted once"
        problems.warn("repeated_image", listing.folder, cause, "Remove the repeats.")

    def members(split: str) -> set[object]:
        return {entry.image for entry in entries if entry.split == split}

    for alias, split in (("val", "train"), ("test", "train"), ("test", "val")):
        if members(alias) and members(alias) == members(split):
            cause = f"`{alias}` names the same images as `{split}`, so it is no split of its own"
            problems.warn("same_split", listing.folder, cause, "Hold some images out.")
            entries = [entry for entry in entries if entry.split != alias]
    # An image that is also a training image stays in both, and is reported as a leak.
    if shared := members("val") & members("test"):
        cause = f"{len(shared)} images are in both `val` and `test`, and count only in `test`"
        problems.warn("repeated_image", listing.folder, cause, "Keep each in one split.")
        entries = [one for one in entries if one.split != "val" or one.image not in shared]
    return sorted(entries, key=lambda entry: entry.image)
