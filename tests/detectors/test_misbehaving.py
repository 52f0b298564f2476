"""A model that raises, gives NaN, exits or hangs is named, with the image."""

import numpy as np
import pytest
import torch

from probe_assets import ProbeError, run_accuracy
from probe_assets.core.progress import Progress
from probe_assets.detectors.model import find_model
from probe_assets.execution import engine, running
from probe_assets.execution.unit import Job, Unit
from probe_assets.settings.model import ComputeSettings, ModelSettings
from tests.support import STARTER, wait_until


class CountDetections(Job):
    def run(self, tested):
        return {"counts": [{"count": len(tested.clean)}]}


@pytest.mark.parametrize(
    ("factory", "cause"),
    [("raising", "ZeroDivisionError"), ("not_a_number", "finite"), ("exiting", "SystemExit")],
)
def test_the_error_names_the_image(scenes, tmp_path, factory, cause):
    with pytest.raises(ProbeError, match=rf"{factory}: .*{cause}.*, on test/images/laptop"):
        run_accuracy(f"tests.detectors.plugins:{factory}", scenes, out=tmp_path / "out")


def test_a_checkpoint_that_gives_nan_does_not_pass_for_blind(yolo, tmp_path):
    checkpoint = torch.load(STARTER, weights_only=False)
    next((checkpoint.get("ema") or checkpoint["model"]).parameters()).data.fill_(np.nan)
    torch.save(checkpoint, tmp_path / "diverged.pt")
    with pytest.raises(ProbeError, match="gives NaN"):
        find_model(tmp_path / "diverged.pt", ModelSettings()).open()


def test_a_long_wait_names_the_model_and_the_image(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "_PATIENCE_SECONDS", 1)
    progress, said, sample = Progress(), [], dataset.samples[0]
    progress.announce = said.append
    with engine.Engine(ComputeSettings(workers=1), tmp_path, progress) as work:
        model = find_model("tests.detectors.plugins:slow", ModelSettings())
        work.run(work.load(model, {}), [Unit(sample, CountDetections())], "Counting")
    assert f"running tests.detectors.plugins:slow on {sample.name}" in said[-1]


class AdvanceThenWait(Job):
    """Ends only once its first steps have been shown."""

    def __init__(self, shown):
        self.shown = shown

    def cost(self):
        return 10

    def run(self, tested):
        tested.advance(4)
        wait_until(self.shown.exists, seconds=60)
        return {}


def test_progress_is_shown_within_an_image(dataset, tmp_path):
    progress, steps, job = Progress(), [], AdvanceThenWait(tmp_path / "shown")
    progress.advance = lambda count: (steps.append(count), job.shown.touch())
    with engine.Engine(ComputeSettings(workers=1), tmp_path, progress) as work:
        model = find_model("tests.detectors.plugins:constant", ModelSettings())
        work.run(work.load(model, {}), [Unit(dataset.samples[0], job)], "Searching")
    assert steps == [4, 6]


def test_a_misspelt_class_with_a_confidence_of_its_own_is_refused(scenes, tmp_path):
    settings = {"verdicts": {"confidence": {"screws": 0.5}}}
    with pytest.raises(ProbeError, match="Is it `screw`"):
        run_accuracy("tests.detectors.plugins:constant", scenes, out=tmp_path, settings=settings)
