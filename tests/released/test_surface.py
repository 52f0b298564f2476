"""Every name, command, flag and setting of a release is still offered, with its default."""

import json
from pathlib import Path

import pytest

from tests.released.comparing import assert_holds
from tests.released.surface import REQUIRED, offered

CORRECTED = {"gate.images", "search.method", "gate.method", "versions.NAME.perturbations.method"}
CORRECTED |= {"versions.NAME.training.distillation", "versions.NAME.training.learning_rate"}
"""Defaults that gave wrong results: 18 images let large losses pass, `targeted` overrates
a hardened model, and a weaker hold on the parent, at twice the rate, cost clean accuracy."""


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
def released(request):
    return json.loads((request.param / "surface.json").read_text())


@pytest.mark.parametrize("part", ["names", "commands", "settings"])
def test_everything_that_was_offered_still_is(released, part):
    kept = {name: one for name, one in released[part].items() if name not in CORRECTED}
    assert released[part].keys() <= offered()[part].keys()
    for entry in kept.values() if part != "settings" else ():
        for parameter in entry.get("parameters", {}).values():
            if parameter["default"] == REQUIRED and (part == "names" or "takes_value" in parameter):
                del parameter["default"]  # Old calls all give it, so it may gain a default.
    assert_holds(offered()[part], kept)


@pytest.mark.parametrize("part", ["names", "commands"])
def test_an_old_call_lacks_no_parameter(released, part):
    today = offered()[part]
    for name, old in released[part].items():
        parameters = today[name].get("parameters", {})
        added = parameters.keys() - old.get("parameters", {}).keys()
        assert [key for key in added if parameters[key]["default"] == REQUIRED] == [], name
