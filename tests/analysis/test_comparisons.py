from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from probe_assets.analysis import audit
from probe_assets.analysis.study import candidate_transfer
from probe_assets.analysis.transfer import transfer_cells
from probe_assets.catalogue.failure import perturbation_columns
from probe_assets.faults.registry import choose_faults
from tests.support import scored


def test_old_failures_are_fixed_reopened_still_failing_or_out_of_scope():
    verdicts = ["correct", "correct", "ambiguous", "out_of_scope"]
    replayed = pd.DataFrame(
        {"image": "a", "object": range(4), "budget": 0.01, "replay_verdict": verdicts}
    ).assign(kind="patch", severity=np.nan, id="old")
    found = audit.with_statuses(replayed, scored([0.021, 0.02, 0.001])[1], [])
    assert found["status"].tolist() == ["fixed", "reopened", "still_failing", "out_of_scope"]


@pytest.mark.parametrize(
    ("fault", "then", "now", "reopens_up_to"),
    [
        ("haze", 0.6, 0.6, 0.4),
        ("haze", 0.3, 0.6, 0.2),
        ("haze", 0.6, 0.3, 0.8),
        ("compression", 80, 20, 0.1),
        ("exposure", {"darker": 1}, {"darker": 4}, 0.1),
        ("exposure", {"brighter": 1}, {"brighter": 4}, 0.4),
    ],
)
def test_a_failure_is_reopened_by_twice_its_strength_whatever_the_limits_were(
    fault, then, now, reopens_up_to
):
    before, searched = (
        choose_faults([fault], {fault: one}, Path()).everyday for one in (then, now)
    )
    old = before[0].draw(np.random.default_rng(0), 0.2, np.array([0, 0, 9, 9]))
    old = replace(old, direction=-1) if fault == "exposure" else old
    objects = pd.DataFrame({"image": "a", "object": [0, 1], "id": "x"})
    replayed = objects.assign(
        **perturbation_columns((old,), "a"),
        image_sha256="",
        budget=np.nan,
        replay_verdict="correct",
    )
    afresh = objects.assign(fault=fault, breaking_size=np.array([0.99, 1.01]) * reopens_up_to)
    assert [*audit.with_statuses(replayed, afresh, searched)["status"]] == ["reopened", "fixed"]


def test_a_failure_is_new_only_if_the_old_model_withstands_it():
    on_old = pd.DataFrame({"replay_verdict": ["missed", "correct", "out_of_scope"]})
    assert audit.new_failures(on_old).index.tolist() == [1]


def test_missing_an_object_is_a_loss_and_only_shared_objects_are_compared():
    paired = audit.pair_objects(scored([0.01, 0.01, 0])[0], scored([0, np.inf, 0.001, np.inf])[0])
    assert audit.compare_fresh_searches(paired).gain == pytest.approx((-0.5 + 0.5 + 0.25) / 3)
    assert dict(audit.compare_clean_images(paired)) == {"objects": 3, "lost": 1, "gained": 1}


def test_transfer_sets_aside_what_the_target_cannot_be_blamed_for():
    clean = ["correct", "correct", "missed", "out_of_scope", "trained_on"]
    replays = pd.DataFrame(
        {"replay_clean_verdict": clean, "replay_verdict": ["missed", *clean[1:]]}
    )
    cells = transfer_cells(replays.assign(target="b", source="a"), ["a", "b"])
    assert [*dict(cells[2]).values()] == ["b", "a", 5, 1, 1, 1, 2, 1, 0.5]
    assert [cell.rate for cell in cells].count(None) == 3


def test_the_papers_transfer_counts_objects_that_were_already_wrong():
    replays = pd.DataFrame(
        {
            "in_scope": [True, True, False],
            "fails": [True, True, False],
            "induced": [True, False, False],
        }
    )
    (cell,) = candidate_transfer(
        replays.assign(method="nsga2", target="a", source="b")
    ).itertuples()
    assert (cell.candidates, cell.out_of_scope, cell.failure_rate, cell.induced_rate) == (
        3,
        1,
        1,
        0.5,
    )
