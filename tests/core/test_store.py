import errno
import json
import os
from unittest.mock import Mock

import pandas as pd
import pytest

from probe_assets import ProbeError
from probe_assets.core.identity import failure_id
from probe_assets.storage.checksums import CHECKSUMS
from probe_assets.storage.records import Measure, Result
from probe_assets.storage.results import FORMAT_VERSION, read_summary, read_table, writing
from tests.support import fingerprint


class Scored(Result):
    score: Measure


def write(out, table="a", kind="search", **options):
    with writing(out, kind, **options) as result:
        (result.folder / table).mkdir()
        result.text(f"{table}/label.txt", "ours")
        result.table(table, pd.DataFrame({"x": [1]}))
        result.record(Scored(kind=kind, score=float("inf")))


def test_a_failed_run_leaves_nothing_new_and_loses_nothing_old(tmp_path):
    write(tmp_path / "out")
    before = fingerprint(tmp_path)
    for out in (tmp_path / "out", tmp_path / "deep" / "new"):
        with pytest.raises(KeyboardInterrupt), writing(out, "search") as result:
            result.text("half", "written")
            raise KeyboardInterrupt
    assert fingerprint(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_rerun_replaces_only_its_own_files(tmp_path):
    write(tmp_path / "out", "a")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    write(tmp_path / "out", "b")
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"b", "b.parquet", "notes.txt", "summary.json", CHECKSUMS}
    assert read_summary(tmp_path / "out", "search")["score"] is None


def test_a_file_that_the_user_changed_is_replaced_only_when_told(tmp_path):
    write(tmp_path)
    (tmp_path / "a/label.txt").write_text("mended")
    before = fingerprint(tmp_path)
    with pytest.raises(ProbeError, match=r"label\.txt: has been changed.*--replace"):
        write(tmp_path)
    assert fingerprint(tmp_path) == before
    write(tmp_path, replace=True)
    assert (tmp_path / "a/label.txt").read_text() == "ours"


@pytest.mark.parametrize("replace", [False, True])
def test_a_file_that_the_user_added_to_a_subfolder_stays(tmp_path, replace):
    write(tmp_path)
    (tmp_path / "a/added.txt").write_text("mine")
    write(tmp_path, replace=replace)
    write(tmp_path, "b", replace=replace)
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["added.txt"]


def test_weights_and_an_export_without_checksums_are_replaced_only_when_told(tmp_path):
    for kind in ("version", "export"):
        write(tmp_path / kind, kind=kind)
    (tmp_path / "export" / CHECKSUMS).unlink()
    for kind in ("version", "export"):
        with pytest.raises(ProbeError, match=r"holds.* an earlier"), writing(tmp_path / kind, kind):
            pytest.fail("the work began")
        write(tmp_path / kind, "b", kind, replace=True)
        assert not (tmp_path / kind / "a.parquet").exists()


def test_a_folder_that_exists_is_the_only_place_that_is_written(tmp_path):
    """As on a volume that a container mounts under a read-only parent."""
    (out := tmp_path / "mount").mkdir()
    for _ in range(2):
        with writing(out, "search") as result:
            assert result.folder.is_relative_to(out) and [*tmp_path.iterdir()] == [out]
        assert sorted(os.listdir(out)) == [CHECKSUMS, "summary.json"]


@pytest.mark.parametrize("writes", range(4))
def test_a_disk_that_fills_up_costs_no_earlier_result(tmp_path, monkeypatch, writes):
    write(tmp_path)
    before, room = fingerprint(tmp_path), iter(range(writes))

    def sync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(ProbeError, match="No space left"):
        write(tmp_path, "b")
    assert fingerprint(tmp_path) == before


def test_a_run_that_was_killed_while_moving_files_is_not_read_and_can_be_run_again(
    tmp_path, monkeypatch
):
    write(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "removedirs", Mock(side_effect=KeyboardInterrupt))
        write(tmp_path, "b")
    with pytest.raises(ProbeError, match="incomplete"):
        read_summary(tmp_path, "search")
    write(tmp_path, "c")
    names = sorted(map(str, fingerprint(tmp_path)))
    assert names == [CHECKSUMS, "c.parquet", "c/label.txt", "summary.json"]


def test_other_folders_and_a_second_writer_are_refused(tmp_path):
    write(tmp_path / "out")
    with pytest.raises(ProbeError, match="did not write"):
        write(tmp_path)
    with pytest.raises(ProbeError, match="holds a search result"):
        write(tmp_path / "out", kind="audit")
    with writing(tmp_path / "out", "search"), pytest.raises(ProbeError, match="another run"):
        write(tmp_path / "out")


def test_a_newer_format_is_refused(tmp_path):
    newer = {"format_version": FORMAT_VERSION + 1}
    (tmp_path / "summary.json").write_text(json.dumps(newer | {"kind": "search"}))
    frame = pd.DataFrame({"x": [1]})
    frame.attrs = newer
    frame.to_parquet(tmp_path / "a.parquet")
    for attempt in (
        lambda: read_summary(tmp_path, "search"),
        lambda: read_table(tmp_path, "a"),
        lambda: write(tmp_path),
    ):
        with pytest.raises(ProbeError, match="Upgrade"):
            attempt()


def test_failure_ids_are_pinned_because_users_store_them():
    assert failure_id("ab", [1, 2, 3.01, 4], "missed", '{"b": 1, "a": 2}') == "afd7d57972313d62"
