"""The order of a gallery's cards, their pictures, and the gallery in headless Chromium."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from probe_assets.advice.commands import Commands
from probe_assets.analysis.ranking import near_copies, worst_first
from probe_assets.core.verdicts import Thresholds
from probe_assets.report import gallery as galleries
from probe_assets.report.cards import boxed_picture
from probe_assets.report.gallery import make_gallery
from probe_assets.report.page import PictureRow, Section, write_page
from probe_assets.report.picture import picture_of
from probe_assets.report.sections import gallery_section
from probe_assets.storage.records import Result
from probe_assets.storage.results import ResultWriter
from tests.report.browsing import assert_fits_every_screen
from tests.report.failures import failures_on, found, white_dataset
from tests.support import visit


@pytest.fixture
def white(tmp_path):
    return white_dataset(tmp_path)


@pytest.fixture
def show(white, page, tmp_path):
    def call(failures):
        gallery = make_gallery(failures, white, Thresholds(), Commands(Path("found")).replay)
        sections = gallery_section("Failures", "", gallery)
        write_page(ResultWriter(tmp_path, "search"), Result(kind="search"), "Failures", sections)
        return visit(page, tmp_path / "report.html")

    return call


def shown(page, tag="id"):
    return page.locator(".card").evaluate_all(f"cards => cards.map(card => card.dataset.{tag})")


def test_consequence_ranks_before_mildness_and_a_borderline_object_comes_later(white):
    failures = failures_on(
        white,
        {"verdict": "mislocalized", "severity": 0.01},
        {"verdict": "ambiguous", "severity": 0.02},
        {"verdict": "misclassified", "severity": 0.1},
        {"severity": 0.01, "borderline": True},
        {"severity": 0.9},
        {"severity": 0.4},
    )
    assert "".join(worst_first(failures)["id"]) == "543210"


def test_one_frame_under_one_fault_does_not_crowd_out_the_others(white):
    haze = {"kind": "haze", "severity": 0.1}
    failures = failures_on(white, haze, haze, {"severity": 0.9}, {"verdict": "misclassified"})
    assert "".join(worst_first(failures)["id"]) == "0213"


def test_a_whole_object_leads_a_sliver_that_is_as_wrong(white):
    failures = failures_on(white, {"x1": 0, "x2": 3}, {}, {"x1": 0, "x2": 9})
    assert "".join(worst_first(failures)["id"]) == "120"


def test_of_two_models_what_is_still_wrong_ranks_first(white):
    failures = failures_on(
        white,
        {"new_verdict": "correct", "status": "fixed"},
        {"new_verdict": "correct", "status": "reopened", "verdict": "mislocalized"},
        {"new_verdict": "mislocalized", "status": "still_failing"},
        {"new_verdict": "missed", "status": "still_failing", "verdict": "ambiguous"},
    )
    assert "".join(worst_first(failures)["id"]) == "3210"


def test_near_copies_share_a_class_a_place_and_a_group(white):
    others = {"x1": 10}, {"true_class": "bolt"}, {"group": "another"}
    failures = failures_on(white, {}, {"kind": "glare"}, {"x1": 84, "image": "next.png"}, *others)
    assert pd.factorize(near_copies(failures))[0].tolist() == [0, 0, 0, 1, 2, 3]


def darkest_at_the_label(picture):
    """The label's left edge lies at a fifth of the panel, which is otherwise white there."""
    grey = np.asarray(Image.open(io.BytesIO(picture)).convert("L"))
    side = len(grey)
    return grey[int(0.4 * side) : int(0.6 * side), int(0.1 * side) : int(0.3 * side)].min()


def test_a_label_shows_on_white_in_a_picture_and_on_a_page(white, show, page):
    failures = failures_on(white, {"kind": "glare"})
    card = make_gallery(failures, white, Thresholds(), str).cards[0]
    assert darkest_at_the_label(card.panels[1].jpeg) > 240
    sheet = Image.open(io.BytesIO(picture_of([card]))).convert("L")
    assert np.asarray(sheet)[100:130, 25:60].min() < 80
    show(failures)
    assert darkest_at_the_label(page.locator(".frame").nth(1).screenshot()) < 80


def test_a_box_lies_at_its_place_in_a_picture_of_a_wide_frame(page, tmp_path):
    frame, box = np.full((200, 800, 3), 255, np.uint8), np.array([[200.0, 50, 600, 100]])
    row = PictureRow("Missed", [boxed_picture(frame, "<b>frame</b>", found=box)])
    sections = [Section("Errors", "", rows=[row])]
    write_page(ResultWriter(tmp_path, "search"), Result(kind="search"), "Errors", sections)
    assert visit(page, tmp_path / "report.html") == []
    picture, drawn = (page.locator(name).bounding_box() for name in (".row img", "rect.found"))
    assert picture["width"] == pytest.approx(4 * picture["height"], rel=0.02)
    assert drawn["x"] - picture["x"] == pytest.approx(picture["width"] / 4, abs=5)
    assert drawn["y"] - picture["y"] == pytest.approx(picture["height"] / 4, abs=5)
    assert page.locator("figcaption").inner_text() == "<b>frame</b>"


