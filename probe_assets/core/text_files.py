"""The one place where users' text and YAML files are opened and decoded."""

import logging
import math
import re
import unicodedata
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError

_DECODING: dict[str, Any] = {
    # Few, because a file as short as a list of classes reads plausibly in most encodings.
    "cp_isolation": ["utf_8", "utf_16", "utf_32", "cp1252"],
    # Rated on more than one byte, a name such as `M3×10` seems too odd to be UTF-8.
    "steps": 1,
    "chunk_size": 1,
    "threshold": math.inf,
    "preemptive_behaviour": False,
}
_END_OF_FILE = "\x00\x1a"
_NOT_TEXT = re.compile("[\x00-\x06]")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if not path.is_file():
            cause = "is not a regular file" if path.exists() else "there is no such file"
            raise ProbeError(path, cause, "Check the path.")
        if path.stat().st_size > limit:
            cause = f"is larger than the limit of {limit // limits.MEGABYTE} MB"
            raise ProbeError(path, cause, "Check that it is the right file, or split it.")
        content = path.read_bytes()
    except OSError as error:
        raise ProbeError(
            path, f"cannot be read ({error.strerror})", "Check the path and its permissions."
        ) from error
    if content.startswith(b"version https://git-lfs"):
        raise ProbeError(path, "is a Git LFS pointer, not the file itself", "Run `git lfs pull`.")
    return content


def read_text(path: Path, limit: int) -> str:
    """Decode UTF-8, UTF-16 or UTF-32 with its mark, or Windows-1252, with `\\n` for line ends."""
    match = from_bytes(read_bytes(path, limit), **_DECODING).best()
    if match is None or _NOT_TEXT.search(text := str(match).rstrip(_END_OF_FILE)):
        raise ProbeError(path, "is not text in a known encoding", "Save it as UTF-8.")
    if match.encoding == "cp1252":
        warning = ProbeError(path, "is not UTF-8, and is read as Windows-1252", "Save it as UTF-8.")
        logging.getLogger(__name__).warning("warning: %s", warning)
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def read_yaml_text(path: Path) -> str:
    return read_text(path, limits.YAML_FILE_BYTES).replace("\xa0", " ")


def read_yaml_map(path: Path, *, scalars_as_text: bool = False) -> dict[Any, Any]:
    """`scalars_as_text` keeps a class called `no` or `007` as it was typed."""
    text = read_yaml_text(path)
    try:
        _refuse_oversized(path, text)
        content = YAML(typ="base" if scalars_as_text else "safe", pure=True).load(text)
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = str(getattr(error, "problem", None) or error).split(" with value")[0]
        raise ProbeError(
            f"{path}:{mark.line + 1}" if mark else path,
            f"is not valid YAML ({problem.splitlines()[0]})",
            "Mend that line: indent with spaces, and put Windows paths in single quotes.",
        ) from error
    if content in (None, ""):
        return {}
    if not isinstance(content, dict):
        raise ProbeError(
            path, "does not hold `key: value` lines", "Check that it is the right file."
        )
    return content


def name_key(name: str) -> str:
    """Class names match whatever their case or Unicode form."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _refuse_oversized(path: Path, text: str) -> None:
    """Count nodes as aliases would expand them, without expanding them."""
    anchor_sizes: dict[str, int] = {}
    open_collections: list[tuple[str, int]] = []
    nodes = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.CollectionStartEvent):
            open_collections.append((event.anchor, nodes))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, nodes_before = open_collections.pop()
            anchor_sizes[anchor] = nodes - nodes_before
        nodes += anchor_sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if nodes > limits.YAML_NODES or len(open_collections) > limits.NESTING:
            raise ProbeError(
                f"{path}:{event.start_mark.line + 1}",
                f"passes the limit of {limits.NESTING} levels or {limits.YAML_NODES:,} values",
                "Write it out with less nesting and fewer aliases.",
            )
