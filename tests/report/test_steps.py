"""What a next step says, and the command that it gives."""

import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from probe_assets.advice.commands import SETTINGS, Commands, commands_after, faults_flag
from probe_assets.advice.steps import more_images
from probe_assets.cli.main import make_app
from probe_assets.datasets.dataset import Dataset
from probe_assets.faults.registry import GROUPS
from probe_assets.settings.files import load_settings
from probe_assets.storage.results import ResultWriter
from tests.support import sample_of


@pytest.mark.parametrize(
    ("images", "interval", "needed"),
    [(40, [0.5, 0.62], None), (10, [0.5, 0.69], 40), (3, None, 40)],
)
def test_more_images_are_asked_for_only_where_the_margin_is_wide(images, interval, needed):
    step = more_images(Commands(Path()), "search", images, interval, None, None)
    assert (step and int(step.command.split("--images ")[1].split()[0])) == needed


@pytest.mark.parametrize(
    ("at_hand", "advice"), [(40, "±0.05."), (25, "add about 15 from other scenes.")]
)
def test_images_must_be_added_only_where_the_dataset_has_too_few(at_hand, advice):
    samples = tuple(sample_of([[0, 0, 9, 9, 0]], str(n), "test") for n in range(at_hand))
    dataset = Dataset(Path(), "yolo", {0: "nut"}, samples)
    assert more_images(Commands(Path()), "search", 10, (0.5, 0.7), dataset, None).evidence.endswith(
        advice
    )


@pytest.mark.parametrize("changed", [{}, {"model.imgsz": 96, "search.fault_limits": {"haze": 0.2}}])
def test_a_retrain_keeps_the_settings_and_replaces_no_weights(changed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("probe-retrain").mkdir()
    settings = load_settings(None, changed | {"model.trust": True, "search.images": 3})
    result = ResultWriter(tmp_path, "search")
    recorded = settings.model_dump(mode="json", include={"seed", "model", "search"})
    line = commands_after(result, Path(), "my data", [], recorded).retrain(
        "probe-retrain/weights.pt", faults="haze"
    )
    given = (
        get_command(make_app()).commands["retrain"].make_context("", shlex.split(line)[2:]).params
    )
    assert (str(given["data"]), str(given["out"])) == ("my data", "probe-retrain-2")
    assert "--trust-model" in shlex.split(line)
    assert Path(SETTINGS).exists() == bool(changed) == bool(given["settings"])
    again = load_settings(Path(SETTINGS) if changed else None)
    assert (again.model.imgsz, again.model.trust) == (settings.model.imgsz, False)
    assert again.retrain.fault_limits == settings.search.fault_limits


def test_in_a_project_a_command_names_versions_and_a_child_that_is_free():
    commands = Commands(Path(), "data", versions={"v1": "models/v1/weights.pt", "V3": "b.pt"})
    assert commands.run("gate", "b.pt", "models/v1/weights.pt") == "probe gate V3 v1"
    assert commands.retrain("b.pt") == "probe add v4 --parent V3 && dvc repro"


def test_a_whole_group_of_faults_goes_by_its_name():
    assert faults_flag(["patch", *GROUPS["everyday"]]) == "patch,everyday"
    assert faults_flag([*GROUPS["surface"], "haze"]) == "haze,surface"
