import json
import shutil

import dagster as dg
import pytest
import torch

from probe_assets.pipeline.orchestration import build_definitions
from probe_assets.pipeline.project import Project
from tests.planting import forget_class
from tests.support import STARTER

NOTHING = "Nothing new is in inbox/."


@pytest.fixture
def inbox(project):
    (project / "inbox").mkdir()
    return project / "inbox"


def admit(project, file, instance=None):
    job = build_definitions(project).resolve_job_def("admit_checkpoint")
    config = {"ops": {"admit": {"config": {"file": file}}}}
    return job.execute_in_process(config, instance, raise_on_error=False)


@pytest.fixture
def tick(project):
    definitions, cursor = build_definitions(project), None

    def run():
        """The job and the file of each run that it asks for, or else why it asks for none."""
        nonlocal cursor
        context = dg.build_sensor_context(cursor=cursor, definitions=definitions)
        result = definitions.resolve_sensor_def("inbox").evaluate_tick(context)
        cursor = result.cursor
        asked = [(one.job_name, *one.run_config["ops"].values()) for one in result.run_requests]
        return {op["config"]["file"]: job for job, op in asked} or result.skip_message

    return run


def test_a_checkpoint_is_taken_once_it_is_whole_and_only_once(project, inbox, tick):
    (inbox / "best.pt").write_bytes(STARTER.read_bytes()[:100_000])
    assert tick() == NOTHING
    assert tick() == {"best.pt": "admit_checkpoint"}
    failure = admit(project, "best.pt").failure_data_for_node("admit").user_failure_data
    assert (
        tick() == failure.description == "best.pt: is cut off, or is no checkpoint. Copy it again."
    )
    (inbox / "best.pt").write_bytes(STARTER.read_bytes())
    assert [tick(), tick(), tick()] == [NOTHING, {"best.pt": "admit_checkpoint"}, NOTHING]


def test_frames_are_taken_once_no_more_arrive_and_other_files_are_named(inbox, tick, scenes):
    first, second, *_ = sorted(scenes.parent.glob("test/images/*"))
    (inbox / "line 2").mkdir()
    shutil.copy(first, inbox / "line 2")
    shutil.copy(first, inbox)
    (inbox / "notes.txt").write_text("From the night shift.")
    assert tick() == NOTHING
    shutil.copy(second, inbox / "line 2")
    assert [tick(), tick()] == [
        dict.fromkeys([".", "notes.txt"], "admit_frames"),
        {"line 2": "admit_frames"},
    ]
    assert tick().startswith("notes.txt: is neither")


def test_a_worse_checkpoint_is_added_probed_and_fails_its_gate_check(project, inbox, in_process):
    params = project / "params.yaml"  # Two images can tell only a large loss, and only loosely.
    params.write_text(params.read_text().replace("gate:\n", "gate:\n  false_alarms: 0.5\n"))
    forget_class(STARTER, inbox / "week 12 (final).pt", slice(None))
    with dg.DagsterInstance.ephemeral() as instance:
        assert not admit(project, "week 12 (final).pt", instance).success
        *_, name = Project.open(project).settings.versions
        key = dg.AssetCheckKey(dg.AssetKey([name, "gate"]), "no_regression")
        assert not instance.get_latest_asset_check_evaluation_record(key).evaluation.passed
    assert name.startswith("week-12-final-")
    assert (project / "results/search" / name / "failures.parquet").exists()
    gate = json.loads((project / "results/gate" / name / "summary.json").read_text())
    assert gate["verdict"] == "failed"


def test_a_file_that_is_no_checkpoint_leaves_the_project_as_it_was(project, inbox):
    torch.save({"weights": torch.zeros(1)}, inbox / "bare.pt")
    before = (project / "params.yaml").read_text()
    assert not admit(project, "bare.pt").success
    assert (project / "params.yaml").read_text() == before
