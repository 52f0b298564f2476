import json

import pandas as pd
import pytest

from probe_assets import ProbeError, run_audit, run_metamorphic, run_study
from tests.support import STARTER

FEW = {"metamorphic": {"images": 3, "levels": 2}}


def test_violations_enter_a_catalogue_that_an_audit_replays(scenes, tmp_path):
    summary = run_metamorphic(STARTER, scenes, out=tmp_path / "m", settings=FEW)
    assert len(summary["by_transformation"]) == 11
    assert 0 < summary["robustness"] < 1
    assert 0 < summary["mpc"] < summary["map50"]
    assert summary["failures"] > 0
    settings = {"search": {"images": 1, "evaluations": 4, "faults": ["patch"]}}
    audited = run_audit(
        STARTER, STARTER, scenes, out=tmp_path / "a", settings=settings, failures=[tmp_path / "m"]
    )
    assert audited["replay"]["given"]["still_failing"] == summary["failures"]
    rows = pd.read_parquet(tmp_path / "a/failures.parquet")
    assert rows["old_verdict"].equals(rows["new_verdict"])


def test_labels_change_nothing_but_the_precision(scenes, tmp_path):
    labelled = run_metamorphic(STARTER, scenes, out=tmp_path / "a", settings=FEW)
    plain = run_metamorphic(
        STARTER, scenes.parent / "test/images", out=tmp_path / "b", settings=FEW
    )
    assert plain["by_level"] == labelled["by_level"]
    assert plain["map50"] is None
    assert not pd.read_parquet(tmp_path / "b/failures.parquet")["labelled"].any()


def test_a_blind_model_gets_no_score(scenes, tmp_path):
    settings = {"metamorphic": {"images": 1, "levels": 1}, "verdicts": {"confidence": 1}}
    with pytest.raises(ProbeError, match="detects nothing"):
        run_metamorphic(STARTER, scenes, out=tmp_path / "m", settings=settings)
    assert not (tmp_path / "m").exists()


def test_class_names_stay_text_in_the_report(scenes, tmp_path):
    run_metamorphic(
        "tests.detectors.plugins:hostile_names",
        scenes.parent / "test/images",
        out=tmp_path,
        settings=FEW,
    )
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;$x^$" in page
    assert "<script>$" not in page


def test_the_study_compares_equal_efforts_and_models_with_different_classes(scenes, tmp_path):
    size = {"images": 2, "transfer_images": 1, "runs": 2, "generations": 3, "population": 6}
    other = "tests.detectors.plugins:constant"
    summary = run_study(STARTER, scenes, out=tmp_path, settings={"study": size}, also=[other])
    runs, candidates = (
        pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("runs", "candidates")
    )
    assert len(runs) == 2 * 2 * 2 * 2
    assert set(candidates.groupby(["model", "image", "method", "run"]).size()) == {6}
    assert candidates["image"].str.startswith("train/").all()
    assert len(summary["transfer"]) == 2 * 2 * 2
    assert summary["settings"]["model"]["nms_iou"] == 0.5
    # The constant model is wrong with or without a patch.
    wrong = summary["by_model"][other]
    assert (wrong["failure_rate"]["nsga2"], wrong["induced_rate"]["nsga2"]) == (1, 0)
    assert json.loads((tmp_path / "summary.json").read_text()) == summary
