import json
import shutil
import sys

import dagster as dg
import pytest

from probe_assets import (
    ProbeError,
    add_version,
    archive_version,
    init_project,
    promote_version,
    remove_version,
)
from probe_assets.pipeline.checkpoints import checkpoint_of
from probe_assets.pipeline.dvc_file import new_dvc_file
from probe_assets.pipeline.orchestration import build_definitions
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.scaffold import OWN_FILES, SHARED_FILES, template
from probe_assets.pipeline.tools import DVC
from probe_assets.pipeline.yaml_edits import merged
from tests.in_process import run_dvc
from tests.projects import commit, settings_file
from tests.support import REPOSITORY, STARTER, fingerprint, run


def test_the_checkout_is_a_project_made_from_the_templates():
    for name, source in OWN_FILES.items():
        assert (REPOSITORY / name).read_text() == template(source)
    assert (REPOSITORY / "dvc.yaml").read_text() == new_dvc_file()
    for name, (source, _) in SHARED_FILES.items():
        assert set(template(source).splitlines()) <= set(
            (REPOSITORY / name).read_text().splitlines()
        )
    assert len(Project.open(REPOSITORY).settings.versions) == 3


def test_init_and_add_keep_what_is_there(scenes, tmp_path):
    run("git", "init", tmp_path)
    (tmp_path / ".gitignore").write_text("mine")
    init_project(tmp_path, data=scenes, weights=STARTER)
    assert (tmp_path / ".gitignore").read_text().startswith("mine\n")
    switches = run(*DVC, "config", "--list", "--project", cwd=tmp_path).stdout.split()
    assert switches == ["core.analytics=false", "core.check_update=false"]
    params = tmp_path / "params.yaml"
    params.write_text(params.read_text().replace("seed: 0", "seed: 0  # lucky"))
    add_version("v2", project=tmp_path, parent="v1", data=scenes)
    assert "seed: 0  # lucky" in params.read_text()
    child = Project.open(tmp_path).version("v2")
    assert (child.dataset, child.learns_from_failures) == ("d2", True)

    before = fingerprint(tmp_path)
    for name, parent, message in (
        ("V2", None, "taken"),
        ("v3", "v9", "no version `v9`"),
        ("$(x)", None, "a name is"),
    ):
        with pytest.raises(ProbeError, match=message):
            add_version(name, project=tmp_path, parent=parent)
    with pytest.raises(ProbeError, match="not overwritten"):
        init_project(tmp_path, data=scenes)
    assert fingerprint(tmp_path) == before


def test_a_retrain_is_given_the_faults_that_the_project_searches_for(scenes, tmp_path, probe):
    def added(name, **settings):
        file = settings_file(tmp_path, settings)
        status, _, said = probe("add", name, "--parent", "v1", "--settings", file)
        return said if status else Project.open().version(name).perturbations

    init_project(".", data=scenes, weights=STARTER)
    assert added("a").faults == ("patch", "everyday")
    assert added("b", versions={"b": {"perturbations": {"faults": "haze"}}}).faults == ("haze",)
    assert added("c", search={"fault_limits": {"haze": 0.25}}).fault_limits == {"haze": 0.25}
    assert added("d", search={"faults": "patch"}).faults == ("patch",)
    assert Project.open().version("a").perturbations.fault_limits == {}

    assert "Did you mean `haze`" in added("e", search={"faults": "hase"})
    assert "cannot be 99" in added("e", search={"fault_limits": {"haze": 99}})
    wrong = settings_file(tmp_path, {"search": {"faults": "hase"}})
    assert probe("init", tmp_path / "p", "--data", scenes, "--settings", wrong)[0] == 2
    assert "e" not in Project.open().settings.versions and not (tmp_path / "p").exists()


