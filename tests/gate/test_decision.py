import numpy as np
import pandas as pd
import pytest
from scipy import stats

from probe_assets.core.errors import ProbeError
from probe_assets.gate.decision import judge_checks, verdict_of
from probe_assets.gate.records import Scope
from probe_assets.gate.tally import Tally
from probe_assets.settings.gate import GateSettings
from probe_assets.settings.waivers import read_waivers, without_waived


def rows(check, losses, name=None, *, fault=None, objects=1, groups=None):
    """So many objects to an image, and each image a group of its own unless `groups` says."""
    images = np.arange(len(losses)) // objects
    return pd.DataFrame(
        {
            "check": check,
            "class": name,
            "fault": fault,
            "image": [f"{n}.jpg" for n in images],
            "group": images if groups is None else groups,
            "object": np.arange(len(losses)) % objects,
            "id": np.arange(len(losses)).astype(str),
            "weight": 1.0,
            "baseline": 1.0,
            "candidate": 1 - np.array(losses, dtype=float),
        }
    )


def judged(*tables, asked=None, test_set=None, is_export=False, **settings):
    by_check = dict([*pd.concat(tables).groupby("check", sort=False)])

    def tally(scope, images):
        if asked is not None:
            asked.append((scope.check, images))
        own = by_check[scope.check]
        return Tally.of(own[own["image"].isin(own["image"].unique()[:images])])

    images = {Scope(check, test_set): own["image"].nunique() for check, own in by_check.items()}
    outcomes = judge_checks(images, tally, GateSettings(**settings), is_export=is_export)
    named = {(one.check, one.class_name or one.fault): one for one in outcomes}
    return verdict_of(outcomes), named


def twins(rng, count, loss=0.0):
    """Each model is alone right on 4% of the objects, and the candidate loses `loss` more."""
    return rng.choice([1, -1, 0], count, p=[0.04 + loss, 0.04, 0.92 - loss])


def test_the_lower_bound_is_students_with_the_false_alarms_shared_out():
    losses = np.random.default_rng(0).normal(0.1, 0.2, 20)
    _, outcomes = judged(rows("clean", losses), rows("spurious", [0] * 20))
    test = stats.ttest_1samp(losses, 0, alternative="greater")
    expected = test.confidence_interval(1 - 0.05 / 2 / 2).low
    assert outcomes["clean", None].loss_interval[0] == pytest.approx(expected)


def test_copies_within_a_group_do_not_prove_a_loss():
    losses = [0.3, -0.1, 0.2, 0.0, 0.1, 0.4]
    once = judged(rows("clean", losses))[1]["clean", None]
    copied = judged(rows("clean", losses * 50, groups=[*range(6)] * 50))[1]["clean", None]
    assert copied.loss_interval[0] == pytest.approx(once.loss_interval[0])


@pytest.mark.parametrize(
    ("table", "verdict"),
    [
        (rows("search", [0.03] * 20), "failed"),
        (rows("search", [0.02] * 400, objects=10), "passed"),
        (rows("search", [-0.5] * 20), "passed"),
        (rows("search", [0] * 6), "passed"),
        (rows("search", [0] * 4), "inconclusive"),
        (rows("search", [1] * 4), "inconclusive"),
        (rows("search", [1] + [0] * 19), "inconclusive"),
        (rows("clean", [1, 1, 0, 0, 1, 0]), "inconclusive"),
        (rows("spurious", [-1] * 20), "failed"),
        (rows("spurious", [1] * 20), "passed"),
    ],
)
def test_a_pass_rules_the_limit_out_and_a_failure_proves_a_loss(table, verdict):
    assert judged(table)[0] == verdict


@pytest.mark.parametrize(
    ("losses", "verdict", "status"),
    [
        ([1] * 20, "failed", "failed"),
        ([1] * 2, "passed", "warning"),
        ([0] * 4, "passed", "too_rare"),
        ([1, *[0] * 5], "passed", "warning"),
        ([1] * 6 + [0] * 4, "failed", "failed"),
        ([1] * 3 + [0] * 7, "inconclusive", "inconclusive"),
        ([1] * 4 + [0] * 36, "inconclusive", "inconclusive"),
        ([1] * 4 + [-1] * 2 + [0] * 34, "passed", "warning"),
        ([1, -1] + [0] * 8, "passed", "too_rare"),
        ([0] * 6, "passed", "passed"),
    ],
)
def test_a_class_is_judged_apart_from_the_whole(losses, verdict, status):
    found, outcomes = judged(rows("clean", [0] * 400), rows("clean", losses, "nut"))
    assert (found, outcomes["clean", "nut"].status) == (verdict, status)


