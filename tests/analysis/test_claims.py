"""No sentence claims a difference that the intervals do not bear out."""

import numpy as np
import pandas as pd
import pytest

from probe_assets.analysis.audit import compare_fresh_searches, pair_objects
from probe_assets.analysis.contrasts import against_zero
from probe_assets.analysis.metamorphic_result import MetamorphicResult
from probe_assets.analysis.robustness import score_objects
from probe_assets.analysis.slices import compare_slices
from probe_assets.evaluation.intervals import direction_of, mean_interval
from tests.support import sample_of, scored


@pytest.mark.parametrize("groups", [2, 4, 5])
def test_a_search_and_an_audit_both_need_five_groups_for_an_interval(groups):
    old, new = (scored(np.full(groups, budget))[0] for budget in (0.001, 0.1))
    audited = compare_fresh_searches(pair_objects(old, new)).gain_interval
    assert (audited is None, score_objects(old).robustness_interval is None) == (groups < 5,) * 2


@pytest.mark.parametrize(("groups", "among"), [(5, 1), (12, 1), (8, 15)])
def test_equal_models_are_told_apart_about_once_in_twenty(groups, among):
    rng, scene, trials = np.random.default_rng(0), np.repeat(np.arange(groups), 4), 300 // among
    changes = rng.normal(size=(trials, among, groups))[..., scene]
    claims = sum(
        any(direction_of(mean_interval(one, scene, among)) != "unclear" for one in faults)
        for faults in changes
    )
    assert claims <= 0.1 * trials


def test_a_score_with_no_failure_seen_still_has_a_margin():
    low, high = score_objects(scored(np.full(20, np.inf))[0]).robustness_interval
    assert (0.8 < low < 0.9, high) == (True, 1)


def scenes_of(rng, groups=20, each=8):
    """Objects whose scores hang on their scene, as do their class and the frame's brightness."""
    scene = np.repeat(np.arange(groups), each)
    corner, side = rng.uniform(0, 160, (2, len(scene))), rng.uniform(5, 40, len(scene))
    objects = pd.DataFrame({"image": scene.astype(str), "x1": corner[0], "y1": corner[1]})
    objects = objects.assign(
        group=objects["image"],
        x2=corner[0] + side,
        y2=corner[1] + side,
        true_class=np.where(scene % 2, "nut", "bolt"),
        score=(rng.normal(0.6, 0.15, groups)[scene] + rng.normal(0, 0.1, len(scene))).clip(0, 1),
    )
    greys = rng.permutation(groups) * (200 // groups)
    return objects, [sample_of(name=str(n), appearance=bytes([greys[n]])) for n in range(groups)]


def weak(objects, samples):
    return [one for one in compare_slices(objects, samples, "score") if one.is_weak]


def test_scenes_that_differ_by_chance_seldom_make_a_slice_weak():
    trials = [scenes_of(np.random.default_rng(seed)) for seed in range(40)]
    assert sum(bool(weak(*trial)) for trial in trials) <= 2
    # The same objects, taken as independent, would give a claim in many of the trials.
    careless = [weak(rows.assign(group=rows.index.astype(str)), s) for rows, s in trials[:5]]
    assert sum(map(bool, careless)) >= 3


def test_rare_errors_that_fall_at_random_seldom_make_their_scene_weak():
    claims = 0
    for rng in map(np.random.default_rng, range(20)):
        objects, samples = scenes_of(rng, groups=60, each=5)
        claims += bool(weak(objects.assign(score=rng.random(len(objects)) > 0.01), samples))
    assert claims <= 1


def test_one_wrong_object_in_five_frames_does_not_make_their_scene_weak():
    objects, samples = scenes_of(np.random.default_rng(0), groups=200, each=1)
    scene = objects.index // 5
    assert weak(objects.assign(group=scene.astype(str), score=scene != 3), samples) == []


@pytest.mark.parametrize(
    ("planted", "said"),
    [
        ("true_class == 'nut'", "the class nut"),
        ("x2 - x1 < 10", "small objects"),
        ("x1 + x2 < 133", "the left third of the frame's width"),
        ("y1 + y2 > 267", "the bottom third of the frame's height"),
        ("grey < 60", "the darkest third by brightness"),
        ("image == '7'", "the group of 7"),
    ],
)
def test_a_slice_that_is_weak_is_named(planted, said):
    objects, samples = scenes_of(np.random.default_rng(0))
    objects["grey"] = [samples[int(image)].appearance[0] for image in objects["image"]]
    objects["score"] = (0.5 + objects["score"] / 2).mask(objects.eval(planted), 0)
    assert f"clearly weaker for {said}: 0." in weak(objects, samples)[0].sentence


@pytest.mark.parametrize("scores", [(0, 0), (0.33, 0.34)])
def test_classes_that_score_alike_are_not_told_apart(scores):
    objects, samples = scenes_of(np.random.default_rng(0))
    noise = (objects["score"] - objects.groupby("true_class")["score"].transform("mean")) * scores[
        0
    ]
    objects["score"] = np.where(objects["true_class"] == "nut", *scores) + noise
    assert weak(objects, samples) == []


@pytest.mark.parametrize(("groups", "is_clear"), [(4, False), (5, False), (30, True)])
def test_a_change_that_a_few_objects_agree_on_is_not_yet_clear(groups, is_clear):
    change = against_zero(np.full(groups, -0.1), np.arange(groups))
    assert bool(change and change.interval(14)[1] < 0) == is_clear


@pytest.mark.parametrize(
    ("lost", "said"),
    [
        ((14, 55), "The most objects are lost under overexpose: 55."),
        ((9, 9), "The most objects are lost under blur and overexpose: 9 each."),
        ((0, 0), "R̂ is 0.50"),
    ],
)
def test_the_metamorphic_headline_leads_with_what_loses_most_objects(lost, said):
    shares = {"blur": 0.4, "overexpose": 0.6}
    result = MetamorphicResult.model_construct(
        robustness=0.5,
        robustness_std=0,
        images=9,
        images_scored=9,
        by_transformation=shares,
        objects_lost=dict(zip(shares, lost, strict=True)),
    )
    assert result.headline()[0].startswith(said)
