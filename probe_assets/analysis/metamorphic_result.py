"""What a metamorphic test found, what that comes to, and what to do next."""

import json
import math
from collections.abc import Iterator
from functools import partial

import pandas as pd

from probe_assets.advice import steps
from probe_assets.analysis.envelope import ENVELOPE, Envelope, reach_of
from probe_assets.analysis.ranking import NamedFailure, worst_of
from probe_assets.analysis.slices import Slice, compare_slices, strengthen_slice
from probe_assets.analysis.stored import Stored
from probe_assets.analysis.strengths import level_strength
from probe_assets.core.phrases import listed, percent, several
from probe_assets.datasets.quality import RuleOutcome
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.storage.records import DataRecord, Finding, Interval, ModelRecord, Result, Step

_LIKE = {
    "blur": "defocus",
    "noise": "sensor_noise",
    **dict.fromkeys(("darken", "overexpose", "underexpose"), "exposure"),
    **dict.fromkeys(("glare", "sun_flare"), "glare"),
}
"""The everyday fault that is nearest to a transformation."""
_UNTRIED = {
    "surface": "These transformations change the whole frame, and never one object.",
    "camera": "A search tries blur, noise and bad light in steps finer than these levels.",
    "patch": "A faint patch of colour finds weak spots that transformations pass over.",
}


class MetamorphicResult(Result):
    kind: str = "metamorphic"
    model: ModelRecord
    data: DataRecord
    images: int
    images_scored: int
    evaluations: int
    failures: int
    robustness: float
    robustness_std: float
    robustness_range: tuple[float, float]
    robustness_interval: Interval
    by_transformation: dict[str, float]
    by_level: dict[str, dict[int, float]]
    by_class: dict[str, float]
    objects_lost: dict[str, int] = {}
    map50: float | None = None
    """With labels, on these images when clean."""
    mpc: float | None = None
    rpc: float | None = None
    map50_by_transformation: dict[str, float] = {}
    quality: list[RuleOutcome] = []
    envelope: Envelope = Envelope()
    slices: list[Slice] = []
    worst_failure: NamedFailure | None = None

    @property
    def most_lost(self) -> list[str]:
        if not (most := max(self.objects_lost.values(), default=0)):
            return []
        names = [name for name, count in self.objects_lost.items() if count == most]
        each = " each" * (len(names) > 1)
        return [f"The most objects are lost under {listed(names)}: {most}{each}."]

    @property
    def breaking(self) -> list[str]:
        """The transformations that lose more than 5% of the objects at some level."""
        return [name for name, one in self.envelope.by_fault.items() if one.most.size is not None]

    @property
    def failing_at_once(self) -> list[str]:
        reaches = self.envelope.by_fault
        return [name for name in reaches if reaches[name].most.size == min(self.by_level[name])]

    def headline(self) -> list[str]:
        shares = self.by_transformation
        score = f"R̂ is {self.robustness:.2f} (spread {self.robustness_std:.2f})"
        lines = [*self.most_lost, f"{score} on {self.images_scored} images."]
        if (lowest := min(shares.values())) < max(shares.values()):
            names = listed([name for name, share in shares.items() if share == lowest])
            lines[-1] += (
                f" Whole images, where an extra detection counts too, match least often under "
                f"{names}: {lowest:.2f}."
            )
        if blind := self.images - self.images_scored:
            lines.append(f"Images with no clean detection, which are left out: {blind}.")
        if self.rpc is not None:
            lines.append(
                f"On these images, mAP50 is {self.map50:.2f} when clean and {self.mpc:.2f} when "
                f"transformed (mPC): {percent(self.rpc)} of it is kept (rPC)."
            )
        return lines

    def scores(self) -> dict[str, float | None]:
        return {"robustness": self.robustness, "failures": self.failures, "rpc": self.rpc}


