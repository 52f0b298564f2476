"""A retrain must help, and by more than training for as long would."""

from probe_assets import run_retrain, run_search
from probe_assets.demo.scenes import render_dataset
from tests.support import STARTER

EFFORT = {
    "retrain": {
        "faults": "patch",
        "images": 2,
        "evaluations": 64,
        "epochs": 4,
        "batch": 2,
        "learning_rate": 0.001,
        "validation_images": 0,  # On so few images, chance would choose the checkpoint.
        "controls": "no_patches",
    },
    "search": {"faults": "patch", "images": 4, "evaluations": 96},
    "compute": {"workers": 1},
}


def test_a_child_withstands_a_fresh_search_better_than_its_parent_and_its_control(tmp_path):
    counts = {"train": 16, "val": 3, "test": 4}
    data, out = render_dataset(tmp_path / "d", counts, holders=True, seed=5), tmp_path / "child"
    run_retrain(STARTER, data, out=out, settings=EFFORT)
    parent, control, child = (
        run_search(model, data, out=tmp_path / "found", settings=EFFORT)
        for model in (STARTER, out / "control-no-patches.pt", out / "weights.pt")
    )
    assert child["robustness"] > max(parent["robustness"], control["robustness"]) + 0.05
