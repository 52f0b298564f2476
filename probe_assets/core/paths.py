"""Paths as results record them. A result is sent on, so it must not say where files lie or whose
they are; yet on the machine that made it, its names must still lead to the files."""

import contextlib
import os
import re
from pathlib import Path

import platformdirs

from probe_assets.core.identity import digest

_ALIAS = re.compile(r"@[0-9a-f]{6}")
_ABSOLUTE = re.compile(r"""(?<=")/[^"]+|(?<=')/[^']+|(?<![^\s=])/\S+""")


def shown_path(path: str | os.PathLike[str]) -> str:
    """From the working folder, or else from `~`, or else as `@ALIAS/NAME` with its folder hidden.

    Text that is no path, such as `module:factory`, stays as it is.
    """
    typed, here, home = Path(path), Path.cwd(), Path(os.path.expanduser("~"))
    whole = Path(os.path.abspath(typed))
    is_at_home = home != home.parent and whole.is_relative_to(home)
    names_home = is_at_home and not here.is_relative_to(home)
    if not typed.is_absolute() and not (names_home and home.name in typed.parts):
        return os.fspath(path)
    if whole.is_relative_to(here) and here != here.parent and not names_home:
        return whole.relative_to(here).as_posix()
    if is_at_home:
        return Path("~", whole.relative_to(home)).as_posix()
    alias = f"@{digest(str(whole.parent))[:6]}"
    with contextlib.suppress(OSError):  # With a read-only home, a replay asks for the path.
        _aliases().mkdir(parents=True, exist_ok=True)
        (_aliases() / alias).symlink_to(whole.parent)
    return f"{alias}/{whole.name}"


def with_shown_paths(command: str) -> str:
    """A command line, with each absolute path in it, quoted or after `=`, as results show it."""
    return _ABSOLUTE.sub(lambda found: shown_path(found[0]), command)


def real_path(shown: str | os.PathLike[str]) -> str:
    """Undo `shown_path`. Other text, and an alias from another machine, stays as it is."""
    name = os.fspath(shown)
    first, _, rest = name.partition("/")
    if _ALIAS.fullmatch(first) and (link := _aliases() / first).is_symlink():
        return str(link.readlink() / rest)
    return os.path.expanduser(name) if first == "~" else name


def _aliases() -> Path:
    return platformdirs.user_state_path("probe-assets") / "folders"
