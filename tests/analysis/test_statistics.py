"""Each statistic against a worked example or an independent calculation."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from probe_assets.analysis import metamorphic, robustness, statistics, study
from probe_assets.analysis.stability import summarise_stability
from probe_assets.evaluation.intervals import mean_interval
from probe_assets.search.tables import size_classes
from probe_assets.settings.measuring import MetamorphicSettings, StabilitySettings
from tests.support import scored


def test_hypervolume_against_inclusion_and_exclusion():
    front = np.random.default_rng(0).random((6, 3))
    expected = sum(
        (-1) ** (size + 1) * np.prod(1.05 - np.max(subset, axis=0))
        for size in range(1, 7)
        for subset in combinations(front, size)
    )
    assert statistics.hypervolume(3 + 2 * front, np.full(3, 3), np.full(3, 5)) == pytest.approx(
        expected
    )


def test_wilcoxon_against_all_sign_patterns():
    differences = np.array([1, 2, -3, 4, 5, 6, 7, 0])
    sums = [np.dot(signs, range(1, 8)) for signs in product((0, 1), repeat=7)]
    found = statistics.paired_test(differences, np.zeros(8), "greater")
    assert found.p_value == pytest.approx(np.mean(np.array(sums) >= 25))
    assert (found.effect, found.effect_size) == (pytest.approx(5 / 7), "large")
    assert statistics.paired_test([1, 1], [1, 1], "two-sided").p_value == 1


def test_mann_whitney_and_a12_against_counting():
    probe, random = [1, 2, 5], [3, 4, 6, 7]
    totals = [sum(ranks) for ranks in combinations(range(1, 8), 3)]
    found = statistics.budget_test(probe, random)
    assert found.p_value == pytest.approx(np.mean(np.array(totals) <= sum(probe)))
    assert (found.effect, found.effect_size) == (pytest.approx(10 / 12), "large")
    assert statistics.budget_test([1, 2], [2, 1]).effect_size == "negligible"
    assert statistics.budget_test([1], []).p_value is None


def test_fronts_share_one_scale_which_dominated_points_do_not_stretch():
    rows = pd.DataFrame(
        {"method": ["nsga2", "random"], "objectives": [[[0, 0, 0], [9, 9, 9]], [[2, 2, 2]]]}
    ).assign(model="m", image="a", run=0, evaluations=40)
    assert study.with_hypervolumes(rows)["hypervolume"].tolist() == pytest.approx(
        [1.05**3, 0.05**3]
    )


def test_the_score_is_the_area_under_the_hold_curve():
    budgets = [0, 1e-5, 1e-3, 1e-2, 5, np.inf]
    objects, _ = scored(budgets)
    assert objects["robustness"].tolist() == pytest.approx([0, 0, 0.25, 0.5, 1, 1])
    score, curve = robustness.score_objects(objects), robustness.hold_curve(objects)
    assert (score.clean_correct, score.broken, score.borderline) == (5, 4, 5)
    area = np.trapezoid(curve["holding"], np.log10(curve["budget"])) / 4
    assert score.robustness == pytest.approx(2.75 / 6) == pytest.approx(area, abs=0.005)


def test_sizes_follow_the_frame():
    boxes = pd.DataFrame({"x1": 0, "y1": 0, "x2": [31, 32, 96, 96], "y2": [31, 32, 96, 96]})
    assert size_classes(boxes, [640, 640, 640, 4000]) == [
        "small",
        "medium",
        "large",
        "small",
    ]


def test_intervals_match_scipy_and_copies_within_a_group_do_not_narrow_them():
    values = np.random.default_rng(1).random(40)
    expected = stats.bootstrap((values,), np.mean, method="percentile", random_state=0)
    interval = mean_interval(values, range(40))
    assert interval == pytest.approx(list(expected.confidence_interval), abs=0.01)
    assert mean_interval(np.repeat(values, 9), np.repeat(range(40), 9)) == pytest.approx(interval)
    assert mean_interval(values, [0] * 40) is None


def test_stability_levels_include_their_upper_bounds():
    drifts = [0.01, 0.011, 0.05, 0.10, 0.101, 0.9]
    rows = pd.DataFrame(
        {"confidence_drift": drifts, "localization_drift": 0.0, "fails": [False] * 5 + [True]}
    )
    expected = {"minor": 1, "small": 2, "moderate": 1, "large": 1, "violation_rate": 0.4}
    assert summarise_stability(rows, StabilitySettings()).confidence.model_dump() == expected
    assert summarise_stability(rows, StabilitySettings(small=0.02)).confidence.violation_rate == 0.6


def test_r_hat_weighs_transformations_equally_whatever_their_levels():
    def trials(image, rain):
        rows = [("blur", level, level == 1) for level in (1, 2, 3, 4)] + [("rain", 1, rain)]
        return pd.DataFrame(rows, columns=["transformation", "level", "matches"]).assign(
            image=image, group=image
        )

    table = pd.concat([trials("a", True), trials("b", False)])
    draws = metamorphic.draw_robustness(table, MetamorphicSettings(), seed=0)
    assert len(draws) == 100
    assert draws.mean() == pytest.approx((0.625 + 0.125) / 2, abs=0.012)
    assert draws.std() == pytest.approx(0.25 / 50**0.5, rel=0.25)


def test_average_precision_mpc_and_rpc():
    # By confidence: hit, miss, miss, hit, hit. The envelope at the hits is 1, 3/5 and 3/5,
    # and COCO reads it at 101 recalls.
    assert metamorphic.average_precision(
        [0.5, 0.9, 0.8, 0.7, 0.6], [1, 1, 0, 0, 1], 4
    ) == pytest.approx((26 + 50 * 3 / 5) / 101)
    assert metamorphic.average_precision([], [], 4) == 0
    rows = [("clean", 0, 0.8), ("blur", 1, 0.6), ("blur", 2, 0.4), ("rain", 1, 0.3)]
    found = metamorphic.summarise_precision(
        pd.DataFrame(rows, columns=["transformation", "level", "ap50"])
    )
    assert (found["map50"], found["mpc"], found["rpc"]) == pytest.approx((0.8, 0.4, 0.5))
