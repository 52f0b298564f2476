"""Next steps that several pages suggest. Each is None where the evidence does not call for it."""

import math
from collections.abc import Sequence

from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.splits import images_to_test
from probe_assets.report.briefing import Step
from probe_assets.report.commands import Commands

_WANTED_MARGIN, _WIDEST_MARGIN = 0.05, 0.075
"""Half an interval's width."""
_ENOUGH_TO_START = 40
_IN_WORDS = {
    **{name: f"{name}s" for name in ("shadow", "sticker", "smudge")},
    **{name: f"{name}es" for name in ("patch", "scratch")},
    "motion": "motion blur",
    "exposure": "wrong exposure",
    "colour_cast": "colour casts",
    "overexpose": "overexposure",
    "underexpose": "underexposure",
    "darken": "darkness",
}
_ON_THE_LINE = {
    "glare": "diffuse or polarise the light",
    "shadow": "light the part from a second side",
    "scratch": "photograph scratched parts to train on",
    "sticker": "keep tape and debris off the parts",
    "smudge": "keep the lens and the parts free of grease",
    "dirt": "clean the parts before the camera",
    "defocus": "lock the focus and close the aperture",
    "motion": "shorten the exposure, or strobe the light",
    "sensor_noise": "add light and lower the gain",
    "exposure": "fix the exposure and shut out daylight",
    "haze": "keep mist and dust off the window",
    "colour_cast": "lock the white balance",
    "compression": "raise the camera's JPEG quality",
    "low_resolution": "move the camera closer",
}


def harden(
    commands: Commands, model: str, dataset: Dataset, faults: str, fault: str, evidence: str
) -> Step | None:
    """`faults` are all that were searched for, since a retrain on one alone may cost the others."""
    if not (dataset.in_split("train") or dataset.in_split(None)):
        return None
    if model.lower().endswith(".pt"):
        remedy, command = "Retrain on its failures", commands.retrain(model, faults=faults)
    else:
        remedy = "Export its failures on the training images for your own trainer"
        command = commands.export(model, faults)
    remedy += f", or {_ON_THE_LINE[fault]}" if fault in _ON_THE_LINE else ""
    return Step(f"Harden it against {words(fault)}", f"{evidence} {remedy}.", command)


def images_needed(images: int, interval: Sequence[float] | None) -> int | None:
    """In all, for a margin of 0.05. A margin falls with the root of the number of images."""
    if interval is None:
        return max(_ENOUGH_TO_START, 2 * images)
    if (margin := (interval[1] - interval[0]) / 2) <= _WIDEST_MARGIN:
        return None
    return 10 * math.ceil(images * (margin / _WANTED_MARGIN) ** 2 / 10)


def more_images(
    images: int, needed: int, interval: Sequence[float] | None, at_hand: int | None, command: str
) -> Step:
    evidence = "These images come from too few scenes for any interval."
    if interval is not None:
        margin = (interval[1] - interval[0]) / 2
        evidence = (
            f"{images} images leave a margin of ±{margin:.2f}; about {needed} would bring it to "
            f"±{_WANTED_MARGIN}."
        )
    if at_hand is not None and at_hand < needed:
        evidence += f" The dataset has {at_hand} to test on, so add about {needed - at_hand}"
        evidence += " from other scenes."
    return Step(f"Too few images to be sure: test about {needed}", evidence, command)


def images_at_hand(dataset: Dataset, split: str | None) -> int:
    return len({sample.source for sample in images_to_test(dataset, split, Progress())})


def try_faults(commands: Commands, model: str, faults: str, evidence: str) -> Step:
    command = commands.run("search", model, faults=faults, out=f"probe-{faults}")
    return Step(f"Search for {faults.replace('_', ' ')} faults", evidence, command)


def try_everyday(commands: Commands, model: str) -> Step:
    evidence = "Only patches were tried. A line produces glare, dirt, blur and bad light."
    return try_faults(commands, model, "everyday", evidence)


def try_transformations(commands: Commands, model: str) -> Step:
    evidence = "A search never moves the camera. This turns, flips and crops the frame as well."
    command = commands.run("metamorphic", model, preset="indoor")
    return Step("Test it with the camera moved", evidence, command)


def check_data(commands: Commands) -> Step:
    evidence = (
        "Every figure here rests on the labels. This lists broken ones, and leaks between splits."
    )
    return Step("Check the dataset", evidence, commands.check())


def words(name: str) -> str:
    """A fault or a transformation as a sentence has it."""
    return _IN_WORDS.get(name, name if ":" in name else name.replace("_", " "))
