import shutil

import dagster as dg
import pytest

from probe_assets import ProbeError, add_version, init_project
from probe_assets.pipeline.assets import build_definitions
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.scaffold import OWN_FILES, SHARED_FILES, template
from tests.support import REPOSITORY, STARTER, fingerprint, run


def test_the_checkout_is_a_project_made_from_the_templates():
    for name, source in OWN_FILES.items():
        assert (REPOSITORY / name).read_text() == template(source)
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
