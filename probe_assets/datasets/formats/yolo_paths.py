"""Where the paths in a `data.yaml` lead."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from probe_assets.core.errors import ProbeError
from probe_assets.datasets.file_index import near_paths, warn_of_near_match
from probe_assets.datasets.file_names import portable_path, split_named_in, words_in
from probe_assets.datasets.problems import Problems

NOTHING = ("", "null", "Null", "~", "None")


def locate(place: str, base: str, yaml_path: Path, problems: Problems) -> Path | None:
    """`place` is a split's path, and `base` the file's `path:`."""
    written, here = portable_path(place), yaml_path.parent
    root = None if base.strip() in NOTHING else Path(os.path.expanduser(portable_path(base)))
    homes = [here / root, here, here / root.name, here.parent / root] if root else [here]
    found = [
        (tail, Path(os.path.abspath(home / tail)))
        for tail in _respellings(written.parts)
        for home in homes
        if os.path.exists(os.path.abspath(home / tail))
    ]
    readings = {found[0][1]} if found else _near(written, root, yaml_path)
    if written.parts[:1] == ("..",) and not root:
        # Roboflow writes `../train/images` and means `train/images`.
        meant = {path for tail, path in found if tail.parts in (written.parts, written.parts[1:])}
        readings = meant or readings
    if len(readings) > 1:
        cause = f"{place!r} could be {' or '.join(sorted(map(str, readings)))}"
        raise ProbeError(yaml_path, cause, "Drop any `../`, or give an absolute path.")
    for path in [] if found else readings:
        warn_of_near_match(yaml_path, place, path, problems)
    return next(iter(readings), None)


def _respellings(parts: tuple[str, ...]) -> Iterator[Path]:
    """The path as written, then without more and more of its start, with `val` for `valid`."""
    split = split_named_in(*parts[::-1][:2])
    other_spelling = {"val": "valid", "valid": "val"}
    for start in range(max(len(parts), 1)):
        tail = parts[start:]
        if split_named_in(*tail[::-1][:2]) == split:
            yield Path(*tail)
            yield Path(*(other_spelling.get(part, part) for part in tail))


def _near(written: PurePosixPath, root: Path | None, yaml_path: Path) -> set[Path]:
    """The same words in another case or order, doubled, or inside Ultralytics' `datasets`."""
    here, wanted = yaml_path.parent, words_in(*written.parts[-2:])
    names = words_in(root.name if root else "", *written.parts[:-2])
    allowed = names | words_in("data dataset", yaml_path.stem, here.name)
    searches = [(here, wanted)]
    if root:
        searches.insert(0, (here / root, wanted))
    if names:  # Away from the YAML file, only the dataset's own name tells it from another.
        named = wanted | words_in(root.name) if root else wanted | names
        searches += [(home, named) for home in (*list(here.parents)[:2], Path.cwd())]
    for home, words in searches:
        if found := near_paths(Path(os.path.abspath(home)), words, allowed):
            return set(found)
    return set()
