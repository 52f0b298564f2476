"""Result folders: written whole or not at all, and stamped with their format's version."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from filelock import FileLock, Timeout

from probe_assets.core.errors import ProbeError, describe
from probe_assets.storage import checksums
from probe_assets.storage.checksums import CHECKSUMS
from probe_assets.storage.migrations import migrate_summary, migrate_table
from probe_assets.storage.records import FORMAT_VERSION, Result, Skipped

SUMMARY = "summary.json"
_WORK_INSIDE = ".probe.partial"
_OR_REPLACE = "Choose another --out, or pass --replace to lose it."

Summary = dict[str, Any]
Kind = TypeVar("Kind", bound=Result)


class ResultWriter:
    """Collects files in a scratch folder, which `writing` then moves into place."""

    def __init__(self, folder: Path, kind: str) -> None:
        self.folder = folder
        self.summary: Summary = {"format_version": FORMAT_VERSION, "kind": kind}

    def table(self, name: str, frame: pd.DataFrame) -> None:
        stamped = frame.reset_index(drop=True)
        stamped.attrs = {"format_version": FORMAT_VERSION}
        stamped.to_parquet(self.folder / f"{name}.parquet", index=False)

    def text(self, name: str, content: str) -> None:
        (self.folder / name).write_text(content, encoding="utf-8")

    def record(self, result: Kind) -> Kind:
        """Make it the folder's summary. Call this last, so that it lists every file."""
        files = sorted(entry.name for entry in self.folder.iterdir())
        release = installed_version("probe-assets")
        result = result.model_copy(update={"files": files, "release": release})
        self.summary = result.dump()
        return result


def work_folder(out: Path) -> Path:
    """For unfinished work, which renames will complete. An `out` that exists may be a mount."""
    out = out.resolve()
    return out / _WORK_INSIDE if out.is_dir() else out.parent / f".{out.name}.partial"


@contextmanager
def writing(out: Path, kind: str, *, replace: bool = False) -> Iterator[ResultWriter]:
    """Whatever else the caller keeps in `work_folder(out)` survives a failure, for resuming.

    Weights, and files that are not as they were written, are replaced only with `replace`.
    """
    _refuse_foreign(out, kind)
    if not replace:
        _replaceable_files(out, replace)  # Refused now, and not after the work.
    work = work_folder(out)
    missing_parents = [parent for parent in work.parents if not parent.exists()]
    try:
        work.mkdir(parents=True, exist_ok=True)
        lock = FileLock(work / "lock")
        lock.acquire(blocking=False)
    except Timeout as error:
        raise ProbeError(out, "another run is writing here", "Wait for it to end.") from error
    except OSError as error:
        raise _unwritable(out, error) from error
    writer = ResultWriter(work / "result", kind)
    finished = False
    try:
        shutil.rmtree(writer.folder, ignore_errors=True)
        writer.folder.mkdir()
        yield writer
        writer.summary["files"] = sorted(entry.name for entry in writer.folder.iterdir())
        _publish(writer, out.resolve(), replace)
        finished = True
    except OSError as error:
        raise _unwritable(error.filename or out, error) from error
    finally:
        shutil.rmtree(writer.folder, ignore_errors=True)
        if finished or {entry.name for entry in work.iterdir()} <= {"lock"}:
            shutil.rmtree(work, ignore_errors=True)
        lock.release()
        for parent in missing_parents:
            if not any(parent.iterdir()):
                parent.rmdir()


