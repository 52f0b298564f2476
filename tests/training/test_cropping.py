from dataclasses import replace

import numpy as np
import pytest

from probe_assets.core.progress import Progress
from probe_assets.detectors.checkpoint import load_network, trained_size
from probe_assets.settings.project import TrainingSettings
from probe_assets.training.cropping import centred_on_a_window, window_side
from probe_assets.training.recipe import Retraining
from probe_assets.training.trainer import TrainingJob
from probe_assets.training.with_ultralytics import train
from tests.support import STARTER, sample_of


def sample_with(length):
    return replace(sample_of([[0, 0, length, 5, 0]]), height=500, width=1000)


@pytest.mark.parametrize(
    ("length", "imgsz", "side"),
    [
        (20, 640, 320),
        (20, 320, 160),
        (20, 224, 160),
        (20, 64, 64),
        (340, 640, 448),
        (600, 640, 640),
    ],
)
def test_a_window_holds_the_objects_twice_over(length, imgsz, side):
    assert window_side([sample_with(length)], imgsz) == side


def test_most_windows_show_an_object_with_its_label_and_none_leaves_the_frame():
    image, rng, shown = np.zeros((200, 320, 3), np.uint8), np.random.default_rng(0), 0
    image[10:30, 290:310] = 255
    for _ in range(100):
        padded, truth = centred_on_a_window(image, np.array([[290.0, 10, 310, 30, 2]]), 160, rng)
        (x1, y1, x2, y2, class_id), (top, left) = (
            truth[0].astype(int),
            np.array(padded.shape[:2]) // 2 - 80,
        )
        assert class_id == 2 and (padded[y1:y2, x1:x2] == 255).all()
        window = padded[top + 1 : top + 159, left + 1 : left + 159]
        assert not (window == 114).any()
        shown += (window == 255).sum() == 20 * 20 * 3
    assert 75 <= shown < 100


def test_hardening_sees_windows_at_the_frames_scale_and_the_child_keeps_its_size(dataset, tmp_path):
    class Spy:
        needs_gradient, seen = False, set()

        def reseed(self, seed):
            pass

        def paint(self, image, view, gradient):
            self.seen.add((*image.shape[1:], view.zoom))
            return image

    small = [replace(s, truth=s.truth[s.truth[:, 4] != 2]) for s in dataset.in_split("train")[:2]]
    settings = TrainingSettings(epochs=1, batch=4, imgsz=320)
    job = TrainingJob(small, dataset.names, settings, STARTER, Retraining(Spy()))
    assert train(job, tmp_path / "w.pt", Progress()).steps == 2
    assert Spy.seen == {(160, 160, 320 / small[0].width)}
    assert trained_size(load_network(tmp_path / "w.pt", trust=False, origin="")) == 320
    assert replace(job, retraining=None).window == 320
    assert replace(job, settings=settings.model_copy(update={"mosaic": 0.5})).window == 320
