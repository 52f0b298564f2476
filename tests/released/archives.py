"""Folders as archives. Copies of the starter, which the repository holds anyway, become links."""

import filecmp
import shutil
import tarfile
from pathlib import Path

STARTER = Path(__file__).parents[2] / "models" / "starter" / "weights.pt"
_LEFT_OUT = (".git", ".dvc/cache", ".dvc/tmp", "__pycache__")


def pack(folder, archive, *, private):
    """Refuses a file that holds any of the `private` paths."""
    with tarfile.open(archive, "w:xz", preset=9) as tar:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            member = tarfile.TarInfo(path.relative_to(folder).as_posix())
            if any(member.name.startswith(f"{name}/") for name in _LEFT_OUT):
                continue
            if filecmp.cmp(path, STARTER, shallow=False):
                member.type, member.linkname = tarfile.SYMTYPE, "starter"
                tar.addfile(member)
                continue
            if found := [one for one in private if str(one).encode() in path.read_bytes()]:
                raise ValueError(f"{member.name} names {found[0]}")
            member.size = path.stat().st_size
            with path.open("rb") as file:
                tar.addfile(member, file)


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        for member in tar:
            (path := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            if member.issym():
                shutil.copyfile(STARTER, path)
            else:
                path.write_bytes(tar.extractfile(member).read())
    return folder