def test_every_key_that_is_given_to_add_is_used_or_named(scenes, tmp_path, probe):
    def added(name, *flags, **settings):
        status, _, said = probe(
            "add", name, *flags, "--settings", settings_file(tmp_path, settings)
        )
        return Project.open().settings.versions.get(name), status, said

    init_project(".", data=scenes, weights=STARTER)
    retrain = {"epochs": 3, "batch": 2, "images": 5}
    child, *_ = added("a", "--parent", "v1", "--epochs", 4, retrain=retrain)
    assert (child.training.epochs, child.training.batch, child.perturbations.images) == (4, 2, 5)
    child, *_ = added("b", "--parent", "v1", versions={"b": {"training": {"batch": 6}}})
    assert (child.training.epochs, child.training.batch) == (3, 6)
    assert "is no retrain" in added("c", "--weights", STARTER, retrain=retrain)[2]

    own = "--parent", "v1", "--command", "train {data} {out}/weights.pt"
    child, _, said = added("d", *own)
    assert child.training is None and "takes no `training`" in said
    assert added("e", *own, "--epochs", 2)[:2] == (None, 2)
    assert added("e", "--weights", STARTER, "--frames", scenes.parent)[:2] == (None, 2)
    assert probe("add", "--parent", "v1")[0] == 2


@pytest.mark.parametrize("name", ["Waivers.yaml", "waivers.yml", "params.yml", "waivers.yaml.txt"])
def test_a_file_with_nearly_the_right_name_is_not_ignored(tmp_path, name):
    shutil.copy(REPOSITORY / "params.yaml", tmp_path)
    (tmp_path / name).touch()
    with pytest.raises(ProbeError, match=f"{name}: is not read"):
        Project.open(tmp_path)


def test_edits_keep_every_comment_in_its_place_and_removing_undoes_adding(tmp_path):
    text = (REPOSITORY / "params.yaml").read_text().replace("archived:", "# Old ones\narchived:")
    (params := tmp_path / "params.yaml").write_text(text)
    add_version("v4", project=tmp_path, parent="v3")
    assert "parent: v3\n\ncases: []\n\n# Old ones\narchived:" in params.read_text()
    archive_version("v4", project=tmp_path)
    remove_version("v4", project=tmp_path)
    assert params.read_text() == text

    promote_version("v1", project=tmp_path)
    assert params.read_text() == text.replace("baseline: none", "baseline: v1")
    assert [*map(Project.open(tmp_path).baseline_for, ("v1", "v2", "v3"))] == [None, "v1", "v1"]
    add_version("v4", project=tmp_path, parent="v2")
    for name, message in (
        ("v2", "parent of v4"),
        ("x", "no version"),
    ):
        with pytest.raises(ProbeError, match=message):
            remove_version(name, project=tmp_path)
    params.write_text(text.replace("baseline: none", "baseline: v3"))
    with pytest.raises(ProbeError, match="the gate's baseline"):
        remove_version("v3", project=tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "a:\n  b: 2\n"),
        ("a: {}  # why\n# next\nc: 3", "a:  # why\n  b: 2\n# next\nc: 3\n"),
        ("a:\n    x:\n    - 1\n\n# next\nc: 3", "a:\n    x:\n    - 1\n    b: 2\n\n# next\nc: 3\n"),
        ("a: {x: 1}  # why\n", "a: {x: 1, b: 2} # why\n"),
    ],
)
def test_a_key_is_merged_into_any_style_of_yaml(text, expected):
    assert merged(text, {"a": {"b": 2}}) == expected


def test_a_version_stays_the_checkpoint_that_was_added(scenes, tmp_path):
    best = shutil.copy(STARTER, tmp_path / "best.pt")
    init_project(root := tmp_path / "p", data=scenes, weights=best)
    best.write_text("next week's")
    assert checkpoint_of(Project.open(root), "v1").read_bytes() == STARTER.read_bytes()
    shutil.rmtree(root / ".probe")
    with pytest.raises(ProbeError, match="not the file that `v1` was added with"):
        checkpoint_of(Project.open(root), "v1")

    add_version("v2", project=root, data=scenes)
    remove_version("v2", project=root)
    assert list(Project.open(root).settings.datasets) == ["d1"]