def kept_objects(stored: Stored) -> pd.DataFrame:
    """A row for each clean detection and transformation, with a search's names for the columns."""
    rows = stored.table("objects").rename(
        columns={"class": "true_class", "transformation": "fault"}
    )
    return rows.assign(kept=rows["levels_kept"] / rows["levels_in_frame"])


def conclude_metamorphic(result: MetamorphicResult, stored: Stored) -> MetamorphicResult:
    objects = kept_objects(stored)
    key = ["image", "detection", "group", "true_class", *BOX_COLUMNS]
    detections = objects.groupby(key)[["kept"]].mean().reset_index()
    parts = dict(iter(objects.groupby("fault")))
    lost = {str(name): int(rows["first_lost_level"].count()) for name, rows in parts.items()}
    reaches = {
        name: reach_of(
            parts[name]["first_lost_level"].fillna(math.inf),
            parts[name]["group"],
            partial(_scale, name, [*result.by_level[name]]),
        )
        for name in sorted(lost, key=lambda name: -lost[name])
    }
    concluded = {
        "objects_lost": {name: lost.get(name, 0) for name in result.by_transformation},
        "envelope": Envelope(objects=len(detections), by_fault=reaches),
        "slices": compare_slices(detections, stored.dataset.samples, "kept"),
        "worst_failure": worst_of(stored.table("failures")),
    }
    result = result.model_copy(update=concluded)
    next_steps = steps.first_steps(_steps(result, stored))
    return result.model_copy(update={"finding": _finding(result), "next_steps": next_steps})


def _scale(name: str, levels: list[int], level: float) -> tuple[float, str]:
    """A bar ends at the last level that held."""
    held = max((one for one in levels if one < level), default=0)
    return held / max(levels), level_strength(name, min(level, max(levels)))


def _finding(result: MetamorphicResult) -> Finding:
    said = " ".join(result.most_lost) or "No object is ever lost."
    if at_once := result.failing_at_once:
        said += f" Under {listed(at_once)}, more than 5% are lost at the mildest level tried."
        return Finding(tone="bad", label="Fails at the mildest level", sentence=said)
    if result.breaking:
        return Finding(tone="warning", label="Breaks at stronger levels", sentence=said)
    if result.robustness_interval is None:
        return Finding(tone="unknown", label="Too few images to tell", sentence=said)
    return Finding(tone="good", label="Holds", sentence=said)


def guard_against(result: MetamorphicResult, stored: Stored) -> Step | None:
    failures = stored.table("failures")
    names = failures["perturbation"].map(lambda one: json.loads(one)["name"])
    for name in [*result.failing_at_once, *result.breaking][:1]:
        if failure := worst_of(failures[names == name]):
            evidence = (
                f"It loses {result.objects_lost[name]} of {result.envelope.objects} objects in "
                f"all, and more than 5% at {result.envelope.by_fault[name].most.description}. "
                "Keep the line below that, or train on images like this one."
            )
            command = stored.commands.replay(failure.id)
            return steps.step(f"Guard against {steps.words(name)}", evidence, command, ENVELOPE)
    return None


def _steps(result: MetamorphicResult, stored: Stored) -> Iterator[Step | None]:
    commands, model, tested = stored.commands, result.model.name, result.settings["metamorphic"]
    yield guard_against(result, stored)
    for name in [name for name in result.breaking if name in _LIKE][:1]:
        evidence = (
            f"It loses {several(result.objects_lost[name], 'object')} under {steps.words(name)}. A "
            "search finds the mildest fault that breaks each one, and a retrain learns from those."
        )
        yield steps.try_faults(commands, model, _LIKE[name], evidence)
    yield strengthen_slice(result.slices, stored.table("failures"), stored)
    measured = result.images, result.robustness_interval, stored.dataset, tested["split"]
    yield steps.more_images(commands, "metamorphic", *measured, preset=tested["preset"])
    yield stored.look_at(result.worst_failure)
    yield from (steps.try_faults(commands, model, *untried) for untried in _UNTRIED.items())
