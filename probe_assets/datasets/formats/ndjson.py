"""Ultralytics' NDJSON: a line for the dataset, then a line an image. Nothing is downloaded."""

import os
from pathlib import Path

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_text
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.file_names import portable_path, split_named_in
from probe_assets.datasets.formats.class_names import checked_names
from probe_assets.datasets.formats.documents import Documents, parse_json
from probe_assets.datasets.formats.values import as_list, as_record
from probe_assets.datasets.formats.yolo_labels import LabelParser
from probe_assets.datasets.listing import Listing


def read_ndjson(files: Documents, listing: Listing) -> None:
    path, *others = files
    if others:
        raise ProbeError(listing.index.folder, f"holds both {path} and {others[0]}", "Name one.")
    lines = enumerate(read_text(path, limits.ANNOTATIONS_FILE_BYTES).split("\n"), 1)
    records = [(n, as_record(parse_json(line, path, n))) for n, line in lines if line.strip()]
    header = records[0][1] if records else {}
    if not (written := header.get("class_names")):
        remedy = "Give an NDJSON file that Ultralytics exported, or a dataset in another format."
        raise ProbeError(path, "has no `class_names` on its first line", remedy)
    listing.names = checked_names(as_record(written) or dict(enumerate(as_list(written))), path)
    home = Path(os.path.abspath(path.parent / portable_path(str(header.get("path") or "."))))
    listing.index = FileIndex(home) if os.path.isdir(home) else listing.index
    parser = LabelParser(listing.names, keypoints=header.get("task") == "pose")
    for number, record in records[1:]:
        # Whatever the task, each list under `annotations` holds the rows of a YOLO label file.
        lists = as_record(record.get("annotations"))
        rows = as_list(lists.get("boxes")) or next(filter(None, map(as_list, lists.values())), [])
        texts = [(number, " ".join(map(str, as_list(row) or [row]))) for row in rows]
        subset = str(record.get("split") or "")
        image = f"images/{subset}/{record.get('file')}"
        listing.add(parser.parse(texts, path), image, split_named_in(subset), number)
