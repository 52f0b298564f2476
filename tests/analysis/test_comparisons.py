import numpy as np
import pandas as pd
import pytest

from probe_assets.analysis import audit
from probe_assets.analysis.study import candidate_transfer
from probe_assets.analysis.transfer import transfer_cells
from tests.support import scored


def test_old_failures_are_fixed_reopened_still_failing_or_out_of_scope():
    verdicts = ["correct", "correct", "ambiguous", "out_of_scope"]
    replayed = pd.DataFrame(
        {"image": "a", "object": range(4), "budget": 0.01, "replay_verdict": verdicts}
    ).assign(kind="patch", severity=np.nan, id="old")
    found = audit.with_statuses(replayed, scored([0.021, 0.02, 0.001])[1])
    assert found["status"].tolist() == ["fixed", "reopened", "still_failing", "out_of_scope"]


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
