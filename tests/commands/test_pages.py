"""Reports, in headless Chromium."""

import json
import re
import shlex
from pathlib import Path

import pytest

from probe_assets import load_failures, run_search
from probe_assets.core.paths import real_path
from tests.projects import settings_file
from tests.released.blocks import write_dataset
from tests.report.browsing import assert_fits_every_screen
from tests.support import STARTER, visit

BLOCKS = {
    "patch": {"radius": [4, 40]},
    "verdicts": {"borderline": 0.04},
    "search": {"faults": ["exposure", "sticker"], "draws": 1, "evaluations": 14},
    "gate": {"evaluations": 8, "levels": 1},
    "metamorphic": {"transformations": ["blur"], "levels": 2},
    "compute": {"workers": 1},
}


def first_screen(page):
    """Its commands, once the page is seen to fit every screen."""
    assert_fits_every_screen(page)
    assert page.locator(".steps li").first.bounding_box()["y"] < 500
    assert page.locator(".figures .value").count() in (4, 5)
    commands = page.locator(".steps code").all_text_contents()
    assert 2 <= len(set(commands)) == len(commands) <= 3
    return commands


def assert_runs(probe, line):
    for command in line.split(" && "):
        _, name, *arguments = shlex.split(command)
        status, _, error = probe(name, *arguments)
        has_verdict = name == "gate" and (status == 1 or "inconclusive" in error)
        assert status == 0 or has_verdict, (command, error)


def gallery_under(page, title):
    heading = page.get_by_role("heading", name=title, exact=True)
    return page.locator("section").filter(has=heading).locator(".gallery")


def test_every_page_of_a_project_opens_offline_and_without_errors(finished, browser):
    pages = sorted(finished.glob("screws/results/**/report.html"))
    assert len(pages) >= 13
    for path in pages:
        with browser.new_page() as page:
            assert visit(page, path) == [], path


def test_a_projects_page_opens_with_steps_that_run(project, page, probe, monkeypatch):
    troubles = visit(page, project / "results/report/report.html")
    commands = first_screen(page)
    assert "What breaks v1:" not in page.locator("body").inner_text()
    # The search's share and the gate's are of other images, so neither stands alone as "clean".
    versions = page.locator("table").first
    assert "right when clean" in versions.inner_text()
    assert re.fullmatch(r"\d+ of \d+", versions.locator("td").nth(3).inner_text())

    card = gallery_under(page, "v2's failures").locator(".card").first
    monkeypatch.chdir(project)
    said = probe(*shlex.split(card.locator("code").text_content())[1:])[1]
    assert f"weights.pt: {card.get_attribute('data-verdict')}" in said
    for command in commands:
        assert_runs(probe, command.removesuffix(" && dvc repro"))
    assert troubles == []


@pytest.mark.parametrize(
    ("arguments", "images", "verdict", "step"),
    [
        (["search", "without_the_widest"], 6, "Fails on clean images", "Review "),
        (["audit", "plain", "fragile"], 6, "Less robust", "Keep the old model"),
        (["metamorphic", "fragile"], 3, "Fails at the mildest level", "Guard against"),
        (["gate", "blind_to_blue", "plain"], 6, "Failed", "See what"),
        (["gate", "fragile", "plain"], 3, "Cannot tell", "Give it more images"),
    ],
)
def test_the_first_screen_fits_and_its_commands_run(arguments, images, verdict, step, page, probe):
    data = Path("it's a long name " * 9) / "data.yaml"
    write_dataset(data.parent, {"train": 2, "test": images})
    command, *models = arguments
    models = [f"tests.commands.block_models:{name}" for name in models]
    probe(command, *models, data, "--settings", settings_file(Path(), BLOCKS), "--out", "a result")
    troubles = visit(page, Path("a result/report.html").absolute())
    commands = first_screen(page)
    assert page.locator(".verdict strong").inner_text() == verdict
    assert page.locator(".steps h3").first.inner_text().startswith(step)
    assert page.locator(".worst img").count() == 2 * (
        verdict != "Cannot tell" or bool(load_failures("a result"))
    )
    for line in commands:
        assert_runs(probe, line)
    assert troubles == []
    for summary in Path().glob("probe-*/summary.json"):
        recorded = json.loads(summary.read_text())["settings"]
        assert not recorded or recorded["verdicts"]["borderline"] == 0.04


def test_class_and_file_names_stay_text(own_scenes, page, tmp_path):
    hostile = '"><img src=x onerror=alert(1)>$x^$'
    own_scenes.write_text(own_scenes.read_text().replace(" screw", f" '{hostile}'"))
    for file in own_scenes.parent.glob("test/*/*"):
        file.rename(file.with_name(f"<b>{file.name}"))
    settings = {
        "search": {"evaluations": 40, "faults": ["patch"]},
        "model": {"classes": {"screw": hostile}},
    }
    run_search(STARTER, own_scenes, out=tmp_path / "it's", settings=settings)
    troubles = visit(page, tmp_path / "it's/report.html")
    gallery = gallery_under(page, "Failures")
    gallery.locator("select[name=class]").select_option(hostile)
    card = gallery.locator(".card:visible").first
    assert hostile in card.inner_text() and "<b>" in card.inner_text()
    assert real_path(shlex.split(card.locator("code").text_content())[-1]) == str(tmp_path / "it's")
    assert troubles == []


def test_an_audits_cards_lead_with_what_became_of_each_failure(page, probe):
    write_dataset(Path("blocks"), {"test": 6})
    models = "tests.commands.block_models:plain", "tests.report.models:sturdier"
    settings = BLOCKS | {
        "search": {"faults": ["patch", "exposure", "haze"], "draws": 1, "evaluations": 24}
    }
    probe("audit", *models, "blocks", "--settings", settings_file(Path(), settings))
    troubles = visit(page, Path("probe-audit/report.html").absolute())
    assert "budget of" not in page.locator("body").inner_text()
    gallery = gallery_under(page, "Failures")
    card, heading = gallery.locator(".card").first, gallery.locator(".card .status").first
    gallery.locator("select[name=status]").select_option("fixed")
    assert re.fullmatch(r"was \w+, now correct", heading.inner_text())
    assert "good" in heading.get_attribute("class")
    gallery.locator("select[name=status]").select_option("reopened")
    assert heading.inner_text().startswith("reopened") and ", in place of " in card.inner_text()
    said = probe(*shlex.split(card.locator("code").text_content())[1:])[1]
    assert f"sturdier: {card.get_attribute('data-verdict')}" in said
    assert troubles == []


def test_a_search_counts_only_the_faults_that_broke_something(page, probe):
    write_dataset(Path("blocks"), {"test": 3})
    search = {
        "faults": ["sticker", "haze"],
        "fault_limits": {"haze": 0.001},
        "draws": 1,
        "evaluations": 10,
    }
    settings = settings_file(Path(), BLOCKS | {"search": search})
    probe("search", "tests.commands.block_models:fragile", "blocks", "--settings", settings)
    visit(page, Path("probe-search/report.html").absolute())
    assert "by 1 of the 2 faults tried" in page.locator(".figures").inner_text()
