from dataclasses import replace

import numpy as np
import pandas as pd

from probe_assets import Patch, judge
from probe_assets.core.patch import candidate_to_json
from probe_assets.core.progress import Progress
from probe_assets.core.settings import ModelSettings, PatchBounds, TrainingSettings
from probe_assets.detectors.model import find_model
from probe_assets.training.painter import FailurePainter
from probe_assets.training.trainer import TrainingJob, train
from probe_assets.workflows.lineage import Lineage
from tests.support import PROBE, STARTER, run, sample_of


def test_the_starter_really_works(dataset):
    detector = find_model(STARTER, ModelSettings()).open()
    verdicts = [
        v for s in dataset.samples for v in judge(s.truth, detector.reference(s.read_image()))
    ]
    assert verdicts.count("correct") >= 0.85 * len(verdicts)
    assert STARTER.stat().st_size <= 6_000_000


def test_training_is_repeatable_and_learns_from_what_is_painted(dataset, tmp_path):
    painted = []

    def painter(sample, image):
        painted.append(sample.name)
        return 255 - image

    samples = dataset.in_split("train")[:4]
    job = TrainingJob(
        samples, dataset.names, TrainingSettings(epochs=2, imgsz=64, batch=4), STARTER
    )
    weights = []
    for one in (job, job, replace(job, painter=painter)):
        train(one, tmp_path / "w.pt", Progress())
        weights.append((tmp_path / "w.pt").read_bytes())
    assert weights[0] == weights[1] != weights[2]
    assert set(painted) == {sample.name for sample in samples}


def test_failures_are_moved_onto_other_objects_afresh_each_time():
    patch = Patch(cx=20, cy=20, radius=4, spread=0.5, delta_b=0, delta_g=0, delta_r=40)
    failure = {
        "kind": "patch",
        "perturbation": candidate_to_json((patch,)),
        "image_sha256": "other",
        "object": 0,
    }
    failures = pd.DataFrame([failure | {"x1": 10, "y1": 10, "x2": 30, "y2": 30}])
    painter = FailurePainter(failures, PatchBounds(), share=1, seed=0)
    half_size = np.zeros((100, 100, 3), np.uint8)
    images = [painter(sample_of([[140, 100, 160, 120, 0]]), half_size) for _ in range(30)]
    rows, columns, channels = np.sum(images, axis=0).nonzero()
    assert set(channels) == {2}
    assert abs(columns.mean() - 75) < 3
    assert abs(rows.mean() - 55) < 3
    assert len({image.tobytes() for image in images}) > 10
    assert not half_size.any()


def test_controls_train_as_long_without_the_failures_and_are_audited(project):
    params = project / "params.yaml"
    params.write_text(params.read_text().replace("parent: v1", "parent: v1\n    controls: true"))
    child = (project / "models/v2/weights.pt").read_bytes()
    for stage in ("model", "audit"):
        said = run(*PROBE, "stage", stage, "v2", cwd=project).stdout
    weights = [file.read_bytes() for file in project.glob("models/v2/*.pt")]
    assert len(set(weights)) == 3 and child in weights
    assert "with no patches scores" in said and "with random patches scores" in said


def test_kin_of_a_models_training_images_are_not_held_out():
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
