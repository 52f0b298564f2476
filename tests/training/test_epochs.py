"""Which epoch is kept, what it is judged on, and what a training takes over or is told."""

import io
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from probe_assets import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.cases import read_cases
from probe_assets.detectors.checkpoint import load_network
from probe_assets.evaluation.accuracy import Accuracy, Figures
from probe_assets.settings.measuring import PatchBounds
from probe_assets.settings.project import PerturbationSettings, TrainingSettings
from probe_assets.training import threads
from probe_assets.training.arguments import learning_arguments
from probe_assets.training.balancing import draw_by_group
from probe_assets.training.curves import Checkpoint, best_of, curves_csv
from probe_assets.training.effort import effort_of
from probe_assets.training.recipe import control_for
from probe_assets.training.trainer import EpochTrainer, TrainingJob
from probe_assets.training.training_set import training_set
from probe_assets.training.validation import clean_loss
from probe_assets.training.with_ultralytics import train
from tests.support import STARTER, sample_of


def curves_of(*epochs):
    """Each epoch is its change in right objects and its hold rate. The parent holds best of all."""
    return [
        Checkpoint(
            epoch=epoch,
            right=100 + change,
            clean_change=change,
            clean_loss=max(0, -change - 1) / 120,
            hold_rate=hold,
        )
        for epoch, (change, hold) in enumerate([(0, 0.99), *epochs])
    ]


@pytest.mark.parametrize(
    ("epochs", "kept"),
    [
        ([(5, 0.6), (0, 0.7), (-1, 0.9)], 2),
        ([(1, 0.7), (1, 0.7), (0, 0.7)], 2),
        ([(-9, 0.9), (-2, 0.5), (-55, 0.95)], 2),
    ],
)
def test_the_most_robust_epoch_that_loses_nothing_is_the_best(epochs, kept):
    assert best_of(curves_of(*epochs), "harden").epoch == kept


@pytest.mark.parametrize(
    ("recipe", "figures"),
    [
        ("harden", [{"case_objects_right": count} for count in (1, 2, 3)]),
        ("adapt", [{}] * 3),
        ("harden", [{"collapse": "it finds nothing"}, {}, {}]),
    ],
)
def test_the_new_camera_comes_before_robustness_but_not_before_clean_accuracy(recipe, figures):
    _, *epochs = curves_of((0, 0.9), (-1, 0.5), (-2, 0.9))
    curves = [one.model_copy(update=more) for one, more in zip(epochs, figures, strict=True)]
    assert best_of(curves, recipe).epoch == 2


@pytest.mark.parametrize(("learnt", "kept"), [((52, 51), 2), ((52, 46), 1)])
def test_adapting_keeps_an_earlier_epoch_only_for_a_clear_lead_on_the_cases(learnt, kept):
    curves = [
        Checkpoint(epoch=epoch, case_objects_right=count, right=100 - epoch)
        for epoch, count in enumerate(learnt, start=1)
    ]
    assert best_of(curves, "adapt").epoch == kept


@pytest.mark.parametrize(
    ("share_change", "rare_map", "loss"),
    [(0.1, 0.49, 0), (-0.005, 0.9, 0), (-0.03, 0.9, 0.02), (0.1, 0.3, 0.09)],
)
def test_a_fall_in_the_old_classes_map_is_a_clean_loss_too(share_change, rare_map, loss):
    def accuracy(**maps):
        by_class = {name: Figures.model_construct(map50_95=one) for name, one in maps.items()}
        return Accuracy.model_construct(by_class=by_class)

    before, after = accuracy(common=0.8, rare=0.5), accuracy(common=0.8, rare=rare_map, new=0.1)
    assert clean_loss(share_change, before, after) == pytest.approx(loss)


@pytest.mark.parametrize(
    ("recipe", "given", "one_pass", "epochs", "steps"),
    [
        ("harden", {}, 160, 8, 160),
        ("harden", {}, 10_000, 8, 200),
        ("adapt", {}, 10, 4, 100),
        ("adapt", {}, 10_000, 4, 100),
        ("plain", {}, 10_000, 8, 10_000),
        ("harden", {"epochs": 2}, 10_000, 2, 2500),
        ("harden", {"steps": 3}, 10_000, 3, 3),
        ("adapt", {"steps": 50, "epochs": 2}, 10_000, 2, 50),
    ],
)
def test_a_retrains_effort_does_not_grow_with_the_dataset(recipe, given, one_pass, epochs, steps):
    effort = effort_of(TrainingSettings(**given), recipe, one_pass)
    assert (effort.epochs, effort.epochs * effort.images / 8) == (epochs, steps)


