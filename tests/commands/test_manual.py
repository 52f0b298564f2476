import re
import shutil
import sys

import torch
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from probe_assets.core import settings
from probe_assets.core.settings_file import load_settings
from probe_assets.detectors.model import find_model
from tests.support import REPOSITORY, STARTER, run

DOCS = REPOSITORY / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), flags=re.S)


def test_every_setting_is_listed():
    listed = {
        key.split(".")[-1] for key in re.findall(r"`([\w.]+)`", (DOCS / "settings.md").read_text())
    }
    sections = {
        "model",
        "patch",
        "verdicts",
        "search",
        "stability",
        "study",
        "metamorphic",
        "compute",
        "render",
    }
    keys = {key for section in settings.Section.__subclasses__() for key in section.model_fields}
    assert keys - listed <= sections | {"datasets", "versions", "perturbations"}


def test_the_yaml_examples_are_valid_settings(tmp_path):
    examples = [block for page in DOCS.glob("*.md") for block in blocks(page, "yaml")]
    assert examples
    for example in examples:
        (tmp_path / "s.yaml").write_text(example)
        assert load_settings(tmp_path / "s.yaml") != settings.Settings()


def test_the_python_examples_search_and_then_replay(scenes, yolo, tmp_path):
    shutil.copytree(scenes.parent, tmp_path / "dataset")
    shutil.copy(STARTER, tmp_path / "best.pt")
    script = blocks(DOCS / "architecture.md", "python") + blocks(DOCS / "method.md", "python")
    (tmp_path / "example.py").write_text("\n".join(script))
    assert "objects broke" in run(sys.executable, "example.py", cwd=tmp_path).stdout


def test_the_faster_rcnn_example_meets_the_contract(dataset, tmp_path, monkeypatch):
    torch.manual_seed(0)
    untrained = fasterrcnn_resnet50_fpn(weights_backbone=None, num_classes=4)
    torch.save(untrained.state_dict(), tmp_path / "faster_rcnn.pth")
    shutil.copy(DOCS / "examples/faster_rcnn.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    detector = find_model("faster_rcnn:load", settings.ModelSettings()).open()
    found = detector.reference(dataset.samples[0].read_image())
    assert len(found) and set(found[:, 5]) <= {1, 2, 3}
