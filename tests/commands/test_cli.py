import inspect
import json
import os
import runpy
import signal
import sys
import tempfile
from unittest import mock

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import probe_assets
from probe_assets.cli.main import make_app
from tests.support import PROBE, REPOSITORY, STARTER, run


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["search", "gone.pt", "DATA"], "gone.pt"),
        (["search", STARTER, "gone.yaml"], "gone.yaml"),
        (["search", STARTER], "DATA"),
        (["search", "../junk.pt", "DATA"], "junk.pt"),
        (["search", STARTER, "DATA", "--evaluations", "0"], "--evaluations"),
        (["search", STARTER, "DATA", "--images", "many"], "--images"),
        (["search", STARTER, "DATA", "--imgsz", "100"], "multiple of 32"),
        (["search", STARTER, "DATA", "--split", "dev"], "--split"),
        (["search", STARTER, "DATA", "--device", "cuda:99"], "--device"),
        (["search", STARTER, "DATA", "--settings", "../junk.pt"], "junk.pt"),
        (["search", STARTER, "DATA", "--out", "../junk.pt"], "is a file"),
        (["metamorphic", STARTER, "."], "holds no JPEG"),
        (["audit", STARTER, STARTER, "DATA", "--failures", "gone"], "gone"),
        (["init", "project", "--data", "DATA", "--weights", "gone.pt"], "gone.pt"),
        (["gate", STARTER, STARTER, "DATA", "--waivers", "../junk.pt"], "junk.pt"),
        (["replay", "0123", "--failures", ".."], "0123"),
        (["export", "gone", "DATA"], "gone"),
        (["add", "v2"], "params.yaml"),
        (["report"], "params.yaml"),
        (["check", "line\nbreak"], "line\\nbreak"),
    ],
)
def test_bad_input_gets_one_line_status_2_and_no_output(probe, scenes, tmp_path, arguments, named):
    (tmp_path / "junk.pt").write_text("junk")
    status, out, err = probe(*(scenes if one == "DATA" else one for one in arguments))
    assert (status, out, len(err.splitlines())) == (2, "", 1), err
    assert named in err
    assert os.listdir() == []


def test_a_broken_label_stops_a_search_and_is_listed_by_check(probe, own_scenes):
    label = min(own_scenes.parent.glob("test/labels/*"))
    label.write_text("0 0.5 0.5 0.1 0.1\n0 120 80 30 30\n")
    status, _, err = probe("search", STARTER, own_scenes)
    assert (status, os.listdir()) == (2, [])
    assert err.startswith(f"error: {label}:2: 120 looks like pixels")
    status, out, _ = probe("check", own_scenes, "--json")
    report = json.loads(out)
    assert (status, report["images"], [p["line"] for p in report["problems"]]) == (2, 14, [2])


def test_warnings_exit_0(probe, own_scenes):
    min(own_scenes.parent.glob("test/labels/*")).unlink()
    status, out, _ = probe("check", own_scenes)
    assert status == 0
    assert "14 images" in out and "warning:" in out


def test_json_is_only_json_even_if_the_model_prints(scenes, tmp_path):
    model = "tests.detectors.plugins:constant"
    done = run(
        *PROBE,
        "search",
        model,
        scenes,
        "--out",
        tmp_path,
        "--split",
        "valid",
        "--evaluations",
        "3",
        "--json",
        cwd=REPOSITORY,
    )
    assert json.loads(done.stdout)["evaluations"] == 2 * 3
    assert "chatty" in done.stderr


@pytest.mark.parametrize("ending", [SystemExit(0), SystemExit(1), GeneratorExit()])
def test_only_a_command_that_ends_gives_0_or_1(probe, scenes, monkeypatch, ending):
    monkeypatch.setattr("probe_assets.cli.declared.prepare", mock.Mock(side_effect=ending))
    assert probe("gate", STARTER, STARTER, scenes)[0] == 2


def test_sigterm_unwinds_as_ctrl_c_does(probe, scenes, monkeypatch):
    def work(*_):
        with tempfile.TemporaryDirectory(dir="."):
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("probe_assets.cli.declared.prepare", work)
    assert (probe("search", STARTER, scenes)[0], os.listdir()) == (130, [])


def test_every_help_has_an_example():
    app = make_app()
    for command in get_command(app).commands:
        assert f"Example: probe {command}" in CliRunner().invoke(app, [command, "--help"]).output


def test_the_functions_static_types_have_their_parameters_and_defaults():
    def shape(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    stubs = runpy.run_path(REPOSITORY / "probe_assets/signatures.pyi")
    typed = {name: shape(stub) for name, stub in stubs.items() if name.startswith("run_")}
    assert len(typed) >= 10
    assert typed == {name: shape(getattr(probe_assets, name)) for name in typed}


def test_help_loads_no_heavy_library_and_every_public_name_exists():
    loaded = run(sys.executable, "-c", "import sys, probe_assets.cli.main; print(*sys.modules)")
    assert not {"numpy", "torch", "pandas", "pydantic", "cv2"} & set(loaded.stdout.split())
    assert all(callable(getattr(probe_assets, name)) for name in probe_assets.__all__)
