from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from probe_assets.core.errors import ProbeError
from probe_assets.faults.registry import choose_faults
from probe_assets.gate.decision import judge_checks, verdict_of, without_waived
from probe_assets.gate.pairs import COLUMNS
from probe_assets.settings.measuring import GateSettings
from probe_assets.settings.waivers import read_waivers

REQUIRED = ("clean", "spurious", "search", "metamorphic")


def rows(check, losses, name=None, groups=None):
    groups = range(len(losses)) if groups is None else groups
    columns = {
        "check": check,
        "class": name,
        "fault": None,
        "group": groups,
        "object": 0,
        "baseline": 1.0,
    }
    frame = pd.DataFrame(columns | {"candidate": 1 - np.array(losses, dtype=float)})
    return frame.assign(image=[f"{n}.jpg" for n in frame.index], id=frame.index.astype(str))[
        COLUMNS
    ]


def judged(*changed, **settings):
    overall = {one["check"][0] for one in changed if one["class"].isna().all()}
    steady = [rows(check, [0] * 20) for check in REQUIRED if check not in overall]
    outcomes = judge_checks(pd.concat([*changed, *steady]), GateSettings(**settings))
    return verdict_of(outcomes), {(one["check"], one["class"]): one for one in outcomes}


def test_the_interval_is_students_corrected_for_the_number_of_checks():
    losses = np.random.default_rng(0).normal(0.1, 0.2, 20)
    _, outcomes = judged(rows("search", losses))
    expected = stats.ttest_1samp(losses, 0).confidence_interval(1 - 2 * 0.05 / 4)
    assert outcomes["search", None]["loss_interval"] == pytest.approx(expected)


def test_copies_within_a_group_add_no_certainty():
    losses = [0.3, -0.1, 0.2, 0.0, 0.1, 0.4]
    once = judged(rows("search", losses))[1]["search", None]
    copied = judged(rows("search", losses * 50, groups=[*range(6)] * 50))[1]["search", None]
    assert copied["loss_interval"] == pytest.approx(once["loss_interval"])


@pytest.mark.parametrize(
    ("changed", "verdict", "status"),
    [
        (rows("search", [0.03] * 20), "failed", "failed"),
        (rows("search", [0.02] * 20), "passed", "passed"),
        (rows("search", [-0.5] * 20), "passed", "passed"),
        (rows("search", [1] + [0] * 19), "passed", "passed"),
        (rows("search", [1] * 4), "inconclusive", "inconclusive"),
        (rows("spurious", [-1] * 20), "failed", "failed"),
        (rows("spurious", [1] * 20), "passed", "passed"),
        (rows("clean", [1] * 20, "nut"), "failed", "failed"),
        (rows("clean", [1] * 4, "nut"), "passed", "warning"),
        (rows("clean", [0] * 4, "nut"), "passed", "too_rare"),
    ],
)
def test_only_a_sure_loss_beyond_tolerance_fails(changed, verdict, status):
    found, outcomes = judged(changed)
    assert (found, outcomes[changed["check"][0], changed["class"][0]]["status"]) == (
        verdict,
        status,
    )
    assert outcomes["fixed", None]["status"] == "not_applicable"


def test_a_check_that_did_not_run_is_no_pass():
    assert verdict_of(judge_checks(rows("clean", [0] * 20), GateSettings())) == "inconclusive"


def test_the_smallest_visible_loss_is_caught_about_half_the_time():
    rng = np.random.default_rng(0)
    visible = judged(rows("clean", [0] * 100))[1]["clean", None]["smallest_visible_loss"]
    verdicts = [judged(rows("clean", rng.random(100) < visible))[0] for _ in range(60)]
    assert 18 <= verdicts.count("failed") <= 42


def test_waivers_take_out_a_failure_an_object_or_an_image(tmp_path):
    (tmp_path / "w.yaml").write_text(
        "waivers:\n- {id: 0, reason: a}\n- {image: 1.jpg, reason: b}\n"
        "- {image: 2.jpg, object: 0, reason: c}\n- {image: 3.jpg, object: 9, reason: d}"
    )
    left, counts = without_waived(rows("clean", [1] * 5), read_waivers(tmp_path / "w.yaml"))
    assert (left["image"].tolist(), counts) == (["3.jpg", "4.jpg"], [1, 1, 1, 0])


@pytest.mark.parametrize(
    ("waiver", "message"),
    [
        ("{id: a}", "reason` is missing"),
        ("{id: a, reason: ' '}", "reason"),
        ("{reason: b}", "either"),
    ],
)
def test_a_waiver_needs_a_subject_and_a_reason(tmp_path, waiver, message):
    (tmp_path / "w.yaml").write_text(f"waivers: [{waiver}]")
    with pytest.raises(ProbeError, match=message):
        read_waivers(tmp_path / "w.yaml")


def test_a_loss_under_one_fault_is_not_lost_in_the_mean():
    spread = np.random.default_rng(0).normal(0, 0.02, 20)
    pairs = [rows(check, [0] * 20) for check in REQUIRED]
    pairs += [rows("everyday", spread), rows("everyday", spread + 0.2).assign(fault="glare")]
    faults = choose_faults(["patch", "glare"], {}, Path())
    outcomes = judge_checks(pd.concat(pairs), GateSettings(), faults)
    failed = [(one["check"], one["fault"]) for one in outcomes if one["status"] == "failed"]
    assert failed == [("everyday", "glare")]
