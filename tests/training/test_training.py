from dataclasses import replace

import pandas as pd
import pytest

from probe_assets import judge
from probe_assets.catalogue.columns import FAILURES
from probe_assets.core.progress import Progress
from probe_assets.detectors.model import find_model
from probe_assets.execution.lineage import Lineage
from probe_assets.settings.measuring import PatchBounds
from probe_assets.settings.model import ModelSettings
from probe_assets.settings.project import TrainingSettings
from probe_assets.training.patchers import FailurePatcher
from probe_assets.training.recipe import Retraining
from probe_assets.training.trainer import TrainingJob
from probe_assets.training.with_ultralytics import train
from tests.support import PROBE, STARTER, run, sample_of


def test_the_starter_really_works(dataset):
    detector = find_model(STARTER, ModelSettings()).open()
    verdicts = [
        v for s in dataset.samples for v in judge(s.truth, detector.reference(s.read_image()))
    ]
    assert verdicts.count("correct") >= 0.85 * len(verdicts)
    assert STARTER.stat().st_size <= 6_000_000


def trained(job, folder):
    train(job, folder / "w.pt", Progress())
    return (folder / "w.pt").read_bytes()


def tiny_retrain(dataset, start=STARTER, **settings):
    patcher = FailurePatcher(pd.DataFrame(columns=list(FAILURES)), PatchBounds(), seed=0)
    settings = TrainingSettings(**{"epochs": 1, "imgsz": 64, "batch": 2} | settings)
    return TrainingJob(
        dataset.in_split("train")[:4], dataset.names, settings, start, Retraining(patcher)
    )


def test_a_retrain_is_repeatable_and_each_part_of_it_counts(dataset, tmp_path):
    painted = []

    def painter(sample, image, rng):
        painted.append(sample.name)
        return 255 - image

    job = tiny_retrain(dataset)
    assert trained(job, tmp_path) == (whole := trained(tiny_retrain(dataset), tmp_path))
    others = [
        tiny_retrain(dataset, consistency=0),
        tiny_retrain(dataset, distillation=0),
        replace(job, retraining=Retraining()),
        replace(job, retraining=Retraining(painter=painter)),
    ]
    assert len({whole, *(trained(one, tmp_path) for one in others)}) == 5
    assert set(painted) == {sample.name for sample in job.samples}


def test_separation_changes_a_child_and_its_control(dataset, tmp_path):
    # At the tiny size the starter sees nothing, so it confuses nothing.
    children = [tiny_retrain(dataset, imgsz=256, separation=weight) for weight in (0, 1)]
    controls = [replace(child, retraining=Retraining()) for child in children]
    assert len({trained(job, tmp_path) for job in children + controls}) == 4


@pytest.mark.parametrize("architecture", ["yolov8n", "yolo26n"])
def test_other_architectures_are_retrained_on_a_dataset_with_new_classes(
    dataset, tmp_path, architecture
):
    fresh = replace(tiny_retrain(dataset, None, architecture=architecture), retraining=None)
    parent = tmp_path / "parent.pt"
    parent.write_bytes(trained(fresh, tmp_path))
    job = tiny_retrain(dataset, parent, separation=1)
    clips = replace(job.samples[0], truth=job.samples[0].truth * [1, 1, 1, 1, 0] + [0, 0, 0, 0, 9])
    job = replace(job, samples=[clips, *job.samples[1:]], names=dataset.names | {9: "clip"})
    assert trained(job, tmp_path) != parent.read_bytes()
    assert "clip" in find_model(tmp_path / "w.pt", ModelSettings()).open().names.values()


def test_controls_train_as_long_without_the_failures_and_are_audited(project):
    params = project / "params.yaml"
    params.write_text(
        params.read_text().replace(
            "parent: v1", "parent: v1\n    controls: [no_patches, random_patches]"
        )
    )
    child = (project / "models/v2/weights.pt").read_bytes()
    for stage in ("model", "audit"):
        said = run(*PROBE, "stage", stage, "v2", cwd=project).stdout
    weights = [file.read_bytes() for file in project.glob("models/v2/*.pt")]
    assert len(set(weights)) == 3 and child in weights
    assert "with no patches scores" in said and "with random patches scores" in said


def test_the_scenes_of_a_models_training_images_are_not_held_out():
    lineage = Lineage(
        pd.DataFrame({"sha256": ["a"], "source": ["photo"], "group": ["scene"]}), True
    )
    samples = [
        sample_of(name="a"),
        sample_of(name="b", source="photo"),
        sample_of(name="c", group="scene"),
        sample_of(name="d"),
    ]
    assert [sample.name for sample in lineage.unseen(samples)] == ["d"]