def test_a_gross_loss_of_a_class_in_few_groups_is_no_pass():
    nuts = rows("clean", [1] * 30, "nut", objects=10)
    assert judged(rows("clean", [0] * 20), nuts)[0] == "inconclusive"


def test_eighty_classes_do_not_hide_a_class_that_loses_six_of_ten():
    others = rows("clean", [0] * 790).assign(**{"class": (np.arange(790) % 79).astype(str)})
    nuts = rows("clean", [1] * 6 + [0] * 4, "nut")
    assert judged(rows("clean", [0] * 790), others, nuts)[0] == "inconclusive"


def test_a_loss_under_one_fault_keeps_the_check_open_until_every_image_is_used():
    asked, glare = [], rows("everyday", [1, 0, 0, 0, 0] * 8, fault="glare")
    assert judged(rows("everyday", [-0.5] * 40), glare, asked=asked)[0] == "inconclusive"
    assert asked[-1] == ("everyday", 40)


@pytest.mark.parametrize(
    ("losses", "verdict"),
    [([1, 0] * 10, "failed"), ([1, 0, 0, 0] * 3, "inconclusive"), ([1, -1] + [0] * 10, "passed")],
)
def test_a_test_set_can_stop_a_pass_but_need_not_rule_its_limit_out(losses, verdict):
    assert judged(rows("clean", losses), test_set="line 2")[0] == verdict


@pytest.mark.parametrize(("lost", "verdict"), [(2, "passed"), (12, "failed")])
def test_a_faithful_export_needs_few_scenes_but_as_many_objects(lost, verdict):
    table = rows("clean", np.isin(np.arange(240), np.arange(lost) * 20), objects=8)
    assert judged(table)[0] != "passed"
    assert judged(table, is_export=True)[0] == verdict


def test_eighty_classes_do_not_hide_a_loss_of_the_whole():
    whole = rows("clean", twins(np.random.default_rng(0), 800, 0.06), objects=8)
    classes = whole.assign(**{"class": (np.arange(800) % 80).astype(str)})
    alone, among_many = (
        judged(*tables)[1]["clean", None] for tables in ([whole], [whole, classes])
    )
    assert among_many.loss_interval == pytest.approx(alone.loss_interval)
    assert among_many.status == alone.status == "failed"


def test_a_loss_under_one_fault_is_not_lost_in_the_mean():
    spread = np.random.default_rng(0).normal(0, 0.02, 20)
    _, outcomes = judged(rows("everyday", spread), rows("everyday", spread + 0.2, fault="glare"))
    failed = [name for name, one in outcomes.items() if one.status == "failed"]
    assert failed == [("everyday", "glare")]


@pytest.mark.parametrize("images", [6, 30, 130])
def test_a_loss_at_the_limit_seldom_passes(images):
    rng = np.random.default_rng(0)
    tables = (rows("everyday", twins(rng, 8 * images, 0.05), objects=8) for _ in range(60))
    assert [judged(table)[0] for table in tables].count("passed") <= 6


@pytest.mark.parametrize("scenes", [18, 50, 80])
def test_a_loss_at_the_limit_that_blinds_whole_scenes_seldom_passes(scenes):
    rng, passed = np.random.default_rng(0), 0
    for _ in range(100):
        groups = np.repeat(np.arange(scenes), rng.choice([4, 8, 40], scenes, p=[0.5, 0.35, 0.15]))
        is_blind = rng.random(scenes) < 0.05
        losses = np.maximum(twins(rng, len(groups)), np.where(is_blind[groups], 1, -1))
        tally = Tally.of(rows("clean", losses, groups=groups))
        outcomes = judge_checks(
            {Scope("clean"): len(groups)}, lambda *_, t=tally: t, GateSettings()
        )
        passed += verdict_of(outcomes) == "passed"
    assert passed <= 10


@pytest.mark.parametrize(("scenes", "verdict"), [(40, "inconclusive"), (80, "passed")])
def test_many_objects_do_not_make_up_for_few_scenes(scenes, verdict):
    assert judged(rows("clean", [1, -1, *[0] * 98] * scenes, objects=100))[0] == verdict


