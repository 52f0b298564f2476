import re
import shlex
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from probe_assets.core.validation import Section
from probe_assets.detectors.model import find_model
from probe_assets.settings.files import load_settings
from probe_assets.settings.model import ModelSettings
from probe_assets.settings.root import Settings
from probe_assets.settings.waivers import Waiver, read_waivers
from tests.field import field_photographs
from tests.projects import TINY, settings_file
from tests.support import REPOSITORY, STARTER, fenced_blocks, run

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))]
RUN_ELSEWHERE = ("make ", "probe init ", "dask scheduler", "dvc exp", "pip install")
"""CI runs make, `probe init`'s block makes the finished project, and the others have own tests."""
GETTING_STARTED = DOCS / "getting-started.md"
*FIRST_LOOP, FIRST_PROJECT = fenced_blocks(GETTING_STARTED, "sh")


def shell_blocks():
    """Those with a command that no earlier one has. The first search is not run again."""
    others = (page for page in PAGES if page != GETTING_STARTED)
    first = "".join(FIRST_LOOP).replace(" --images 12", "")
    yield first
    seen = set(first.splitlines())
    for block in (block for page in others for block in fenced_blocks(page, "sh")):
        block = re.sub(r"probe search best.pt \S+ (--images 12 )?--out found.*\n", "", block)
        if not block.startswith(RUN_ELSEWHERE) and not seen >= set(block.splitlines()):
            seen |= set(block.splitlines())
            yield block


def known_keys(section=Section):
    inner = (key for one in section.__subclasses__() for key in known_keys(one))
    return [*section.model_fields, *inner]


def test_every_setting_is_listed():
    quoted = re.findall(r"`([\w.]+)`", (DOCS / "settings.md").read_text())
    of_waivers = {"waivers", *Waiver.model_fields}
    assert set(known_keys()) - of_waivers <= {part for key in quoted for part in key.split(".")}


def test_the_manual_is_short():
    assert len(PAGES[1:]) <= 12
    words = re.findall(r"\S*\w\S*", " ".join(page.read_text() for page in PAGES[1:]))
    assert len(words) <= 16_000


def test_every_link_leads_somewhere():
    def leads_somewhere(page, file, anchor):
        target = page.parent / file if file else page
        if not (anchor and target.exists()):
            return target.exists()
        headings = re.findall("^#+ (.+)", target.read_text().lower(), flags=re.M)
        return anchor in {re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings}

    link = re.compile(r"]\((?!https:)([^)#]*)#?([^)]*)\)")
    links = [(page, *found) for page in PAGES for found in link.findall(page.read_text())]
    assert links and [one for one in links if not leads_somewhere(*one)] == []
    assert {*PAGES[1:]} <= {REPOSITORY / file for page, file, _ in links if page == PAGES[0]}


def test_the_yaml_examples_are_valid(tmp_path):
    examples = [block for page in PAGES for block in fenced_blocks(page, "yaml")]
    assert examples
    for example in set(examples) - set(fenced_blocks(GETTING_STARTED, "yaml")):
        (tmp_path / "s.yaml").write_text(example)
        assert load_settings(tmp_path / "s.yaml") != Settings()
    (tmp_path / "w.yaml").write_text(*fenced_blocks(DOCS / "gate.md", "yml"))
    assert len(read_waivers(tmp_path / "w.yaml")) == 2


def test_a_user_with_no_model_gets_a_version_to_train(own_scenes, probe):
    own_scenes.parent.rename("dataset")
    Path("first.yaml").write_text(*fenced_blocks(GETTING_STARTED, "yaml"))
    _, *init = shlex.split(FIRST_PROJECT.splitlines()[0])
    assert probe(*init)[0] == 0
    first = load_settings(Path("parts/params.yaml")).versions["v1"]
    assert (first.weights, first.training.epochs, first.training.imgsz) == (None, 100, 320)


@pytest.mark.parametrize(
    "block", [*shell_blocks()], ids=lambda block: re.search("(probe|dvc) \\w+", block)[0]
)
def test_the_commands_run_at_a_tiny_size(block, finished, probe, tmp_path, monkeypatch):
    folder = shutil.copytree(finished, tmp_path / "manual")
    shutil.copy(STARTER, folder / "last-week.pt")
    field_photographs(folder / "from-the-line")
    is_in_project = block.startswith("# in a project")
    monkeypatch.chdir(folder / "screws" if is_in_project else folder)
    tiny = [] if is_in_project else ["--settings", settings_file(tmp_path, TINY)]
    failure = pd.read_parquet(folder / "screws/results/search/v1/failures.parquet")["id"][0]
    for line in block.replace(" ID", f" {failure}").splitlines():
        match shlex.split(line, comments=True):
            case ["probe", *arguments]:
                takes_settings = arguments[0] not in ("check", "export")
                status, _, error = probe(*arguments, *tiny * takes_settings)
                has_verdict = status == 1 or "inconclusive" in error
                assert status == 0 or has_verdict, error
            case [_, *_] as command:
                run(*command)


def test_the_python_examples_search_and_then_replay(scenes, yolo, tmp_path):
    shutil.copytree(scenes.parent, tmp_path / "dataset")
    shutil.copy(STARTER, tmp_path / "best.pt")
    script = [fenced_blocks(DOCS / page, "python")[0] for page in ("python.md", "faults.md")]
    (tmp_path / "example.py").write_text("\n".join(script))
    assert "objects broke" in run(sys.executable, "example.py", cwd=tmp_path).stdout


def test_the_faster_rcnn_example_meets_the_contract(dataset, tmp_path, monkeypatch):
    torch.manual_seed(0)
    untrained = fasterrcnn_resnet50_fpn(weights_backbone=None, num_classes=4)
    torch.save(untrained.state_dict(), tmp_path / "faster_rcnn.pth")
    shutil.copy(DOCS / "examples/faster_rcnn.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    detector = find_model("faster_rcnn:load", ModelSettings()).open()
    found = detector.reference(dataset.samples[0].read_image())
    assert len(found) and set(found[:, 5]) <= {1, 2, 3}