def test_the_keyboard_alone_filters_sorts_flips_and_opens_near_copies(white, show, page):
    both = {"old_detections": found([80, 80, 120, 120], 0.77), "new_detections": "[]"}
    rows = [
        {"severity": 0.9, "status": "new"},
        {"severity": 0.1, "status": "new", "kind": "glare", "verdict": "mislocalized"},
        {"severity": 0.5, "status": "reopened", "x1": 10, "true_class": "bolt"},
        {"severity": 0.3, "status": "new", "x1": 150, "verdict": "ambiguous"},
        {"severity": 0.7, "status": "new", "x1": 150, "verdict": "ambiguous", "kind": "dirt"},
    ]
    troubles = show(failures_on(white, *(row | both for row in rows)))
    caption = page.locator(".card figcaption").first

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return "".join(shown(page))

    assert press() == "203" and page.locator("output").inner_text() == "5 failures, on 3 objects"
    for down in ("2", "3", "4", "03"):  # By class, verdict, fault and status, in turn.
        assert press("Tab", "ArrowDown") == down
        assert press("ArrowUp") == "203"
    assert press("Tab", "ArrowDown") == "132"
    assert press("Tab", "Space") == "13240"
    assert press("Space", "Shift+Tab", "ArrowUp", "Tab") == "203"

    assert caption.inner_text() == "new model: nothing"
    press("Tab", "ArrowLeft")
    assert caption.inner_text() == "clean, old model: nut 0.90 (IoU 1.00)"
    press("ArrowRight", "Tab", "ArrowLeft")
    assert caption.inner_text() == "old model: nut 0.77 (IoU 0.00)"
    picture = page.locator(".card img").first
    perturbed = picture.get_attribute("src")
    press("Tab", "Enter")
    assert caption.inner_text().startswith("clean") and picture.get_attribute("src") != perturbed

    assert press("Tab", "Tab", "Tab", "Tab", "Enter") == "01"
    assert press("Enter") == "203"
    assert page.evaluate("document.activeElement.closest('.card').dataset.id") == "0"
    assert troubles == []


def test_a_filter_leaves_an_opened_object_and_survives_a_reload(white, show, page):
    show(failures_on(white, {}, {"kind": "glare"}, {"kind": "dirt", "x1": 10}))
    page.get_by_text("1 more on this object").click()
    assert shown(page) == ["0", "1"]
    page.locator("select[name=fault]").select_option("dirt")
    assert shown(page) == ["2"]
    page.get_by_text("perturbed", exact=True).first.click()
    page.reload()
    assert shown(page) == ["2"] and page.locator("output").inner_text() == "1 of 3 failures"
    page.get_by_text("⇄ Flip").click()
    assert page.locator("figcaption").inner_text().startswith("clean")


def test_long_names_are_whole_on_every_screen_and_an_undrawn_card_keeps_its_command(
    white, show, page, monkeypatch
):
    monkeypatch.setattr(galleries, "MOST_DRAWN", 1)
    name = "a_long_name_" * 12
    rows = [{"true_class": name, "image": f"{name}.png", "x1": 30 * n} for n in range(5)]
    assert show(failures_on(white, *rows)) == []
    assert_fits_every_screen(page)
    undrawn = page.locator(".card").filter(has_text="Not drawn")
    assert undrawn.count() == 4 and undrawn.first.locator("code").inner_text().startswith(
        "probe replay"
    )
    page.get_by_text("side by side").click()
    assert page.locator(".card img").count() == 3


def test_ten_thousand_failures_are_all_listed_and_few_are_in_the_document(
    white, show, page, monkeypatch
):
    monkeypatch.setattr(galleries, "MOST_DRAWN", 12)
    failures = failures_on(white, {}, {"kind": "dirt", "verdict": "mislocalized"})
    failures = failures.iloc[[0] * 9_999 + [1, 1]].assign(id=np.arange(10_001).astype(str))
    troubles = show(failures)
    page.get_by_label("group near-copies").uncheck()
    assert page.locator("output").inner_text() == "10,000 failures"
    assert page.get_by_text("only in the Parquet table: 1.").count() == 1
    page.get_by_role("button", name="Show more").press("Enter")
    assert len(shown(page)) == 48 and page.get_by_text("Not drawn").count() == 37
    page.locator("select[name=fault]").select_option("dirt")
    assert shown(page) == ["9999"] and page.locator(".card img").count() == 1
    assert troubles == []
