"""Reports, in headless Chromium."""

import shlex

from playwright.sync_api import expect

from probe_assets import run_search
from tests.support import STARTER, run


def visit(page, path):
    """What goes wrong, and what is fetched, from now on."""
    troubles = []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog.message))
    page.on("request", lambda request: troubles.append(request.url))
    page.goto(path.as_uri())
    troubles.remove(path.as_uri())
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    return troubles


def gallery_under(page, title):
    heading = page.get_by_role("heading", name=title, exact=True)
    return page.locator("section").filter(has=heading).locator(".gallery")


def test_every_page_of_a_project_opens_offline_and_without_errors(finished, page):
    pages = sorted(finished.glob("screws/results/**/report.html"))
    assert len(pages) == 11
    for path in pages:
        assert visit(page.context.browser.new_page(), path) == [], path


def test_filters_work_by_keyboard_and_a_cards_command_runs(project, page, tmp_path):
    troubles = visit(page, project / "results/report/report.html")
    gallery = gallery_under(page, "v2's failures")
    cards = gallery.locator(".card:visible")
    total, by_type = cards.count(), gallery.get_by_label("type")
    by_type.focus()
    page.keyboard.press("ArrowDown")
    expect(cards).to_have_count(gallery.locator(f"[data-type={by_type.input_value()}]").count())
    assert 0 < cards.count() < total
    assert gallery.locator("output").inner_text() == str(cards.count())
    assert troubles == []
    page.screenshot(path=tmp_path / "report.png", full_page=True)
    said = run(*shlex.split(cards.first.locator("code").inner_text()), cwd=project).stdout
    assert f"weights.pt: {by_type.input_value()}" in said


def test_class_and_file_names_stay_text(own_scenes, page, tmp_path):
    hostile = '"><img src=x onerror=alert(1)>$x^$'
    own_scenes.write_text(own_scenes.read_text().replace(" screw", f" '{hostile}'"))
    for file in own_scenes.parent.glob("test/*/*"):
        file.rename(file.with_name(f"<b>{file.name}"))
    settings = {"search": {"evaluations": 40}, "model": {"classes": {"screw": hostile}}}
    run_search(STARTER, own_scenes, out=tmp_path / "it's", settings=settings)
    troubles = visit(page, tmp_path / "it's/report.html")
    gallery = gallery_under(page, "Failures")
    gallery.locator("select[name=class]").select_option(hostile)
    card = gallery.locator(".card:visible").first
    assert hostile in card.inner_text() and "<b>" in card.inner_text()
    assert shlex.split(card.locator("code").inner_text())[-1] == str(tmp_path / "it's")
    assert troubles == []