@pytest.mark.parametrize(
    ("loss", "status"), [(0.01, "passed"), (0.08, "warning"), (0.12, "failed")]
)
def test_a_class_may_trade_less_than_the_limit_for_another(loss, status):
    nuts, bolts = rows("search", [loss] * 60, "nut"), rows("search", [-loss] * 60, "bolt")
    verdict, outcomes = judged(rows("search", [0] * 60), nuts, bolts)
    assert outcomes["search", "nut"].status == status
    assert verdict == ("failed" if status == "failed" else "passed")


def test_equally_good_models_mostly_pass_and_seldom_fail():
    rng = np.random.default_rng(0)
    verdicts = [judged(rows("everyday", twins(rng, 1040), objects=8))[0] for _ in range(60)]
    assert verdicts.count("passed") >= 51 and verdicts.count("failed") <= 3


def test_images_are_added_only_to_checks_that_are_open():
    asked, noisy = [], twins(np.random.default_rng(0), 1280)
    better = rows("everyday", [-0.5] * 1280, objects=8)
    assert judged(better, rows("search", noisy, objects=8), asked=asked)[0] == "passed"
    assert [images for check, images in asked if check == "everyday"] == [10]
    assert [images for check, images in asked if check == "search"][:2] == [10, 20]


def test_a_tie_on_the_first_scenes_does_not_hide_that_later_ones_are_lost():
    losses = [0] * 2000 + [1] * 2000
    assert judged(rows("everyday", losses, objects=100))[0] == "failed"


def test_nothing_more_is_measured_once_a_check_has_failed():
    asked = []
    verdict, outcomes = judged(rows("search", [0] * 20), rows("clean", [1] * 20), asked=asked)
    assert (verdict, asked) == ("failed", [("clean", 20)])
    assert outcomes["search", None].status == "unfinished"


def test_the_images_that_an_open_check_asks_for_do_settle_it():
    pattern = [1, -1, *[0] * 8]
    verdict, outcomes = judged(rows("clean", pattern * 2))
    needed = 20 + outcomes["clean", None].more_images
    assert verdict == "inconclusive"
    assert judged(rows("clean", pattern * round(0.11 * needed)))[0] == "passed"
    assert judged(rows("clean", pattern * round(0.07 * needed)))[0] == "inconclusive"


def test_a_check_with_nothing_to_compare_is_no_pass():
    nothing = Tally.of(rows("metamorphic", []))
    outcomes = judge_checks(
        {Scope("metamorphic"): 20, Scope("fixed"): 0}, lambda *_: nothing, GateSettings()
    )
    assert [one.status for one in outcomes] == ["inconclusive", "not_applicable"]


def test_the_smallest_visible_loss_is_caught_about_half_the_time():
    rng = np.random.default_rng(0)
    visible = judged(rows("clean", [0] * 100))[1]["clean", None].smallest_visible_loss
    verdicts = [judged(rows("clean", rng.random(100) < visible))[0] for _ in range(60)]
    assert 18 <= verdicts.count("failed") <= 42


def test_a_limit_stays_above_its_tolerance():
    assert GateSettings(tolerances={"clean": 0.2}).allowance("clean").limit == 0.4
    with pytest.raises(ValueError, match="above its tolerance"):
        GateSettings(limits={"clean": 0.01})


def test_waivers_take_out_a_failure_an_object_or_an_image(tmp_path):
    (tmp_path / "w.yaml").write_text(
        "waivers:\n- {id: 0, reason: a}\n- {image: 1.jpg, reason: b}\n"
        "- {image: 2.jpg, object: 0, reason: c}\n- {image: 3.jpg, object: 9, reason: d}"
    )
    left = without_waived(rows("clean", [1] * 5), read_waivers(tmp_path / "w.yaml"))
    assert left["image"].tolist() == ["3.jpg", "4.jpg"]


@pytest.mark.parametrize(
    ("waiver", "message"),
    [
        ("{id: a}", "reason` is missing"),
        ("{id: a, reason: ' '}", "reason"),
        ("{reason: b}", "either"),
    ],
)
def test_a_waiver_needs_a_subject_and_a_reason(tmp_path, waiver, message):
    (tmp_path / "w.yaml").write_text(f"waivers: [{waiver}]")
    with pytest.raises(ProbeError, match=message):
        read_waivers(tmp_path / "w.yaml")
