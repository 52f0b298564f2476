"""Next steps that several results suggest. Each is None where the evidence does not call for it."""

import math
from collections.abc import Iterable

from probe_assets.advice.commands import Commands, command_line
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.splits import images_to_test
from probe_assets.storage.records import Interval, Step

MOST_STEPS = 3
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


def step(title: str, evidence: str, command: str, section: str = "") -> Step:
    return Step(title=title, evidence=evidence, command=command, section=section)


def first_steps(candidates: Iterable[Step | None]) -> list[Step]:
    """Of those that apply, in their order, and no command twice."""
    by_command: dict[str, Step] = {}
    for one in filter(None, candidates):
        by_command.setdefault(one.command, one)
    return [*by_command.values()][:MOST_STEPS]


def harden(
    commands: Commands,
    model: str,
    dataset: Dataset,
    faults: str,
    fault: str,
    evidence: str,
    section: str = "",
) -> Step | None:
    """`faults` are all that were searched for, since a retrain on one alone may cost the others."""
    if not (dataset.in_split("train") or dataset.in_split(None)):
        return None
    if model.lower().endswith(".pt"):
        remedy, command = "Retrain on its failures", commands.retrain(model, faults=faults)
    else:
        remedy = "Export its failures on the training images for your own trainer"
        search = commands.run("search", model, faults=faults, split="train", out="probe-training")
        command = f"{search} && {command_line('export', 'probe-training', commands.data)}"
    remedy += f", or {_ON_THE_LINE[fault]}" if fault in _ON_THE_LINE else ""
    return step(f"Harden it against {words(fault)}", f"{evidence} {remedy}.", command, section)


def more_images(
    commands: Commands,
    kind: str,
    images: int,
    interval: Interval,
    dataset: Dataset | None,
    split: str | None,
    **options: object,
) -> Step | None:
    """The same command again. A margin falls with the root of their number."""
    needed = max(_ENOUGH_TO_START, 2 * images)
    evidence = "These images come from too few scenes for any interval."
    if interval is not None:
        if (margin := (interval[1] - interval[0]) / 2) <= _WIDEST_MARGIN:
            return None
        needed = 10 * math.ceil(images * (margin / _WANTED_MARGIN) ** 2 / 10)
        evidence = (
            f"{images} images leave a margin of ±{margin:.2f}; about {needed} would bring it to "
            f"±{_WANTED_MARGIN}."
        )
    if dataset and (at_hand := _images_at_hand(dataset, split)) < needed:
        evidence += f" The dataset has {at_hand} to test on, so add about {needed - at_hand}"
        evidence += " from other scenes."
    command = commands.run(
        kind, *commands.models, **options, images=needed, out=f"probe-{kind}-more"
    )
    return step(f"Too few images to be sure: test about {needed}", evidence, command)


def _images_at_hand(dataset: Dataset, split: str | None) -> int:
    return len({sample.source for sample in images_to_test(dataset, split, Progress())})


def try_faults(commands: Commands, model: str, faults: str, evidence: str) -> Step:
    command = commands.run("search", model, faults=faults, out=f"probe-{faults}")
    return step(f"Search for {faults.replace('_', ' ')} faults", evidence, command)


def try_everyday(commands: Commands, model: str) -> Step:
    evidence = "Only patches were tried. A line produces glare, dirt, blur and bad light."
    return try_faults(commands, model, "everyday", evidence)


def try_transformations(commands: Commands, model: str) -> Step:
    evidence = "A search never moves the camera. This turns, flips and crops the frame as well."
    command = commands.run("metamorphic", model, preset="indoor")
    return step("Test it with the camera moved", evidence, command)


def check_data(commands: Commands) -> Step:
    evidence = "Every figure rests on the labels. This lists broken ones, and leaks between splits."
    return step("Check the dataset", evidence, commands.check())


def words(name: str) -> str:
    """A fault or a transformation as a sentence has it."""
    return _IN_WORDS.get(name, name if ":" in name else name.replace("_", " "))
