"""What makes two models the same, so that work done with one is reused for the other."""

import sys

import pytest

from probe_assets import ProbeError
from probe_assets.detectors.model import find_model
from probe_assets.settings.model import ModelSettings
from tests.support import STARTER

MODULE = """
from pathlib import Path

print("a chatty module")

def load():
    def detect(images):
        return [[[0, 0, 50, 50, 0.9, 0]] for _ in images]

    detect.names = ["screw"]
    return detect

load.digest = Path(__file__).with_name("weights").read_text
"""


@pytest.fixture
def find(tmp_path, monkeypatch):
    (tmp_path / "hashed.py").write_text(MODULE)
    (tmp_path / "weights").write_text("first")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda name="hashed:load": find_model(name, ModelSettings())
    sys.modules.pop("hashed", None)


def test_a_python_model_is_known_by_its_digest_and_its_code(find, tmp_path, capsys):
    first = find()
    assert first.sha256 and first.key == find().key
    assert not first.is_file and first.with_content().open().names == {0: "screw"}
    assert not capsys.readouterr().out

    (tmp_path / "weights").write_text("second")
    second = find()
    with pytest.raises(ProbeError, match="changed while in use"):
        first.open()
    (tmp_path / "hashed.py").write_text(MODULE.replace("0.9", "0.8"))
    assert len({first.key, second.key, find().key}) == 3

    (tmp_path / "weights").unlink()
    with pytest.raises(ProbeError, match="`digest` raised FileNotFoundError"):
        find()


def test_without_a_digest_nothing_is_reused(find):
    first, second = (find("tests.detectors.plugins:constant") for _ in range(2))
    assert first.sha256 is None and first.key != second.key


def test_every_setting_is_part_of_the_key():
    changes = {}, {"tile": 128}, {"nms_iou": 0.5}, {"agnostic_nms": True}
    assert len({find_model(STARTER, ModelSettings(**one)).key for one in changes}) == len(changes)
