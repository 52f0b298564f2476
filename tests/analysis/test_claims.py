"""No sentence claims a difference that the intervals do not bear out."""

import numpy as np
import pytest

from probe_assets.analysis.audit import compare_fresh_searches, pair_objects
from probe_assets.analysis.robustness import score_by, score_objects
from probe_assets.report.headlines import headline
from tests.support import scored


@pytest.mark.parametrize("groups", [2, 4, 5])
def test_a_search_and_an_audit_both_need_five_groups_for_an_interval(groups):
    old, new = (scored(np.full(groups, budget))[0] for budget in (0.001, 0.1))
    audited = compare_fresh_searches(pair_objects(old, new))["gain_interval"]
    assert (audited is None, score_objects(old)["robustness_interval"] is None) == (groups < 5,) * 2


@pytest.mark.parametrize(("times", "is_named"), [(1, False), (1.2, False), (100, True)])
def test_a_class_is_called_weaker_only_beyond_chance(times, is_named):
    budgets = np.geomspace(0.0002, 0.005, 10)
    objects = scored([*budgets, *times * budgets])[0].assign(
        true_class=["nut"] * 10 + ["bolt"] * 10
    )
    summary = score_objects(objects) | {"by_class": score_by(objects, "true_class"), "by_fault": {}}
    summary |= {"kind": "search", **dict.fromkeys(("images", "failures", "spurious"), 0)}
    said = " ".join(headline(summary | {"out_of_scope": 0}))
    assert ("nut (0.25) is clearly weaker than bolt" in said, "weaker" in said) == (is_named,) * 2
