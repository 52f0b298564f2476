"""Which YOLO label file belongs to which image."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from probe_assets.datasets.file_index import mirrored_folders, near_paths, warn_of_near_match
from probe_assets.datasets.file_names import SPLITS, NearNames, file_key, is_litter, words_in
from probe_assets.datasets.formats.class_names import could_name_classes
from probe_assets.datasets.listing import Listing

_IMAGE, _LABEL = frozenset({"image"}), frozenset({"label"})


def pair_labels(listing: Listing) -> dict[Path, Path]:
    """Each image's label file: of its own name in a usual place, or else the only near match."""
    labels_in, problems = cache(_labels_in), listing.problems
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for image in dict.fromkeys(entry.image for entry in listing.entries):
        by_folder[image.parent].append(image)
    pairs: dict[Path, Path] = {}
    for folder, members in by_folder.items():
        places = [labels_in(place) for place in _usual_folders(folder)]
        for image in members:
            stems = image.stem, file_key(image.stem)
            if label := next((one[s] for one in places for s in stems if s in one), None):
                pairs[image] = label

    exact, searched = set(pairs.values()), {label.parent for label in pairs.values()}
    for folder, members in by_folder.items():
        unpaired = [image for image in members if image not in pairs]
        near = _near_folders(folder, listing.index.folder) if unpaired == members else []
        searched.update(near)
        folders = [*_usual_folders(folder), *near] if unpaired else []
        spare = NearNames(sorted({f for one in folders for f in labels_in(one).values()} - exact))
        for image in unpaired:
            match spare.matches(image.name):
                case [label]:
                    pairs[image] = label
                    warn_of_near_match(image, f"{image.stem}.txt", label, problems)
                case [first, second, *_]:
                    cause = f"could be labelled by {first} or by {second}"
                    problems.fail("shared_label", image, cause, "Keep one of the two.")

    owners: dict[Path, Path] = {}
    for image, label in pairs.items():
        if owners.setdefault(label, image) != image:
            cause = f"could label {owners[label].name} or {image.name}"
            problems.fail("shared_label", label, cause, "Rename or remove one of the images.")
    searched.update(label.parent for label in owners)
    for label in sorted({file for one in searched for file in labels_in(one).values()} - {*owners}):
        if not could_name_classes(label) and not label.stem.lower().startswith((*SPLITS, "readme")):
            problems.warn("unused_label", label, "labels no image in use", "Add the image.")
    return pairs


def _labels_in(folder: Path) -> dict[str, Path]:
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    labels = [file for file in files if file.suffix.lower() == ".txt" and not is_litter(file.name)]
    return {file_key(file.stem): file for file in labels} | {file.stem: file for file in labels}


def _usual_folders(image_folder: Path) -> list[Path]:
    mirrored = mirrored_folders(image_folder, ("labels", "Labels"))
    return [*mirrored, image_folder, image_folder / "labels"]


def _near_folders(image_folder: Path, top: Path) -> list[Path]:
    """Such as `label/valid` or `val_annotations` for `images/val`, or else one flat `labels`."""
    homes = [home for home in image_folder.parents if home.is_relative_to(top)]
    homes = homes or list(image_folder.parents)[:1]
    mirrors = [words_in(*image_folder.relative_to(home).parts) - _IMAGE for home in homes]
    for home, words in [*zip(homes, mirrors, strict=True), *((h, frozenset()) for h in homes)]:
        found = near_paths(home, words | _LABEL, frozenset({"yolo", "txt"}))
        if found := [folder for folder in found if _labels_in(folder)]:
            return found
    return []
