import math

import pandas as pd
import pytest
import torch

from probe_assets.settings.project import TrainingSettings
from probe_assets.training.separation import confusion, with_separation

LEFT, BOTH = [0.25, 0.25, 0.5, 0.5], [0.5, 0.25, 1, 0.5]


def confusion_of(left, right, labels):
    """A grid of four, whose two upper anchors give these logits for two classes."""
    scores = torch.tensor([left, right, [-30, -30], [-30, -30.0]]).T[None]
    answer = {"scores": scores, "feats": [torch.zeros(1, 1, 2, 2)]}
    rows = torch.tensor([[class_id, *box] for class_id, box in labels]).reshape(-1, 5)
    batch = {"batch_idx": torch.zeros(len(rows)), "cls": rows[:, :1], "bboxes": rows[:, 1:]}
    return confusion(answer, batch)


@pytest.mark.parametrize(
    ("left", "right", "labels", "expected"),
    [
        pytest.param([30, -30], [30, 30], [(0, LEFT)], 0, id="doubt outside the box"),
        pytest.param([30, 30], [30, -30], [(0, LEFT)], math.log(2), id="doubt inside it"),
        pytest.param([30, -30], [30, 30], [(0, BOTH)], math.log(2) / 2, id="one anchor of two"),
        pytest.param([30, -30], [-9, -9], [(0, BOTH)], 0, id="an anchor that sees nothing"),
        pytest.param([30, 30], [30, -30], [(0, BOTH), (1, LEFT)], 0, id="overlapping classes"),
        pytest.param([30, 30], [30, 30], [], 0, id="an empty frame"),
    ],
)
def test_confusion_is_doubt_between_classes_on_a_labelled_object(left, right, labels, expected):
    assert confusion_of(left, right, labels) == pytest.approx(expected, abs=1e-5)


def test_separation_follows_the_failures_unless_it_is_set():
    def chosen(*verdicts, kinds="patch", **settings):
        failures = pd.DataFrame({"verdict": verdicts, "kind": kinds})
        return with_separation(TrainingSettings(**settings), failures).separation

    assert chosen("ambiguous", "misclassified", "missed") == 2
    assert chosen("ambiguous", "mislocalized") == chosen() == 0
    assert chosen("ambiguous", separation=0) == 0
    assert chosen("missed", separation=1) == 1
    assert chosen("ambiguous", "missed", "missed", kinds=["patch", "dirt", "haze"]) == 2
    assert chosen("ambiguous", "ambiguous", "missed", kinds="colour_cast") == 2
