"""Today's code gives the results that a release gave, and takes those that it stored.

`pin.py` made each `results.tar.xz`, with the detectors in `blocks.py`.
"""

import json
import shlex
import shutil
from pathlib import Path

import loky
import pandas as pd
import pytest

from tests.released.archives import unpack
from tests.released.baseline import ENVIRONMENT, run_probe
from tests.released.comparing import (
    assert_holds,
    assert_same_form,
    assert_same_result,
    pixels_of,
    summary_of,
)

LAST_DIGITS = 1e-12
SEARCHES = ("targeted", "nsga2", "random", "targeted-3", "nsga2-2", "random-2", "warm-start")


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda one: one.name
)
def stored(request, tmp_path_factory):
    return unpack(request.param / "results.tar.xz", tmp_path_factory.mktemp("results"))


@pytest.fixture(scope="module")
def probe_beside(stored):
    with loky.ProcessPoolExecutor(1, env=ENVIRONMENT) as process:
        yield lambda *arguments: process.submit(run_probe, stored, arguments).result()


@pytest.fixture
def commands(stored):
    return json.loads((stored / "commands.json").read_text())


@pytest.fixture
def again(commands, probe_beside, tmp_path):
    """Runs the command that made a stored folder, beside the release's other results."""

    def run(name, status=0, method="targeted"):
        words = shlex.split(commands[name])
        if method and words[0] in ("search", "audit", "gate") and "--method" not in words:
            words += ["--method", method]  # The default of format 1.
        code, _, errors = probe_beside(*words, "--out", tmp_path / name)
        assert code == status, errors
        return tmp_path / name

    return run


@pytest.mark.parametrize("name", [*SEARCHES, "metamorphic", "indoor", "every-paper", "study"])
def test_a_measurement_is_exactly_the_releases(stored, again, name):
    assert_same_result(again(name), stored / name, LAST_DIGITS)


@pytest.mark.parametrize("name", ["targeted", "targeted-3", "warm-start"])
def test_the_default_method_gives_the_same_form_and_breaks_as_much(stored, again, name):
    new, old = again(name, method=None), stored / name
    assert_same_form(new, old)
    assert summary_of(new)["method"] == {"name": "guided", "revision": 1, "gradients": False}
    assert summary_of(new)["broken"] >= summary_of(old)["broken"] > 0


def test_an_audit_judges_every_stored_catalogue_as_the_release_did(stored, again):
    assert_same_result(again("audit"), stored / "audit", LAST_DIGITS)


def test_the_gate_takes_stored_failures_and_waivers_and_finds_the_same_regression(stored, again):
    new, old = again("gate", status=1), stored / "gate"
    assert_same_form(new, old)
    assert summary_of(new)["verdict"] == summary_of(old)["verdict"] == "failed"
    assert all(waiver["covers"] for waiver in summary_of(new)["waivers"])
    # It stops at the first check that fails, so later checks name nothing.
    before, after = (pd.read_parquet(one / "failures.parquet") for one in (old, new))
    named = set(before.loc[before["check"].isin(after["check"]), "id"])
    assert named and named <= set(after["id"])


def test_stored_failures_export_to_the_same_pixels_under_the_same_ids(stored, commands, again):
    for name in (name for name in commands if name.startswith("export-")):
        new, old = again(name), stored / name
        assert_same_result(new, old, LAST_DIGITS)
        before, after = ({p.name: pixels_of(p) for p in f.glob("images/*")} for f in (old, new))
        assert before and [file for file in before if after.get(file) != before[file]] == []
        for labels in [*old.glob("labels/*"), *old.glob("annotations.json")]:
            assert (new / labels.relative_to(old)).read_text() == labels.read_text()


def test_each_form_of_failure_replays_to_the_same_pixels_and_verdict(stored, commands, again):
    names = [name for name in commands if name.startswith("replay-")]
    assert names
    for name in names:
        new, old = again(name), stored / name
        assert_same_result(new, old, LAST_DIGITS)
        assert pixels_of(new / "perturbed.png") == pixels_of(old / "perturbed.png"), name


def test_a_new_result_replaces_a_stored_one(stored, again, tmp_path):
    shutil.copytree(stored / "export-coco", tmp_path / "export-coco")
    assert_same_result(again("export-coco"), stored / "export-coco", LAST_DIGITS)


def test_a_check_reports_what_it_did(stored, probe_beside):
    report = json.loads(probe_beside("check", "data/data.yaml", "--json")[1])
    expected = json.loads((stored / "check.json").read_text())
    assert_holds(report, expected | {"root": str(stored / expected["root"])})
