"""Results are sent on, so none says where its files lie or whose they are."""

import shlex
import shutil

import pandas as pd
import pytest

from probe_assets import load_failures
from tests.projects import settings_file
from tests.support import STARTER

FEW = {
    "search": {"faults": ["sticker", "defocus"], "images": 2, "draws": 1, "evaluations": 8},
    "metamorphic": {"transformations": ["blur"], "levels": 2, "images": 2},
    "gate": {"evaluations": 2, "levels": 1, "images": 1},
    "study": {"images": 1, "transfer_images": 1, "runs": 1, "generations": 1, "population": 4},
    "compute": {"workers": 1},
}


def leaks(folder, *secrets):
    def text(file):
        if file.suffix == ".parquet":
            return pd.read_parquet(file).to_csv()
        return file.read_bytes().decode(errors="replace")

    files = (file for file in folder.rglob("*") if file.is_file())
    return [(file, secret) for file in files for secret in secrets if secret in text(file)]


@pytest.fixture
def private(scenes, tmp_path):
    folder = tmp_path / "alice-liddell"
    shutil.copytree(scenes.parent, folder / "scenes")
    shutil.copytree(scenes.parent / "val", folder / "cases")
    (folder / "cases/classes.txt").write_text("screw\nnoscrew\nholder\n")
    shutil.copy(STARTER, folder / "best.pt")
    return folder


def test_no_kind_of_result_holds_a_path_and_each_still_finds_its_data(private, probe, tmp_path):
    model, data, outs = private / "best.pt", private / "scenes", private / "results"
    settings = ["--settings", settings_file(private, FEW)]
    others = ["--cases", private / "cases", "--test-set", f"again={data}"]
    commands = {
        "search": [model, data, *settings],
        "metamorphic": [model, data, *settings],
        "study": [model, data, *settings],
        "accuracy": [model, data, "--against", model, *others[2:]],
        "drift": [model, data, private / "cases/images"],
        "audit": [model, model, data, "--failures", outs / "search", *others, *settings],
        "gate": [model, model, data, "--failures", outs / "search", *others, *settings],
        "export": [outs / "search", "--format", "cvat"],
    }
    for name, arguments in commands.items():
        status, _, error = probe(name, *arguments, "--out", outs / name)
        assert status == 0, error

    failure = load_failures(outs / "search")[0]
    assert failure.image().any()
    page = (outs / "search/report.html").read_text()
    line = page[page.index(f"probe replay {failure.id}") :].partition('"')[0]
    status, said, _ = probe(*shlex.split(line)[1:], "--out", outs / "replay")
    assert status == 0 and f"best.pt: {failure.verdict}" in said
    assert leaks(outs, private.name, tmp_path.name, str(tmp_path.parent)) == []


def test_no_result_of_a_project_holds_a_path(finished):
    for folder in ("results", "models", "data"):
        assert leaks(finished / "screws" / folder, str(finished.parent)) == []
