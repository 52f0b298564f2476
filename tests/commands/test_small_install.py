"""The gate in an environment that holds only what `requirements-gate.txt` installs."""

import json
import os
import shutil
import tomllib
import venv
from importlib import metadata

import onnx
import pandas as pd
import pytest
from packaging.requirements import Requirement

from probe_assets import run_gate, run_search
from probe_assets.core.libraries import LEFT_OUT
from probe_assets.pipeline.github import REQUIREMENTS, STAND_INS
from probe_assets.pipeline.scaffold import template
from tests.planting import forget_class
from tests.projects import settings_file
from tests.released.comparing import summary_of
from tests.support import REPOSITORY, STARTER, run

LINES = (line.partition("#")[0] for line in template(REQUIREMENTS).splitlines())
SMALL = [Requirement(line) for line in LINES if line]
EFFORT = {
    "search": {"faults": ["patch", "sticker"], "images": 1, "evaluations": 24, "draws": 1},
    "gate": {"images": 2, "evaluations": 4, "levels": 1, "fewest_groups": 2},
    "metamorphic": {"transformations": ["blur"]},
    "compute": {"workers": 1},
}


def with_dependencies(name):
    # The development install has the full OpenCV, and the two cannot be installed together.
    found = metadata.distribution(name.removesuffix("-headless"))
    yield found
    for one in map(Requirement, found.requires or ()):
        if not one.marker or one.marker.evaluate({"extra": ""}):
            yield from with_dependencies(one.name)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Of a real environment, into which just those packages are linked."""
    venv.create(folder := tmp_path_factory.mktemp("small"), symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "probe_assets").symlink_to(REPOSITORY / "probe_assets")
    ours = packages / "probe_assets.dist-info"
    ours.mkdir()
    (ours / "METADATA").write_text(f"Version: {metadata.version('probe-assets')}")
    for found in (each for one in SMALL for each in with_dependencies(one.name)):
        for top in {file.parts[0] for file in found.files} - {"..", *os.listdir(packages)}:
            (packages / top).symlink_to(found.locate_file(top))
    return folder / "bin/python"


@pytest.fixture
def small(python, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    return lambda *words, status=0: run(python, "-m", "probe_assets", *words, status=status)


@pytest.fixture(scope="module")
def exports(yolo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    shutil.copy(STARTER, folder / "baseline.pt")
    for checkpoint in (folder / "baseline.pt", forget_class(STARTER, folder / "worse.pt", 0)):
        yolo(checkpoint).export(format="onnx", simplify=False)
    twin = onnx.load(folder / "baseline.onnx")
    twin.doc_string = "Another hash, so that every check is run."
    onnx.save(twin, folder / "twin.onnx")
    return folder


def test_the_requirements_follow_the_packages_own():
    assert (REPOSITORY / REQUIREMENTS).read_text() == template(REQUIREMENTS)
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    full = {one.name: set(one.specifier) for one in map(Requirement, project["dependencies"])}
    for one in SMALL:
        bounds = full.pop(STAND_INS.get(one.name, one.name))
        assert one.name == "fastparquet" or bounds <= set(one.specifier), one.name
    assert {name.replace("-", "_") for name in full} == {*LEFT_OUT, "dagster_webserver"}


def test_it_has_none_of_the_large_libraries(python, small):
    names = [*LEFT_OUT, "pyarrow"]
    found = f"from importlib.util import find_spec; print(*filter(find_spec, {names}))"
    assert run(python, "-c", f"from probe_assets import run_gate; {found}").stdout.split() == []


@pytest.mark.parametrize(("candidate", "status"), [("twin.onnx", 0), ("worse.onnx", 1)])
def test_the_gate_gives_what_a_full_install_gives(
    small, exports, scenes, tmp_path, candidate, status
):
    models, effort = (
        (exports / candidate, exports / "baseline.onnx"),
        settings_file(tmp_path, EFFORT),
    )
    assert run_search(models[1], scenes, out="found", settings=effort)["broken"]
    run_gate(*models, scenes, out="gated", settings=effort, failures=["found"])
    full = (tmp_path / "gated").rename(tmp_path / "full")
    flags = "--out", "gated", "--settings", effort, "--failures", "found"
    small("gate", *models, scenes, *flags, status=status)
    summary = summary_of(tmp_path / "gated")
    assert summary == summary_of(full)
    for table in full.glob("*.parquet"):
        ours, theirs = (pd.read_parquet(path) for path in (f"gated/{table.name}", table))
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False)
    if status:
        first = summary["regressions"][0]
        replayed = small("replay", first["id"], "--failures", "gated", "--json").stdout
        assert (
            json.loads(replayed)["by_model"][summary["candidate"]["name"]]["verdict"]
            == first["verdict"]
        )
    else:
        assert summary["images_searched"]


def test_it_measures_accuracy_and_drift(small, exports, scenes):
    model, frames = exports / "baseline.onnx", scenes.parent / "train/images"
    accuracy = small("accuracy", model, scenes, "--workers", 1, "--json").stdout
    assert json.loads(accuracy)["map50"] > 0.8
    drift = small("drift", model, scenes, frames, "--label", 2, "--workers", 1, "--json").stdout
    assert json.loads(drift)["frames"] == 8


def test_what_needs_more_is_refused_with_the_remedy(small, exports, scenes, tmp_path):
    model = exports / "baseline.onnx"
    for words, library in (
        (("gate", STARTER, model, scenes, "--workers", 1), "Ultralytics"),
        (("init", "project", "--data", scenes), "DVC"),
        (("search", model, scenes, "--method", "nsga2", "--workers", 1), "pymoo"),
    ):
        said = small(*words, status=2).stderr.splitlines()[-1]
        assert f"needs {library}, which is not installed" in said and "--no-deps" in said
    assert not any(tmp_path.iterdir())
