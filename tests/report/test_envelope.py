"""The operating envelope and the map, on tables whose answers are known."""

import math
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from probe_assets.analysis.contrasts import clear_changes
from probe_assets.analysis.envelope import firm_objects, reach_of
from probe_assets.analysis.strengths import fault_strength, level_strength
from probe_assets.faults.registry import choose_faults
from probe_assets.report.envelope_sections import map_section


@pytest.mark.parametrize(
    ("broken", "objects", "most", "half"),
    [
        (100, 100, 0.06, 0.51),
        (6, 100, 0.06, None),
        (5, 100, None, None),
        (1, 19, 0.01, None),
    ],
)
def test_the_envelope_ends_where_more_than_one_object_in_twenty_breaks(broken, objects, most, half):
    sizes = pd.Series(np.arange(1, objects + 1) / 100).mask(np.arange(objects) >= broken, math.inf)
    reach = reach_of(sizes, pd.Series(np.arange(objects) % 10), as_it_is)
    assert (reach.most.size, reach.half.size) == (most, half)
    if objects < 20:
        assert reach.interval is None
    else:
        assert reach.interval[0] <= reach.most.share <= reach.interval[1]


def test_the_envelope_of_few_objects_may_end_before_the_weakest_of_them():
    sizes = pd.Series(np.linspace(0.5, 1, 25))
    assert reach_of(sizes, pd.Series(np.arange(25) % 5), as_it_is).interval[0] == 0


def as_it_is(size):
    return min(size, 1), ""


def test_the_envelope_of_many_objects_holds_no_table_of_objects_by_objects():
    sizes, groups = pd.Series(np.linspace(1, 0, 12_000)), pd.Series(np.arange(12_000) % 40)
    tracemalloc.start()
    reach = reach_of(sizes, groups, as_it_is)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert reach.most.size == pytest.approx(0.05, abs=0.001) and peak < len(sizes) ** 2 / 10


def test_two_models_are_compared_on_the_objects_that_both_get_firmly_right():
    old = pd.DataFrame({"image": "a", "object": range(3), "clean_verdict": "correct"})
    new = old.assign(clean_verdict=["missed", "correct", "correct"], borderline=False)
    old["borderline"] = [False, True, False]
    assert firm_objects([old, new])["object"].tolist() == [2]


@pytest.mark.parametrize(
    ("fault", "limits", "said"),
    [
        ("sticker", {"sticker": 0.3}, "a sticker over 15% of the object"),
        ("exposure", {}, "1.5 stops darker or 0.5 stops brighter"),
        ("exposure", {"exposure": {"brighter": 0}}, "1.5 stops darker"),
        ("colour_cast", {"colour_cast": 0.2}, "a colour cast of 10%"),
        ("defocus", {}, "defocus with a sigma of 3% of the median side (1.5 px)"),
    ],
)
def test_a_strength_is_in_the_faults_own_unit_under_the_users_limit(fault, limits, said):
    (space,) = choose_faults([fault], limits, Path()).everyday
    assert fault_strength(space, 0.5, median_side=50) == said


def test_a_level_is_in_the_transformations_own_unit_if_it_has_one():
    said = [level_strength(name, 3) for name in ("rotate_left", "darken", "blur_mine:smear")]
    assert said == ["a turn of 15° (level 3)", "24% less light (level 3)", "level 3"]


def test_the_map_marks_only_the_change_that_is_beyond_chance():
    rng, faults = np.random.default_rng(0), [f"fault {n}" for n in range(14)]
    cells = pd.MultiIndex.from_product([["bolt", "nut"], faults, range(20)])
    rows = cells.to_frame(index=False, name=["true_class", "fault", "group"]).assign(old=0.6)
    planted = rows.eval("true_class == 'nut' and fault == 'fault 3'")
    rows["new"] = rng.normal(0.6, 0.1, len(rows)) - 0.3 * planted
    changes = clear_changes(rows, "old", "new")
    (table,) = map_section(rows, ["old", "new"], faults, "", changes).tables
    marked = [
        (row[0], fault, "▼" in cell.text)
        for row in table.rows
        for fault, cell in zip(faults, row[2:], strict=True)
        if cell.is_marked
    ]
    assert changes == {"nut": {"fault 3": "worse"}}
    assert marked == [("nut", "fault 3", True)]