def stored_kind(folder: Path) -> str | None:
    """What kind of result a folder holds, if it holds one of ours."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        return str(summary["kind"]) if "format_version" in summary else None
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return None


def read_summary(folder: Path, kind: str) -> Summary:
    remedy = "Run the command or stage that makes it, or `dvc pull`."
    if stored_kind(folder) != kind:
        raise ProbeError(folder, f"holds no {kind} result", remedy)
    summary: Summary = json.loads((folder / SUMMARY).read_bytes())
    _refuse_newer(folder / SUMMARY, summary)
    if summary.get("incomplete"):
        raise ProbeError(folder, "was left incomplete", remedy)
    return migrate_summary(summary)


def load_result(folder: Path, form: type[Kind]) -> Kind | Skipped:
    """A stored result of any release, as this one has it."""
    summary = read_summary(folder, form.stored_kind())
    return (Skipped if "skipped" in summary else form).model_validate(summary)


def read_result(folder: Path) -> Summary:
    """The summary of a result of any kind."""
    return read_summary(folder, stored_kind(folder) or "finished")


def read_table(folder: Path, name: str) -> pd.DataFrame:
    path = folder / f"{name}.parquet"
    try:
        frame = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        cause = f"cannot be read ({describe(error)})"
        raise ProbeError(path, cause, "Make the result again, or `dvc pull` it.") from error
    _refuse_newer(path, frame.attrs)
    return migrate_table(frame)


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with scratch.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def _publish(writer: ResultWriter, out: Path, replace: bool) -> None:
    new = checksums.checksums_of(writer.folder, writer.summary["files"])
    write_atomically(writer.folder / CHECKSUMS, checksums.encode(new))
    _write_summary(writer.folder, writer.summary)
    if not out.exists():
        writer.folder.rename(out)
        return
    earlier = _replaceable_files(out, replace)
    if writer.summary["kind"] == "labelling" and not replace:
        _refuse_losing_images(out, earlier.keys() - new.keys())
    for name in new.keys() - earlier.keys():
        if os.path.lexists(out / name) and not replace:
            raise ProbeError(
                out / name, "would be replaced, but probe did not write it", _OR_REPLACE
            )

    # All is written before anything is moved, so that a full disk costs no earlier result.
    meanwhile = writer.folder / _WORK_INSIDE
    write_atomically(meanwhile / CHECKSUMS, checksums.encode(earlier | new))
    listed = sorted({name.partition("/")[0] for name in earlier | new})
    _write_summary(meanwhile, writer.summary | {"files": listed, "incomplete": True})
    for name in (SUMMARY, CHECKSUMS):
        (meanwhile / name).replace(out / name)
    for name in earlier:
        (out / name).unlink()
        with suppress(OSError):  # Its folder still holds something.
            os.removedirs((out / name).parent)
    for folder in filter(Path.is_dir, writer.folder.rglob("*")):
        if folder != meanwhile:
            (out / folder.relative_to(writer.folder)).mkdir(parents=True, exist_ok=True)
    for name in (*new, CHECKSUMS, SUMMARY):
        (writer.folder / name).replace(out / name)


def _refuse_losing_images(out: Path, lost: Set[str]) -> None:
    """Labels that a tool exports without images need these."""
    if any(name.startswith("images/") for name in lost):
        raise ProbeError(out, "holds other images that went out to be labelled", _OR_REPLACE)


def _replaceable_files(out: Path, replace: bool) -> checksums.Checksums:
    """The earlier result's files that are still there. What the user added is left out."""
    if stored_kind(out) is None:
        return {}
    summary = json.loads((out / SUMMARY).read_bytes())
    listed = sorted({*summary.get("files", [])} & {*os.listdir(out)})
    present, written = checksums.checksums_of(out, listed), checksums.recorded_checksums(out)
    ours = present if written is None else {n: present[n] for n in present if n in written}
    if replace or summary.get("incomplete"):
        return ours
    if summary["kind"] == "version":
        raise ProbeError(out, "holds the weights of an earlier training", _OR_REPLACE)
    if written is None and summary["kind"] in ("export", "review"):
        raise ProbeError(out, "holds an earlier export, whose labels may be mended", _OR_REPLACE)
    for name, sha256 in ours.items():
        if written and written[name] != sha256:
            raise ProbeError(out / name, "has been changed since probe wrote it", _OR_REPLACE)
    return ours


def _write_summary(folder: Path, summary: Summary) -> None:
    write_atomically(folder / SUMMARY, (json.dumps(summary, indent=2) + "\n").encode())


def _refuse_foreign(out: Path, kind: str) -> None:
    remedy = "Give --out a new or empty folder."
    if not out.exists():
        return
    if not out.is_dir():
        raise ProbeError(out, "is a file, not a folder", remedy)
    found = stored_kind(out)
    if found == kind:
        _refuse_newer(out / SUMMARY, json.loads((out / SUMMARY).read_bytes()))
    elif found:
        raise ProbeError(out, f"holds a {found} result", remedy)
    elif any(entry.name != _WORK_INSIDE for entry in out.iterdir()):
        raise ProbeError(out, "holds files that probe did not write", remedy)


def _refuse_newer(path: Path, stamp: Mapping[Any, Any]) -> None:
    if (version := stamp.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
        cause = f"has format version {version}, and this release reads up to {FORMAT_VERSION}"
        raise ProbeError(path, cause, "Upgrade probe-assets.")


def _unwritable(path: Path | str, error: OSError) -> ProbeError:
    cause = f"cannot be written ({error.strerror or describe(error)})"
    return ProbeError(path, cause, "Check the permissions and free space, then run again.")
