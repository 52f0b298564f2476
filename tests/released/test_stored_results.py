"""What a release stored must open in every later one. Add a folder for each format; edit none.

`pin.py` fills such a folder. `format-1/search` is a search of the starter on one rendered laptop,
less its page and pictures.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from probe_assets import run_audit, run_replay, run_search
from probe_assets.storage.results import read_summary, read_table
from tests.support import STARTER

EFFORT = {"search": {"evaluations": 20}}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """The catalogue, with the working folder as it was when that was written."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "stored"))
    shutil.copy(STARTER, "starter.pt")
    return pd.read_parquet("search/failures.parquet")


def test_a_stored_failure_replays_from_the_paths_and_settings_beside_it(stored):
    first = stored.iloc[0]
    replayed = run_replay(first["id"], failures="search", out="replayed")
    (outcome,) = replayed["by_model"].values()
    assert (outcome["clean_verdict"], outcome["verdict"]) == ("correct", first["verdict"])


def test_an_audit_takes_every_stored_failure_under_its_old_id(stored):
    run_audit(STARTER, STARTER, "scenes", out="audited", settings=EFFORT, failures=["search"])
    audited = pd.read_parquet("audited/failures.parquet").query("origin == 'given'")
    assert set(audited["status"]) == {"still_failing"}
    assert dict(audited[["id", "new_verdict"]].values) == dict(stored[["id", "verdict"]].values)


def test_a_search_starts_from_a_stored_one_and_replaces_it(stored):
    run_search(STARTER, "scenes", out="search", settings=EFFORT, warm_start="search")
    assert pd.read_parquet("search/failures.parquet")["budget"].min() <= stored["budget"].min()


def test_stored_objects_gain_the_scores_that_their_summary_was_made_from(stored):
    objects, summary = read_table(Path("search"), "objects"), read_summary(Path("search"), "search")
    assert objects["robustness"].mean() == pytest.approx(summary["robustness"])
    assert objects["broken"].sum() == summary["broken"] > 0
