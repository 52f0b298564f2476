"""A project's page, built from results on the detector of blocks, in headless Chromium."""

from pathlib import Path

import pytest

from probe_assets import run_audit, run_gate, run_metamorphic, run_search
from probe_assets.core.progress import Progress
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.snapshot import write_snapshot
from probe_assets.overview.result import ProjectResult, Results
from probe_assets.storage.results import read_result, writing
from probe_assets.workflows.overview import overview
from tests.released.blocks import write_dataset
from tests.report.browsing import assert_fits_every_screen
from tests.support import visit

DATA, PLAIN = Path("data/blocks"), "tests.commands.block_models:plain"
SETTINGS = {
    "search": {"faults": ["exposure", "sticker"], "draws": 1, "evaluations": 10, "images": 6},
    "gate": {"evaluations": 8, "levels": 1, "images": 6},
    "metamorphic": {"transformations": ["blur", "flip_vertical"], "levels": 1, "images": 6},
    "compute": {"workers": 1},
}


def project_of(child, images):
    """The results of v2, a child of the plain detector, where a project would keep them."""
    write_dataset(Path("blocks"), {"test": images})
    with writing(DATA, "snapshot") as writer:
        writer.record(write_snapshot(read_dataset(Path("blocks"), Progress()), writer))
    stages = {
        "search": (run_search, child),
        "metamorphic": (run_metamorphic, child),
        "audit": (run_audit, PLAIN, child),
        "gate": (run_gate, child, PLAIN),
    }
    for stage, (run, *models) in stages.items():
        run(*models, DATA, out=f"results/{stage}/v2", settings=SETTINGS)
    run_search(PLAIN, DATA, out="results/search/v1", settings=SETTINGS)
    place = {"dataset": DATA.name, "archived": False, "baseline": False}
    versions = {
        "v1": place | {"parent": "none", "search": read_result(Path("results/search/v1"))},
        "v2": place | {"parent": "v1"} | {s: read_result(Path("results", s, "v2")) for s in stages},
    }
    return Results(versions, Path("results"), DATA.parent, Path("models"))


@pytest.mark.parametrize(
    ("child", "images", "label", "first_step"),
    [
        ("commands.block_models:blind_to_blue", 6, "v2 failed the gate", "See what was lost"),
        ("commands.block_models:fragile", 3, "v2 is undecided", "Give it more images"),
    ],
)
def test_a_version_that_did_not_pass_leads_the_page_and_is_not_promoted(
    child, images, label, first_step, page, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    result = overview(project_of(f"tests.{child}", images), Path("results/report"))
    assert visit(page, tmp_path / "results/report/report.html") == []
    assert page.locator(".verdict strong").inner_text() == result.finding.label == label
    assert page.locator(".steps h3 span").first.inner_text() == first_step
    assert page.locator(".verdict p").inner_text().count(". ") <= 2
    for stage, alarm in result.versions["v2"].alarms.items():
        assert stage == "gate" or f"{stage} ({alarm.label})" in result.finding.sentence
    assert "promote" not in page.locator("header").inner_text().lower()
    assert_fits_every_screen(page)


def test_a_pass_shows_what_was_lost_and_links_to_each_result(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = project_of("tests.report.models:sturdier_but_for_one", 60)
    result = overview(results, Path("results/report"))
    assert (result.finding.tone, result.versions["v2"].gate.verdict) == ("warning", "passed")
    assert "loses 1 object" in result.finding.sentence
    assert visit(page, tmp_path / "results/report/report.html") == []
    assert page.locator(".worst h2").text_content() == "What was lost"
    assert page.locator(".steps h3 span").first.inner_text() == "See what was lost"
    assert_fits_every_screen(page)
    links = page.locator("header .links a")
    assert links.count() == 4
    links.filter(has_text="metamorphic").click()
    assert page.title().endswith("under transformations")

    assert result.unlike_searches() == []
    assert [*result.comparable] == ["v1", "v2"]
    recorded = results.versions["v1"]["search"]["settings"]
    recorded["model"]["nms_iou"], recorded["verdicts"]["confidence"] = 0.5, 0.6
    unlike = ProjectResult(versions=results.versions)
    assert [*unlike.comparable] == ["v2"]
    assert "another model.nms_iou and verdicts.confidence" in unlike.unlike_searches()[0]
