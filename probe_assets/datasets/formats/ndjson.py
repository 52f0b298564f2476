"""Ultralytics' NDJSON: a line for the dataset, then a line an image. Nothing is downloaded."""

import os
from pathlib import Path

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_text
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.file_names import portable_path, split_named_in
from probe_assets.datasets.formats.class_names import checked_names
from probe_assets.datasets.formats.json_files import as_list, as_record, parse_json
from probe_assets.datasets.formats.yolo_labels import LabelParser
from probe_assets.datasets.listing import Entry, Listing
from probe_assets.datasets.problems import Problems
from probe_assets.datasets.side_files import glimpse


def looks_like_ndjson(path: Path) -> bool:
    return '"class_names"' in glimpse(path).partition("\n")[0]


def list_ndjson(path: Path, index: FileIndex, problems: Problems) -> Listing:
    lines = enumerate(read_text(path, limits.ANNOTATIONS_FILE_BYTES).split("\n"), 1)
    records = [(n, as_record(parse_json(line, path, n))) for n, line in lines if line.strip()]
    header = records[0][1] if records else {}
    if not (written := header.get("class_names")):
        remedy = "Give an NDJSON file that Ultralytics exported, or a dataset in another format."
        raise ProbeError(path, "has no `class_names` on its first line", remedy)
    names = checked_names(as_record(written) or dict(enumerate(as_list(written))), path)
    home = Path(os.path.abspath(path.parent / portable_path(str(header.get("path") or "."))))
    index = FileIndex(home) if os.path.isdir(home) else index
    parser = LabelParser(names, keypoints=header.get("task") == "pose")
    entries = []
    for number, record in records[1:]:
        # Whatever the task, each list under `annotations` holds the rows of a YOLO label file.
        lists = as_record(record.get("annotations"))
        rows = as_list(lists.get("boxes")) or next(filter(None, map(as_list, lists.values())), [])
        texts = [(number, " ".join(map(str, as_list(row) or [row]))) for row in rows]
        subset = str(record.get("split") or "")
        split = split_named_in(subset)
        with problems.about(split), problems.collecting("missing_image", number):
            image = index.find_image(f"images/{subset}/{record.get('file')}", path, problems)
            entries.append(Entry(image, split, parser.parse(texts, path)))
    return Listing(index.folder, "ndjson", names, entries)
