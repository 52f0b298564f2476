"""Pascal VOC: an XML file an image, with splits in `ImageSets/Main` or in folders."""

import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from xml.parsers import expat

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key, read_bytes, read_text
from probe_assets.datasets.file_index import SPLITS, FileIndex, file_key, split_of_folder
from probe_assets.datasets.listing import Entry, Listing, RawBox, RawLabels, refuse_too_many
from probe_assets.datasets.numbers import parse_number
from probe_assets.datasets.problems import Problems
from probe_assets.settings.names import canonical_split

_EDGES = ("xmin", "ymin", "xmax", "ymax")
_EXPORT_AGAIN = "Mend it, or export the dataset again."


@dataclass(slots=True)
class _Element:
    """ElementTree forgets line numbers, and messages need them."""

    tag: str
    line: int
    text: str = ""
    children: list["_Element"] = field(default_factory=list)

    def all(self, tag: str) -> list["_Element"]:
        return [child for child in self.children if child.tag == tag]

    def text_at(self, *tags: str) -> str:
        if not tags:
            return self.text.strip()
        return next((child.text_at(*tags[1:]) for child in self.all(tags[0])), "")


@dataclass(frozen=True, slots=True)
class _Annotation:
    path: Path
    size_wh: tuple[float, float] | None
    objects: list[tuple[str, list[float | None], int]]


def looks_like_voc(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rb"[<:]annotation[\s>]", file.read(4096).replace(b"\x00", b"")))


def list_voc(files: list[Path], index: FileIndex, problems: Problems) -> Listing:
    annotated: dict[Path, _Annotation] = {}
    for path in files:
        with problems.collecting("bad_label"):
            root = _parse(path)
            if root.tag != "annotation":
                problems.warn("unused_label", path, "is not a VOC annotation", "Move it away.")
                continue
            image = _image_of(path, root, index)
            if image in annotated:
                cause = f"labels {image.name}, as {annotated[image].path.name} does"
                raise ProbeError(path, cause, "Remove one of the two.")
            annotated[image] = _annotation(path, root)

    written = sorted({name for found in annotated.values() for name, _, _ in found.objects if name})
    spelling = {name_key(name): name for name in reversed(written)}
    class_ids = {key: class_id for class_id, key in enumerate(sorted(spelling))}
    listed = _image_sets(index)
    folders = {image.parent for image in annotated}
    entries = [
        Entry(image, split, partial(_labels, annotated[image], class_ids) if labelled else None)
        for image in index.images
        if (labelled := image in annotated) or image.parent in folders
        for split in listed.get(file_key(image.stem), [split_of_folder(image, index.folder)])
    ]
    return Listing(
        index.folder, "voc", {class_ids[key]: spelling[key] for key in class_ids}, entries
    )


def _image_of(path: Path, root: _Element, index: FileIndex) -> Path:
    """The XML file's own name comes first: `<filename>` is stale after any renaming."""
    try:
        return index.find_image(path.stem, path, any_suffix=True)
    except ProbeError:
        if not root.text_at("filename"):
            raise
        return index.find_image(root.text_at("filename"), path)


def _image_sets(index: FileIndex) -> dict[str, list[str | None]]:
    lists = [
        path
        for path in index.with_suffix(".txt")
        if path.parent.name.lower() in ("main", "imagesets")
    ]
    splits: dict[str, list[str | None]] = {}
    for path in sorted(lists, key=lambda path: path.stem == "trainval"):
        split = canonical_split(path.stem)
        for line in read_text(path, limits.LIST_FILE_BYTES).split("\n"):
            if split in SPLITS:
                splits.setdefault(file_key(line.strip()), []).append(split)
            elif split == "trainval":
                splits.setdefault(file_key(line.strip()), ["train"])
    return splits


def _annotation(path: Path, root: _Element) -> _Annotation:
    refuse_too_many(len(root.all("object")), path)
    objects = [
        (
            found.text_at("name"),
            [parse_number(found.text_at("bndbox", e)) for e in _EDGES],
            found.line,
        )
        for found in root.all("object")
    ]
    width, height = (parse_number(root.text_at("size", side)) for side in ("width", "height"))
    return _Annotation(path, (width, height) if width and height else None, objects)


def _labels(annotation: _Annotation, class_ids: dict[str, int], problems: Problems) -> RawLabels:
    boxes = []
    for position, (name, numbers, line) in enumerate(annotation.objects):
        edges = [number for number in numbers if number is not None]
        if name and len(edges) == len(_EDGES):
            x1, y1, x2, y2 = edges
            boxes.append(RawBox((x1, y1, x2, y2), class_ids[name_key(name)], position, line))
        else:
            cause = "an object needs a `name`, and a `bndbox` of four numbers"
            problems.fail("bad_label", annotation.path, cause, _EXPORT_AGAIN, line)
    return RawLabels(annotation.path, boxes, stated_size_wh=annotation.size_wh)


def _parse(path: Path) -> _Element:
    parser = expat.ParserCreate()
    stack = [_Element("", 0)]

    def refuse(cause: str) -> None:
        raise ProbeError(f"{path}:{parser.CurrentLineNumber}", cause, _EXPORT_AGAIN)

    def start(tag: str, _attributes: dict[str, str]) -> None:
        if len(stack) > limits.NESTING:
            refuse(f"is nested deeper than the limit of {limits.NESTING} levels")
        stack.append(_Element(tag.rpartition(":")[2].lower(), parser.CurrentLineNumber))
        stack[-2].children.append(stack[-1])

    def add_text(text: str) -> None:
        stack[-1].text += text

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _tag: stack.pop()
    parser.CharacterDataHandler = add_text
    parser.EntityDeclHandler = lambda *_: refuse("declares an XML entity, and none is expanded")
    try:
        parser.Parse(_decoded(path).lstrip(), True)
    except expat.ExpatError as error:
        cause = f"is not valid XML ({expat.ErrorString(error.code)})"
        raise ProbeError(f"{path}:{error.lineno}", cause, _EXPORT_AGAIN) from error
    return stack[0].children[0]


def _decoded(path: Path) -> str:
    """Editors save UTF-8 under any declaration, so a declared encoding is the second choice."""
    content = read_bytes(path, limits.LABEL_FILE_BYTES)
    if declared := re.match(rb"<\?xml[^>]*encoding=[\"']([\w-]+)", content):
        for encoding in ("utf-8", declared[1].decode()):
            try:
                return content.decode(encoding)
            except (UnicodeDecodeError, LookupError):
                continue
    return read_text(path, limits.LABEL_FILE_BYTES)
