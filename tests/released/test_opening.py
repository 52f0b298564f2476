"""Every result that a release stored opens in each of today's readers, and loses nothing."""

import json
from pathlib import Path

import pandas as pd
import pytest

from probe_assets import load_failures
from probe_assets.pipeline.orchestration.metadata import describe_result
from probe_assets.pipeline.results import typed_result
from probe_assets.storage.results import read_table
from tests.released.archives import unpack
from tests.released.comparing import assert_holds, pixels_of, summary_of

KINDS = {
    *("snapshot", "version", "perturbations", "search", "stability", "metamorphic", "audit"),
    *("transfer", "study", "gate", "replay", "export", "project"),
}


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda one: one.name
)
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    for name in ("results", "project"):
        unpack(request.param / f"{name}.tar.xz", folder / name)
    return folder


def holding(stored, file):
    folders = sorted(path.parent for path in stored.rglob(file))
    assert folders
    return folders


def test_every_kind_of_result_is_pinned(stored):
    assert {summary_of(folder)["kind"] for folder in holding(stored, "summary.json")} >= KINDS


def test_every_summary_opens_whole_and_is_described(stored):
    for folder in holding(stored, "summary.json"):
        result = typed_result(folder)
        assert_holds(result.dump(), summary_of(folder))
        assert (lines := result.headline()), folder
        assert describe_result(folder)["headline"].text == "\n".join(lines)


def test_every_table_opens_whole(stored):
    for folder in set(holding(stored, "*.parquet")):
        for table in folder.glob("*.parquet"):
            before = pd.read_parquet(table)
            pd.testing.assert_frame_equal(read_table(folder, table.stem)[before.columns], before)


def test_every_catalogue_loads_under_its_ids_and_finds_its_images(stored):
    for folder in holding(stored, "failures.parquet"):
        failures = list(load_failures(folder))
        assert [one.id for one in failures] == [*pd.read_parquet(folder / "failures.parquet")["id"]]
        assert all(one.description for one in failures)
        assert all(one.image().ndim == 3 for one in failures[:1])


def test_a_loaded_failure_draws_the_pixels_that_the_release_exported(stored):
    results = stored / "results"
    commands = json.loads((results / "commands.json").read_text())
    catalogues = [name for name in commands if f"export-{name}" in commands]
    assert catalogues
    for name in catalogues:
        failures = {one.id: one for one in load_failures(results / name)}
        exported = list((results / f"export-{name}").glob("images/*"))
        assert exported
        assert [p for p in exported if failures[p.stem].image().tobytes() != pixels_of(p)] == []
