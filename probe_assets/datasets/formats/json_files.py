"""JSON of any structure, read so that an unexpected one never crashes a reader."""

import json
from pathlib import Path
from typing import Any

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_text
from probe_assets.datasets.listing import EXPORT_AGAIN

Record = dict[str, Any]


def read_json(path: Path) -> Any:
    return parse_json(read_text(path, limits.ANNOTATIONS_FILE_BYTES), path)


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, object_hook=_without_pixels)
    except json.JSONDecodeError as error:
        where = f"{path}:{first_line + error.lineno - 1}"
        raise ProbeError(where, f"is not valid JSON ({error.msg})", EXPORT_AGAIN) from error
    except (RecursionError, ValueError) as error:
        cause = "has too deep a nesting or too long a number"
        raise ProbeError(path, cause, EXPORT_AGAIN) from error


def as_record(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_records(value: Any) -> list[Record]:
    return [as_record(row) for row in as_list(value)]


def flattened(value: Any) -> list[Any]:
    """`[[x, y], [x, y]]` and `[x, y, x, y]` alike."""
    return [one for row in as_list(value) for one in (row if isinstance(row, list) else [row])]


def _without_pixels(record: Record) -> Record:
    """LabelMe embeds each image, and a whole dataset's would fill the memory."""
    record.pop("imageData", None)
    return record
