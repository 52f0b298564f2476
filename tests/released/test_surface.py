"""Every name, command, flag and setting of a release is still offered, with its default.

The exceptions are in CHANGELOG.md.
"""

import json
from pathlib import Path

import pytest

from tests.released.comparing import assert_holds
from tests.released.surface import REQUIRED, offered

NEW_DEFAULTS = {
    *("gate.images", "gate.draws"),
    *("gate.method", "search.method", "search.faults", "model.nms_iou"),
    *("versions.NAME.training.distillation", "versions.NAME.training.learning_rate"),
    *("versions.NAME.perturbations.method", "versions.NAME.perturbations.faults"),
    *("versions.NAME.training.epochs", "versions.NAME.perturbations.images"),
    *("retrain.epochs", "retrain.images", "retrain.distillation", "retrain.learning_rate"),
    *("versions.NAME.controls", "retrain.controls", "retrain.method"),
}
RETIRED_SETTINGS = {"gate.tolerances.spurious", "gate.limits.spurious", "verdicts.spurious_iou"}
NEVER_READ_SETTINGS = (
    "check",
    "export",
    "remove",
    "archive",
    "promote",
    "status",
    "report",
    "mlflow",
)


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
def released(request):
    surface = json.loads((request.param / "surface.json").read_text())
    for name in surface["commands"].keys() & NEVER_READ_SETTINGS:
        surface["commands"][name]["parameters"].pop("--settings")
    del surface["commands"]["add"]["parameters"]["--controls"]
    del surface["names"]["add_version"]["parameters"]["controls"]["default"]
    return surface


@pytest.mark.parametrize("part", ["names", "commands"])
def test_every_name_and_flag_is_still_offered(released, part):
    for entry in released[part].values():
        for parameter in entry.get("parameters", {}).values():
            if parameter.get("default") == REQUIRED:
                del parameter["default"]  # Old calls all give it, so it may gain a default.
    assert_holds(offered()[part], released[part])


def test_every_setting_is_still_offered(released):
    kept = {key: one for key, one in released["settings"].items() if key not in RETIRED_SETTINGS}
    today = offered()["settings"]
    assert kept.keys() <= today.keys()
    assert_holds(today, {key: one for key, one in kept.items() if key not in NEW_DEFAULTS})


@pytest.mark.parametrize("part", ["names", "commands"])
def test_an_old_call_lacks_no_parameter(released, part):
    today = offered()[part]
    for name, old in released[part].items():
        parameters = today[name].get("parameters", {})
        added = parameters.keys() - old.get("parameters", {}).keys()
        assert [key for key in added if parameters[key]["default"] == REQUIRED] == [], name