def test_inside_a_dvc_repository_it_shares_the_cache_and_leaves_other_stages_alone(
    scenes, in_process, tmp_path
):
    run("git", "init", tmp_path)
    run(*DVC, "init", cwd=tmp_path)
    (tmp_path / "dvc.yaml").write_text("stages: {mine: {cmd: exit 1}}")
    before = fingerprint(tmp_path / ".git")
    with pytest.raises(ProbeError, match="in a subfolder"):
        init_project(tmp_path, data=scenes)
    init_project(tmp_path / "testing", data=scenes, weights=STARTER)
    assert fingerprint(tmp_path / ".git") == before
    definitions = build_definitions(tmp_path / "testing")
    snapshot = definitions.resolve_assets_def(["d1", "snapshot"])
    assert len(definitions.resolve_all_asset_specs()) == 8
    assert dg.materialize([snapshot]).success
    assert (tmp_path / ".dvc/cache").exists() and not (tmp_path / "testing/.dvc").exists()


def test_a_wheel_and_a_git_url_install_the_whole_package(scenes, tmp_path, monkeypatch):
    source, ignored = tmp_path / "source", shutil.ignore_patterns("__pycache__")
    shutil.copytree(REPOSITORY / "probe_assets", source / "probe_assets", ignore=ignored)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, source)
    run("git", "init", source)
    commit(source)
    pip, alone = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index", "--no-build-isolation")
    run(*pip, "wheel", *alone, "--wheel-dir", tmp_path, source)
    for name, origin in (("git", f"git+{source.as_uri()}"), ("wheel", *tmp_path.glob("*.whl"))):
        run(*pip, "install", *alone, "--no-compile", "--target", tmp_path / name, origin)
        assert fingerprint(tmp_path / name / "probe_assets") == fingerprint(source / "probe_assets")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "wheel"))
    run(tmp_path / "wheel/bin/probe", "init", "p", "--data", scenes, cwd=tmp_path)
    assert list(Project.open(tmp_path / "p").settings.versions) == ["v1"]


def test_leaky_data_fails_both_the_stage_and_its_asset_check(own_scenes, tmp_path):
    shutil.copy(
        min(own_scenes.parent.glob("train/images/*")), own_scenes.parent / "test/images/x.jpg"
    )
    init_project(tmp_path / "p", data=own_scenes, weights=STARTER)
    job = build_definitions(tmp_path / "p").resolve_job_def("version_v1")
    result = job.execute_in_process(raise_on_error=False)
    (check,) = result.get_asset_check_evaluations()
    assert (result.success, check.passed, check.severity) == (
        False,
        False,
        dg.AssetCheckSeverity.ERROR,
    )
    assert result.get_asset_materialization_events() == []


def test_only_a_version_that_has_passed_is_promoted(project, probe, monkeypatch):
    def promote(verdict, tone="good"):
        stored = {"verdict": verdict, "finding": {"tone": tone, "label": "", "sentence": ""}}
        for folder in ("results/gate/v2", "models/v2"):
            file = project / folder / "summary.json"
            file.write_text(json.dumps(json.loads(file.read_text()) | stored))
        return probe("promote", "v2")[::2]

    monkeypatch.chdir(project)
    for outcome, reason in (
        (["failed"], "its gate against v1 is failed"),
        (["inconclusive"], "is inconclusive"),
        (["passed", "bad"], "lost clean accuracy"),
        (["passed"], "its gate is stale"),
    ):
        status, said = promote(*outcome)
        assert status == 2 and reason in said
    assert Project.open().settings.gate.baseline == "none"
    run_dvc("commit", "--force", cwd=project)
    assert promote("passed")[0] == 0
    assert Project.open().settings.gate.baseline == "v2"
