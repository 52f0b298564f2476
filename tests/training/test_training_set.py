from dataclasses import replace

from probe_assets.core.progress import Progress
from probe_assets.datasets.cases import read_cases
from probe_assets.datasets.marks import marked_name
from probe_assets.datasets.splits import with_all_splits
from probe_assets.training.training_set import training_set


def test_without_a_validation_split_some_training_scenes_validate(dataset):
    dataset = replace(dataset, samples=tuple(s for s in dataset.samples if s.split != "val"))
    cases, training = read_cases([], dataset, Progress()), dataset.in_split("train")
    learnt = training_set(dataset, cases)
    assert 0 < len(learnt.validation) == len(training) - len(learnt.images) <= 2
    assert {*learnt.images, *learnt.validation} == {*training}
    assert training_set(dataset, cases, validates=False).images == training


def test_an_image_that_is_marked_as_held_out_is_tested_on(dataset):
    first, *rest = dataset.samples
    marked = replace(
        first, name=marked_name(first.name, first.sha256, held_out=True), split="train"
    )
    split = with_all_splits(replace(dataset, samples=(marked, *rest)), Progress())
    assert split.samples[0].split == "test"