@pytest.mark.parametrize(
    ("cores", "workers", "variable", "used"),
    [(64, None, "", 64), (64, 3, "", 3), (64, None, "2", 2), (64, 4, "8", 4), (2, 16, "16", 2)],
)
def test_threads_keep_to_every_limit(monkeypatch, cores, workers, variable, used):
    monkeypatch.setattr(threads, "cpu_count", lambda: cores)
    monkeypatch.setattr(threads, "_ASKED_FOR", variable)
    assert threads.training_threads(workers) == used


def test_validation_sees_no_test_image_nor_its_scene(dataset):
    (free, mate), test = dataset.in_split("val"), dataset.in_split("test")[0]
    samples = [replace(s, group=test.group) if s is mate else s for s in dataset.samples]
    learnt = training_set(replace(dataset, samples=samples), read_cases([], dataset, Progress()))
    assert learnt.validation == [free]


class Scores:
    """Stands in for validation: gives each epoch its figures, and can end the run like Ctrl-C."""

    objects, new_camera = 120, None

    def __init__(self, *epochs):
        self.curves, self.seen = iter(curves_of(*epochs)), []
        self.of_start = next(self.curves)

    def __call__(self, weights):
        if not (row := next(self.curves, None)):
            raise KeyboardInterrupt
        self.seen.append(weights.read_bytes())
        return row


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

    averages = (0, 0.7), (-2, 0.9)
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


def test_a_training_says_once_how_long_the_rest_will_take(dataset, tmp_path):
    progress, said = Progress(), []
    progress.announce = said.append
    train(tiny_job(dataset, steps=12, epochs=2), tmp_path / "w.pt", progress)
    (forecast,) = said
    assert forecast.startswith("2 steps are left. They take about 0:")


def test_more_of_the_parent_is_averaged_in_until_nothing_is_lost(dataset, tmp_path):
    scores = Scores((-5, 0.9), (-4, 0.85), (-3, 0.8), (0, 0.7))
    trained = train(tiny_job(dataset, scores), tmp_path / "w.pt", Progress(), tmp_path / "kept")
    assert (trained.best.epoch, trained.best.parent_share, trained.best.is_sound) == (1, 0.6, True)
    row = pd.read_csv(io.StringIO(curves_csv(trained.curves, trained.best))).query("kept").squeeze()
    assert (row["clean_change"], row["hold_rate"], row["box_loss"] > 0) == (0, 0.7, True)
    parent, child, kept = (
        load_network(file, trust=False, origin="").model[3].conv.weight
        for file in (STARTER, tmp_path / "kept/weights-1.pt", tmp_path / "w.pt")
    )
    assert (kept - parent).norm() / (child - parent).norm() == pytest.approx(0.4, abs=0.02)


def test_a_batch_that_ultralytics_halves_is_recorded(dataset, tmp_path, monkeypatch):
    preprocess = EpochTrainer.preprocess_batch

    def on_a_small_gpu(trainer, batch):
        if len(batch["img"]) > 2:
            raise RuntimeError("CUDA out of memory")
        return preprocess(trainer, batch)

    monkeypatch.setattr(EpochTrainer, "preprocess_batch", on_a_small_gpu)
    trained = train(tiny_job(dataset, batch=4, steps=1), tmp_path / "w.pt", Progress())
    assert (trained.best.batch, trained.steps) == (2, 2)


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [([1, 1, 1], [1, 1, 1]), ([2, 2], [2, 2]), ([7, 1, 1], [3, 3, 3]), ([98, 2], [90, 10])],
)
def test_groups_share_an_epoch_equally_but_no_image_fills_it(sizes, shown):
    groups = np.repeat(range(len(sizes)), sizes)
    samples, rng = [replace(sample_of(), group=str(g)) for g in groups], np.random.default_rng(0)
    epochs = [draw_by_group(samples, len(samples), rng) for _ in range(30)]
    assert all([*Counter(one.group for one in epoch).values()] == shown for epoch in epochs)
    assert {one for epoch in epochs for one in epoch} == set(samples)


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
    arguments = learning_arguments(TrainingSettings(**chosen), "plain", 8, None, stored)
    assert (used | {"mosaic": 0, "lr0": 0.001}).items() <= arguments.items()
