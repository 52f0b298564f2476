import numpy as np
import pytest
import yaml

from probe_assets.core.verdicts import Thresholds
from probe_assets.evaluation.result import thresholds_yaml
from probe_assets.evaluation.thresholds import CERTAINTY, Target, choose_thresholds, safe_share
from tests.evaluation.tables import predictions_of

RECALL = Target(measure="recall", share=0.8)
BOXES = [[20 * n, 0, 20 * n + 10, 10] for n in range(10)]


def scenes(confidences, count=30, groups=None):
    """Ten objects of `a` an image, and one of `b` in the first six. Any further box is false."""
    places = [*BOXES, *([0, 50, 10, 60],) * len(confidences)]
    found = [[*box, sure, 0] for box, sure in zip(places, confidences, strict=False)]
    rare = [0, 90, 10, 99]
    return predictions_of(
        [[[*box, 0] for box in BOXES] + [[*rare, 1]] * (n < 6) for n in range(count)],
        [found + [[*rare, 0.9, 1]] * (n < 6) for n in range(count)],
        groups=groups,
    )


def test_recall_takes_the_highest_confidence_that_keeps_its_promise():
    validation, test = scenes([0.9] * 8 + [0.455, 0.2]), scenes([0.9] * 7 + [0.3] * 3)
    chosen = choose_thresholds(validation, test, RECALL)
    assert (chosen["a"].status, chosen["a"].confidence) == ("promised", 0.45)
    assert (chosen["a"].test_recall, chosen["a"].test_precision) == (0.7, 1)
    assert (chosen["b"].status, chosen["b"].scenes) == ("too_rare", 6)
    pasted = yaml.safe_load(thresholds_yaml(chosen, Thresholds(confidence={"A": 0.1, "b": 0.6})))
    assert Thresholds(**pasted["verdicts"]).confidence == {"a": 0.45, "b": 0.6, "default": 0.25}


def test_precision_takes_the_lowest():
    both = scenes([0.9] * 10 + [0.605, 0.605, 0.3])
    chosen = choose_thresholds(both, both, Target(measure="precision", share=0.9))["a"]
    assert (chosen.status, chosen.confidence, chosen.test_precision) == ("promised", 0.61, 1)


def test_a_target_out_of_reach_gives_what_can_be_had():
    both = scenes([0.9] * 7)
    chosen = choose_thresholds(both, both, RECALL)
    assert chosen["a"].status == "out_of_reach" and 0.55 < chosen["a"].promised < 0.7
    assert thresholds_yaml(chosen, Thresholds()) == ""


def test_the_frames_of_one_video_promise_nothing():
    both = scenes([0.9] * 10, groups=["video"] * 30)
    chosen = choose_thresholds(both, both, RECALL)["a"]
    assert (chosen.status, chosen.confidence, chosen.test_recall) == ("too_rare", None, None)


@pytest.mark.parametrize("count", [15, 60])
@pytest.mark.parametrize("likeness", [0.3, 1.5], ids=["loose scenes", "scenes that fail together"])
def test_a_promise_holds_as_often_as_it_claims(count, likeness):
    rng, levels = np.random.default_rng(0), np.linspace(-4, 0, 41)

    def draw():
        sizes = rng.geometric(1 / 8, count)
        margins = [likeness * rng.normal() + rng.normal(size=size) for size in sizes]
        hits = np.array([(one[:, None] > levels).sum(axis=0) for one in margins])
        return hits, np.broadcast_to(sizes[:, None], hits.shape)

    held = []
    for _ in range(200):
        if len(kept := np.flatnonzero(safe_share(*draw(), CERTAINTY) >= 0.7)):
            hits, trials = draw()
            held.append(hits[:, kept[-1]].sum() >= 0.7 * trials[:, 0].sum())
    assert len(held) > 100 and np.mean(held) >= CERTAINTY


def test_no_threshold_lies_below_the_confidence_floor():
    both, target = scenes([0.9] * 10), Target(measure="precision", share=0.9)
    assert choose_thresholds(both, both, target, floor=0.2)["a"].confidence == 0.21
