"""Before its first step, a child is its parent."""

from dataclasses import replace

import pytest
import torch

from probe_assets import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.detectors.checkpoint import load_network
from probe_assets.detectors.model import find_model
from probe_assets.settings.model import ModelSettings
from probe_assets.settings.project import TrainingSettings
from probe_assets.training.head import outputs_for
from probe_assets.training.recipe import Retraining
from probe_assets.training.trainer import TrainingJob
from probe_assets.training.with_ultralytics import train, trainable_network
from tests.support import STARTER

ABC = {0: "a", 1: "b", 2: "c"}


def saved(path, change):
    network = load_network(STARTER, trust=False, origin="")
    change(network)
    torch.save({"model": network.half(), "train_args": network.args}, path)
    return path


def unchanged(network):
    pass


def pruned(network):
    first, second = network.model[0], network.model[1].conv
    first.conv.weight.data = first.conv.weight.data[1:]
    for tensor in (first.bn.weight, first.bn.bias, first.bn.running_mean, first.bn.running_var):
        tensor.data = tensor.data[1:]
    second.weight.data = second.weight.data[:, 1:]
    first.conv.out_channels = first.bn.num_features = second.in_channels = len(first.bn.bias)


def with_the_other_pooling_layer(network):
    """Some releases built it with an activation and others without, from the same YAML."""
    layer = network.model[9].cv1
    layer.act = torch.nn.SiLU() if isinstance(layer.act, torch.nn.Identity) else torch.nn.Identity()


def named_by_digits(network):
    network.names = dict(enumerate("210"))


@pytest.mark.parametrize(
    ("change", "names", "mapped"),
    [
        pytest.param(unchanged, ["screw"], {}, id="classes that the dataset lacks"),
        pytest.param(unchanged, ["clip", "SCREW"], {}, id="a new class"),
        pytest.param(unchanged, ["part"], {"screw": "part", "hole": "part"}, id="two as one"),
        (pruned, ["screw"], {}),
        (with_the_other_pooling_layer, ["screw"], {}),
        (named_by_digits, ["0", "1", "2", "3"], {}),
    ],
)
def test_a_child_that_learns_nothing_gives_its_parents_detections(
    dataset, tmp_path, change, names, mapped
):
    (folder := tmp_path / "Bob's [new] runs").mkdir()
    parent, model = saved(folder / "yolov5s.pt", change), ModelSettings(classes=mapped)
    samples = [replace(s, truth=s.truth * [1, 1, 1, 1, 0]) for s in dataset.in_split("train")[:2]]
    settings = TrainingSettings(epochs=1, imgsz=64, batch=2, learning_rate=1e-12)
    job = TrainingJob(samples, dict(enumerate(names)), settings, parent, Retraining(), model=model)
    train(job, folder / "child.pt", Progress())

    image, at_256 = dataset.samples[0].read_image(), ModelSettings(imgsz=256, confidence_floor=0.01)
    old, new = (find_model(one, at_256).open() for one in (parent, folder / "child.pt"))
    assert len(found := old.reference(image))
    assert new.reference(image) == pytest.approx(found, abs=1e-3)
    assert all(new.names[one] == mapped.get(name, name) for one, name in old.names.items())


@pytest.mark.parametrize(
    ("parent", "names", "labelled", "is_retrain", "outputs", "taught"),
    [
        (ABC, {0: "c", 1: "a"}, {0, 1}, True, "abc", {0: [2], 1: [0]}),
        (ABC, ABC | {3: "d"}, {0}, True, "abc", {0: [0]}),
        (ABC, {0: "d", 5: "a"}, {0, 5}, True, "abcd", {0: [3], 5: [0]}),
        (ABC, {0: "d", 5: "a"}, {0, 5}, False, "da", {0: [0], 5: [1]}),
        ({0: "a", 1: "b", 2: "a"}, {0: "a", 1: "b"}, {0, 1}, False, "aba", {0: [0, 2], 1: [1]}),
        (dict.fromkeys(range(3), "item"), ABC, {0}, True, ["item"], {0: [0], 1: [0], 2: [0]}),
    ],
)
def test_a_retrain_keeps_its_parents_class_ids(
    parent, names, labelled, is_retrain, outputs, taught
):
    found = outputs_for(parent, names, labelled, is_retrain=is_retrain)
    assert (found.names, found.of_class) == ([*outputs], taught)


def test_labels_reach_the_best_of_two_merged_outputs_and_no_unlabelled_one():
    outputs = outputs_for({0: "a", 1: "b", 2: "a"}, {0: "a"}, {0}, is_retrain=True)
    scores = torch.tensor([[[1.0, 5], [9, 9], [3, 2]]], requires_grad=True)
    labelled = outputs.as_labelled({"scores": scores})["scores"]
    labelled.sum().backward()
    assert labelled[0, 0].tolist() == [3, 5] and labelled[0, 1:].sigmoid().max() < 1e-9
    assert scores.grad[0].tolist() == [[0, 1], [0, 0], [1, 0]]


def test_a_fused_checkpoint_is_refused_as_such(tmp_path):
    fused = saved(tmp_path / "fused.pt", lambda network: network.fuse(verbose=False))
    with pytest.raises(ProbeError, match="was fused for inference"):
        trainable_network(fused, ModelSettings(trust=True))
