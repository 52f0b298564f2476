import json

import pandas as pd
import pytest

from probe_assets import ProbeError
from probe_assets.core.identity import failure_id
from probe_assets.storage.results import FORMAT_VERSION, read_summary, read_table, writing
from tests.support import fingerprint


def write(out, table="a", kind="search"):
    with writing(out, kind) as result:
        result.table(table, pd.DataFrame({"x": [1]}))
        result.summarise({"score": float("inf")})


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
    assert names == {"b.parquet", "notes.txt", "summary.json"}
    assert read_summary(tmp_path / "out", "search")["score"] is None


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
