"""A release's commands still run, and today's take the results that it stored.

`pin.py` made each `results.tar.xz`, with the detectors in `blocks.py`.
"""

import json
import shlex
import shutil
from pathlib import Path

import loky
import pandas as pd
import pytest

from tests.in_process import probe_in
from tests.released.archives import unpack
from tests.released.baseline import ENVIRONMENT
from tests.released.comparing import (
    assert_holds,
    assert_same_form,
    pixels_of,
    summary_of,
)

MEASUREMENTS = (
    *("targeted", "nsga2-2", "warm-start", "metamorphic", "indoor", "study", "accuracy"),
    *("cases-judged", "everyday-unlabelled", "tiled", "audit-everyday", "review-cvat"),
)


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda one: one.name
)
def stored(request, tmp_path_factory):
    return unpack(request.param / "results.tar.xz", tmp_path_factory.mktemp("results"))


@pytest.fixture(scope="module")
def probe_beside(stored):
    with loky.ProcessPoolExecutor(1, env=ENVIRONMENT) as process:
        yield lambda *arguments: process.submit(probe_in, stored, *arguments).result()


@pytest.fixture
def commands(stored):
    """An export took `--settings`, and ignored it."""
    lines = json.loads((stored / "commands.json").read_text())
    return {
        name: line.removesuffix(" --settings settings.json") if line.startswith("export") else line
        for name, line in lines.items()
    }


@pytest.fixture
def again(commands, probe_beside, tmp_path):
    """Runs the command that made a stored folder, beside the release's other results."""

    def run(name, status=0):
        words = shlex.split(commands[name])
        if words[0] in ("search", "audit", "gate") and "--faults" not in words:
            words += ["--faults", "patch"]  # The default until format 3.
        code, _, errors = probe_beside(*words, "--out", tmp_path / name)
        assert code == status, errors
        return tmp_path / name

    return run


@pytest.fixture(scope="module")
def measured():
    """Today's results by their commands, most of which every release has."""
    return {}


def test_a_measurement_has_every_file_column_and_key_that_it_had(stored, commands, again, measured):
    for name in filter(commands.get, MEASUREMENTS):
        if commands[name] not in measured:
            measured[commands[name]] = again(name)
        assert_same_form(measured[commands[name]], stored / name)


def test_an_audit_replays_every_stored_catalogue_under_its_ids(stored, again):
    new, old = again("audit"), stored / "audit"
    assert_same_form(new, old)
    before, after = (
        pd.read_parquet(one / "failures.parquet").query("origin == 'given'") for one in (old, new)
    )
    assert len(before) and set(after["id"]) == set(before["id"])


def test_the_gate_takes_stored_failures_and_waivers_and_finds_the_same_regression(stored, again):
    new, old = again("gate", status=1), stored / "gate"
    assert_same_form(new, old)
    assert summary_of(new)["verdict"] == summary_of(old)["verdict"] == "failed"
    assert all(waiver["covers"] for waiver in summary_of(new)["waivers"])


def test_stored_failures_export_to_the_same_pixels_under_the_same_ids(stored, commands, again):
    for name in (name for name in commands if name.startswith("export-")):
        new, old = again(name), stored / name
        assert_same_form(new, old)
        before, after = ({p.name: pixels_of(p) for p in f.glob("images/*")} for f in (old, new))
        assert before and [file for file in before if after.get(file) != before[file]] == []
        for labels in [*old.glob("labels/*"), *old.glob("annotations.json")]:
            assert (new / labels.relative_to(old)).read_text() == labels.read_text()


def test_each_form_of_failure_replays_to_the_same_pixels_and_verdict(stored, commands, again):
    names = [name for name in commands if name.startswith("replay-")]
    assert names
    for name in names:
        new, old = again(name), stored / name
        assert_same_form(new, old)
        assert_holds(summary_of(new)["by_model"], summary_of(old)["by_model"], 1e-9)
        assert pixels_of(new / "perturbed.png") == pixels_of(old / "perturbed.png"), name


def test_a_stored_export_is_replaced_only_when_told(stored, commands, probe_beside, tmp_path):
    out = shutil.copytree(stored / "export-coco", tmp_path / "export-coco")
    words = *shlex.split(commands["export-coco"]), "--out", out
    assert "--replace" in probe_beside(*words)[2]
    assert probe_beside(*words, "--replace")[0] == 0
    assert_same_form(out, stored / "export-coco")


def test_a_check_reports_what_it_did(stored, probe_beside):
    report = json.loads(probe_beside("check", "data/data.yaml", "--json")[1])
    expected = json.loads((stored / "check.json").read_text())
    assert_holds(report, expected | {"root": str(stored / expected["root"])})
