"""The gate's page, in headless Chromium."""

import json
import shlex

import pytest

from probe_assets import run_gate
from tests.commands.test_gate_verdicts import EFFORT, model
from tests.released.blocks import write_dataset
from tests.support import visit

OVERFLOWING = """cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth + 1).length"""


def gated(folder, candidate, baseline):
    write_dataset(folder, {"test": 12})
    effort = EFFORT | {"search": {"faults": ["exposure"]}}
    if candidate == "without_the_widest":  # It loses a few objects, which these limits allow.
        checks = "clean", "everyday", "metamorphic"
        effort["gate"] = effort["gate"] | {"tolerances": dict.fromkeys(checks, 0.4)}
    models = model(candidate), model(baseline)
    return run_gate(*models, folder / "data.yaml", out=folder / "gated", settings=effort)


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passed")
    assert gated(folder, "without_the_widest", "plain")["verdict"] == "passed"
    return folder / "gated/report.html"


def test_a_passed_gate_shows_and_replays_the_objects_that_were_lost(passed, page, probe):
    assert visit(page, passed) == []
    assert page.locator(".worst img").count() == 2
    figure = page.locator(".figures > div").filter(has_text="Objects lost")
    assert figure.locator(".value").inner_text() == "3"

    command = page.locator(".steps code").first.text_content()
    replayed = json.loads(probe(*shlex.split(command)[1:], "--json")[1])
    assert [one["verdict"] for one in replayed["by_model"].values()] == ["correct", "missed"]


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("failed")
    assert gated(folder, "blind_to_blue", "plain")["verdict"] == "failed"
    return folder / "gated/report.html"


def test_a_failed_gate_leads_with_what_failed_in_its_own_colour(failed, page):
    assert visit(page, failed) == []
    assert "No worse" not in page.locator("body").inner_text()
    chips = page.locator("section").first.locator(".status")
    statuses = chips.all_inner_texts()
    assert statuses == sorted(statuses, key=lambda status: status != "failed") != []
    paints = chips.evaluate_all("chips => chips.map(one => getComputedStyle(one).backgroundColor)")
    colours = dict(zip(statuses, paints, strict=True))
    assert len({colours[status] for status in ("failed", "passed", "unfinished")}) == 3
    assert "Unfinished: the candidate had failed" in page.locator("section").first.inner_text()


def test_the_figures_never_overprint_and_a_phone_shows_each_status(passed, page):
    visit(page, passed)
    assert page.locator(".figures .value").count() == 5
    for width in (1280, 1100, 980, 870, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".figures .value").evaluate_all(OVERFLOWING) == 0, width
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    box = page.locator("section").first.locator(".status").first.bounding_box()
    assert box["x"] + box["width"] <= 390
