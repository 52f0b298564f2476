"""The audit's page."""

from pathlib import Path

import pandas as pd

from probe_assets.analysis.audit import RETIRED, SIDES, one_side
from probe_assets.analysis.robustness import hold_curve
from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.dataset import Dataset
from probe_assets.report.fault_sections import audited_faults_section
from probe_assets.report.gallery import Gallery, make_gallery
from probe_assets.report.numbers import Summary
from probe_assets.report.page import Section
from probe_assets.report.sections import frame_table, gallery_section, hold_section


def audit_gallery(summary: Summary, failures: pd.DataFrame, dataset: Dataset, out: Path) -> Gallery:
    shown = failures[(failures["origin"] != "trained_on") & (failures["status"] != RETIRED)]
    return make_gallery(shown, dataset, summary["settings"]["verdicts"]["confidence"], out)


def audit_gallery_section(title: str, gallery: Gallery) -> list[Section]:
    what = (
        "Reopened means that the old perturbation no longer works, but the fresh search found one "
        "at most twice its budget or severity; new, that only the new model fails."
    )
    return gallery_section(title, what, gallery)


def audit_sections(summary: Summary, paired: pd.DataFrame, gallery: Gallery) -> list[Section]:
    curves = {side: hold_curve(one_side(paired, side)) for side in SIDES}
    scores = {side: summary["fresh_search"][side] for side in SIDES} | {
        f"control: {name.replace('_', ' ')}": found["old"]
        for name, found in summary["controls"].items()
    }
    return [
        *audited_faults_section("Faults", summary),
        hold_section(curves, scores),
        *_lost_objects(paired),
        *audit_gallery_section("Failures", gallery),
    ]


def _lost_objects(paired: pd.DataFrame) -> list[Section]:
    was, now = (paired[f"clean_verdict_{side}"] == Verdict.CORRECT for side in SIDES)
    lost = paired[was & ~now][[*OBJECT_KEY, "true_class", "clean_verdict_new"]]
    how = "Objects that the old model gets right with no fault at all, and the new one does not."
    return [Section("Lost on clean images", how, tables=[frame_table(lost)])] if len(lost) else []
