"""Which epoch is kept, what it is judged on, and what a training takes over or is told."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from probe_assets import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.cases import read_cases
from probe_assets.detectors.checkpoint import load_network
from probe_assets.report.training_sentences import validation_lines
from probe_assets.settings.measuring import PatchBounds
from probe_assets.settings.project import PerturbationSettings, TrainingSettings
from probe_assets.training.arguments import learning_arguments
from probe_assets.training.averaging import can_average
from probe_assets.training.balancing import balanced_epoch
from probe_assets.training.curves import kept_row
from probe_assets.training.recipe import control_for
from probe_assets.training.trainer import TrainingJob, train
from probe_assets.training.training_set import with_cases
from probe_assets.training.validation import clean_loss, summarise_validation
from tests.support import STARTER, sample_of


def curves_of(*epochs):
    """Each epoch is its change in right objects and its hold rate. The parent holds best of all."""
    return [
        {"epoch": n, "right": 100 + change, "clean_change": change, "hold_rate": hold}
        | {"clean_loss": max(0, -change) / 120}
        for n, (change, hold) in enumerate([(0, 0.99), *epochs])
    ]


@pytest.mark.parametrize(
    ("epochs", "kept", "is_warned"),
    [
        ([(5, 0.6), (0, 0.7), (-1, 0.9)], 2, False),
        ([(1, 0.7), (1, 0.7), (0, 0.7)], 2, False),
        ([(-9, 0.9), (-2, 0.5), (-55, 0.95)], 2, True),
    ],
)
def test_the_most_robust_epoch_that_loses_nothing_is_kept(epochs, kept, is_warned):
    curves = curves_of(*epochs)
    validation = summarise_validation(curves[0], kept_row(curves), images=9, objects=120)
    summary = {"origin": "retrained", "epochs_run": 3, "kept_epoch": kept}
    said = " ".join(validation_lines(summary | {"validation": validation}))
    assert f"Epoch {kept} of 3 is kept" in said and "against 100 for its parent" in said
    assert ("every epoch lost clean accuracy" in said) == is_warned


def test_looser_boxes_are_warned_of_though_as_many_objects_are_right():
    start, epoch = curves_of((3, 0.7))
    validation = summarise_validation(start, epoch | {"clean_loss": 0.02}, images=9, objects=120)
    warning = validation_lines({"origin": "retrained", "validation": validation})[-1]
    assert warning == "Warning: it lost clean accuracy, with a lower mAP50-95 than its parent."


def test_field_cases_come_before_robustness_but_not_before_clean_accuracy():
    curves = curves_of((0, 0.9), (0, 0.5), (-1, 0.9))
    assert kept_row([row | {"cases_right": row["epoch"]} for row in curves])["epoch"] == 2


@pytest.mark.parametrize(
    ("share_change", "rare_map", "loss"), [(0.1, 0.49, 0), (-0.02, 0.9, 0.02), (0.1, 0.3, 0.09)]
)
def test_a_fall_in_the_old_classes_map_is_a_clean_loss_too(share_change, rare_map, loss):
    def accuracy(**maps):
        return {"by_class": {name: {"objects": 5, "map50_95": one} for name, one in maps.items()}}

    before, after = accuracy(common=0.8, rare=0.5), accuracy(common=0.8, rare=rare_map, new=0.1)
    assert clean_loss(share_change, before, after) == pytest.approx(loss)


def test_validation_sees_no_test_image_nor_its_kin(dataset):
    (free, mate), test = dataset.in_split("val"), dataset.in_split("test")[0]
    samples = [replace(s, group=test.group) if s is mate else s for s in dataset.samples]
    learnt = with_cases(replace(dataset, samples=samples), read_cases([], dataset, Progress()))
    assert learnt.validation == [free]


class Scores:
    """Stands in for validation: gives each epoch its figures, and can end the run like Ctrl-C."""

    def __init__(self, *epochs):
        self.curves, self.seen = iter(curves_of(*epochs)), []

    def of_start(self):
        return next(self.curves)

    def __call__(self, weights):
        if not (row := next(self.curves, None)):
            raise KeyboardInterrupt
        self.seen.append(weights.read_bytes())
        return {key: value for key, value in row.items() if key != "epoch"}


def tiny_job(dataset, validator=None, start=STARTER, **settings):
    wanted = PerturbationSettings(faults="patch,glare")
    retraining = control_for("no_catalogue", wanted, PatchBounds(), seed=0)
    settings = TrainingSettings(**{"epochs": 1, "imgsz": 64, "batch": 2} | settings)
    samples = dataset.in_split("train")[:3]
    return TrainingJob(samples, dataset.names, settings, start, retraining, validator=validator)


def test_a_stopped_training_resumes_to_the_same_weights_and_the_best_are_kept(dataset, tmp_path):
    def run(validator, kept):
        job = tiny_job(dataset, validator, epochs=9, patience=2, mosaic=0.5, separation=1)
        return train(job, tmp_path / "w.pt", Progress(), tmp_path / kept)

    averages = (0, 0.7), (-1, 0.9)
    whole, first, rest = (
        Scores((0, 0.8), (-1, 0.9), (0, 0.7), *averages),
        Scores((0, 0.8)),
        Scores(),
    )
    unbroken = run(whole, "a")
    assert unbroken.steps == 6 and (tmp_path / "w.pt").read_bytes() == whole.seen[0]
    with pytest.raises(KeyboardInterrupt):
        run(first, "b")
    rest.curves = iter([*unbroken.curves[2:], *curves_of(*averages)[1:]])
    assert run(rest, "b") == unbroken
    assert first.seen + rest.seen == whole.seen and len(set(whole.seen)) == 5
    rest.curves = iter(curves_of(*averages)[1:])
    assert run(rest, "b") == unbroken
    assert len([*(tmp_path / "b").iterdir()]) == 4


def test_an_average_with_the_parent_is_kept_when_it_wins_back_clean_accuracy(dataset, tmp_path):
    scores = Scores((-3, 0.9), (-1, 0.85), (0, 0.8))
    trained = train(tiny_job(dataset, scores), tmp_path / "w.pt", Progress(), tmp_path / "kept")
    assert {"epoch": 1, "parent_share": 0.4, "clean_change": 0}.items() <= trained.kept.items()
    parent, child, kept = (
        load_network(file, trust=False, origin="").model[3].conv.weight
        for file in (STARTER, tmp_path / "kept/weights-1.pt", tmp_path / "w.pt")
    )
    assert (kept - parent).norm() / (child - parent).norm() == pytest.approx(0.6, abs=0.02)


def test_a_child_whose_classes_differ_is_not_averaged():
    parent, child = (load_network(STARTER, trust=False, origin="") for _ in range(2))
    assert can_average(child, parent)
    child.names = dict(enumerate(reversed(parent.names.values())))
    assert not can_average(child, parent)


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [([1, 1, 1], [1, 1, 1]), ([2, 2], [2, 2]), ([7, 1, 1], [3, 3, 3]), ([98, 2], [90, 10])],
)
def test_groups_share_an_epoch_equally_but_no_image_fills_it(sizes, shown):
    groups = np.repeat(range(len(sizes)), sizes)
    samples, rng = [replace(sample_of(), group=str(g)) for g in groups], np.random.default_rng(0)
    epochs = [balanced_epoch(samples, rng) for _ in range(30)]
    assert all(np.bincount(groups[epoch]).tolist() == shown for epoch in epochs)
    assert len(np.unique(epochs)) == len(samples)


def test_a_child_keeps_its_parents_augmentation_and_frozen_layers(dataset, tmp_path):
    parent, habits = load_network(STARTER, trust=False, origin=""), {"fliplr": 0, "freeze": 2}
    torch.save({"model": parent, "train_args": habits | {"hsv_v": 0.3}}, tmp_path / "parent.pt")
    job = tiny_job(dataset, start=tmp_path / "parent.pt", hsv_v=0.1, optimizer="SGD", epochs=2)
    trained = train(job, tmp_path / "w.pt", Progress(), tmp_path / "kept")
    child = load_network(tmp_path / "w.pt", trust=False, origin="")
    assert (habits | {"hsv_v": 0.1}).items() <= child.args.items() & trained.arguments.items()
    unchanged = [
        old.conv.weight.equal(new.conv.weight)
        for old, new in zip(parent.model[:2], child.model[:2], strict=True)
    ]
    assert all(unchanged) and not parent.model[3].conv.weight.equal(child.model[3].conv.weight)
    state = torch.load(tmp_path / "kept/state-2.pt")["optimizer"]["state"]
    assert {key for one in state.values() for key in one} == {"momentum_buffer"}
    with pytest.raises(ProbeError, match="leaves no layer to train"):
        train(tiny_job(dataset, freeze=99), tmp_path / "w.pt", Progress())


@pytest.mark.parametrize(
    ("stored", "chosen", "used"),
    [
        ({"scale": 0.5, "mosaic": 1.0, "lr0": 0.01, "freeze": None}, {}, {"scale": 0.25}),
        ({"scale": 0.0, "freeze": [0, 3]}, {}, {"scale": 0, "freeze": [0, 3]}),
        ({"freeze": 10, "degrees": "wide"}, {"freeze": 0, "degrees": 5}, {"freeze": 0}),
    ],
)
def test_the_user_beats_the_parent_which_beats_the_recipe(stored, chosen, used):
    arguments = learning_arguments(TrainingSettings(**chosen), None, stored)
    assert (used | {"mosaic": 0, "lr0": 0.001}).items() <= arguments.items()
