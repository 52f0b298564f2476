from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from probe_assets.gate.checks import CHECKS
from probe_assets.gate.result import GateResult
from probe_assets.report.pages.gate import checks_section
from probe_assets.storage.results import load_result, stored_kind
from probe_assets.workflows.gate import withdraw_verdict
from tests.released.archives import unpack

RELEASED = sorted(Path(__file__).parents[1].glob("released/format-*"))
WHOLE = {"check": "clean", "title": "Clean images", "status": "passed", "tolerance": 0.01}
WHOLE |= {"limit": 0.05, "pairs": 99, "baseline": 0.9, "candidate": 0.9}
WHOLE |= {"loss_interval": (-0.02, 0.02)}
WIDE = {"loss_interval": (-0.2, 0.48)}


def result(*checks, verdict="passed"):
    named = {"name": "a", "sha256": "", "classes": [], "preprocessing": {}}
    inputs = dict.fromkeys(("baseline", "candidate", "data"), named)
    return GateResult(
        verdict=verdict, checks=checks, settings={"gate": {"fewest_groups": 7}}, **inputs
    )


def test_the_banner_claims_only_what_the_intervals_show():
    sure = "The gate passed: 1 check ruled out a loss as large as the limit"
    assert result(WHOLE).finding.sentence == f"{sure}."
    assert result(WHOLE, WHOLE | WIDE).finding.sentence.startswith(f"{sure}, and 1 check saw no")
    rare = result(WHOLE, WHOLE | WIDE | {"class": "nut", "status": "too_rare"})
    assert "too few objects to rule it out" in rare.finding.sentence
    assert "takes 7 scenes. Too rare: " in checks_section(rare).how_to_read


def test_a_test_set_is_in_the_printed_table_and_its_classes_are_not():
    rows = result(
        WHOLE, WHOLE | {"test_set": "b"}, WHOLE | {"test_set": "b", "class": "nut"}
    ).table()
    assert [row[1] for row in rows.rows] == ["Clean images", "Clean images, b"]


def test_what_failed_comes_before_a_warning():
    rows = (WHOLE | {"status": status} for status in ("passed", "warning", "failed"))
    table = result(*rows, verdict="failed").table()
    assert [row[0] for row in table.rows] == ["failed", "warning", "passed"]


@pytest.mark.parametrize("release", RELEASED, ids=lambda path: path.name)
def test_a_stored_gate_keeps_its_verdict_until_another_run_starts(release, tmp_path):
    folder = unpack(release / "results.tar.xz", tmp_path) / "gate"
    assert stored_kind(folder) == "gate"
    stored = load_result(folder, GateResult)
    assert (stored.verdict, stored.exit_status(), stored.finding.label) == ("failed", 1, "Failed")
    assert stored.regressions[0].sentence in "".join(stored.headline())
    withdraw_verdict(folder)
    assert load_result(folder, GateResult).verdict is None


def test_an_object_that_the_baseline_was_sure_of_is_named_before_a_borderline_one():
    objects = pd.DataFrame({"image": "a", "object": [0, 1, 2], "borderline": [True, False, False]})
    clean = SimpleNamespace(objects=objects), SimpleNamespace(wrong=objects[["image", "object"]])
    assert [*CHECKS["clean"].failures(SimpleNamespace(clean=clean), [])["object"]] == [1, 2, 0]
