"""Every setting, defined once: the keys of `params.yaml` and of `--settings FILE`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

NONE = "none"
"""`dvc.yaml` has no optional dependency, so a missing parent or baseline names a placeholder."""


def canonical_split(name: Any) -> Any:
    aliases = {"valid": "val", "validation": "val", "training": "train", "testing": "test"}
    return aliases.get(name.lower(), name.lower()) if isinstance(name, str) else name


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound must come first")
    return bounds


def _usable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name) or name.lower() == NONE:
        raise ValueError(f"a name is letters, digits, `_` and `-`, and not `{NONE}`")
    return name


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed, not true or false")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0)]
Count = Annotated[Whole, Field(ge=1)]
Share = Annotated[float, BeforeValidator(_not_a_flag), Field(ge=0, le=1)]
Amount = Annotated[float, BeforeValidator(_not_a_flag), Field(ge=0)]
Positive = Annotated[float, BeforeValidator(_not_a_flag), Field(gt=0)]
Range = Annotated[tuple[Positive, Positive], AfterValidator(_ascending)]
Name = Annotated[str, AfterValidator(_usable_name)]
Split = Annotated[Literal["train", "val", "test"], BeforeValidator(canonical_split)]
Method = Literal["targeted", "nsga2", "random"]
Preset = Literal["paper", "indoor"]
ImageSize = Annotated[int, Field(ge=32, le=4096, multiple_of=32)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_means_defaults(cls, value: Any) -> Any:
        return {} if value is None else value


class ModelSettings(Section):
    imgsz: ImageSize | None = None
    confidence_floor: Annotated[Share, Field(gt=0)] = 0.05
    nms_iou: Share = 0.5
    classes: dict[str, str] = {}
    trust: bool = False


class PatchBounds(Section):
    radius: Range = (8.0, 80.0)
    radius_share: Range | None = None
    spread: Range = (0.15, 0.80)
    epsilon: Annotated[Positive, Field(ge=1, le=255)] = 48.0
    cutoff: Positive = 2.0
    margin: Amount = 5.0

    def radius_on(self, height: int, width: int) -> tuple[float, float]:
        if not self.radius_share:
            return self.radius
        return self.radius_share[0] * max(height, width), self.radius_share[1] * max(height, width)

    def widest_sigma_on(self, height: int, width: int) -> float:
        return self.radius_on(height, width)[1] * self.spread[1]


class Thresholds(Section):
    confidence: Annotated[Share, Field(gt=0)] = 0.25
    iou: Annotated[Share, Field(gt=0)] = 0.50
    localization: Share = 0.70
    clearance: Annotated[Share, Field(le=0.05)] = 0.001
    spurious_iou: Share = 0.10
    borderline: Share = 0.05


class SearchSettings(Section):
    method: Method = "targeted"
    split: Split | None = None
    images: Count = 40
    evaluations: Count | None = None
    evaluations_per_image: Count = 400
    evaluations_per_object: Whole = 64
    patches: Annotated[Count, Field(le=16)] = 1
    population: Annotated[Count, Field(ge=4)] = 40

    def evaluations_for(self, objects: int) -> int:
        floor = max(self.evaluations_per_image, self.evaluations_per_object * objects)
        return self.evaluations or floor


class Tolerances(Section):
    clean: Share = 0.01
    spurious: Amount = 0.05
    search: Share = 0.02
    metamorphic: Share = 0.02
    fixed: Share = 0.10


class GateSettings(SearchSettings):
    images: Count = 18
    evaluations_per_image: Count = 32
    evaluations_per_object: Whole = 32
    levels: Count = 3
    baseline: str = NONE
    false_alarms: Annotated[Share, Field(gt=0, le=0.5)] = 0.05
    fewest_groups: Annotated[Count, Field(ge=2)] = 5
    tolerances: Tolerances = Tolerances()


class StabilitySettings(Section):
    images: Count = 20
    patches: Count = 64
    minor: Share = 0.01
    small: Share = 0.05
    moderate: Share = 0.10

    @model_validator(mode="after")
    def _levels_ascend(self) -> Self:
        if not self.minor < self.small < self.moderate:
            raise ValueError("minor, small and moderate must ascend")
        return self


class StudySettings(Section):
    enabled: bool = False
    preset: Literal["quick", "paper"] = "quick"
    images: Count | None = None
    transfer_images: Count | None = None
    runs: Count | None = None
    generations: Count | None = None
    population: Annotated[Count, Field(ge=4)] = 40


class MetamorphicSettings(Section):
    preset: Preset = "paper"
    split: Split | None = None
    images: Count = 50
    transformations: Annotated[list[str], Field(min_length=1)] | None = None
    levels: Count | dict[str, Annotated[list[Count], Field(min_length=1)]] | None = None
    draw_size: Count = 50
    draws: Count = 100


class ComputeSettings(Section):
    """Where work runs. None of this changes a result, so no stage depends on it."""

    workers: Annotated[Count, Field(le=256)] | None = None
    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")] = "cpu"
    scheduler: str | None = None


class RenderSettings(Section):
    train: Count = 96
    val: Whole = 0
    test: Count = 24
    holders: bool = True
    seed: Whole = 0


class DatasetSettings(Section):
    source: str | None = None
    render: RenderSettings | None = None
    follows: str

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.source is None) == (self.render is None):
            raise ValueError("a dataset needs either `source` or `render`")
        return self


class TrainingSettings(Section):
    epochs: Count = 8
    imgsz: ImageSize | None = None
    batch: Count = 8
    learning_rate: Positive = 0.001
    seed: Whole = 0
    architecture: Annotated[str, Field(pattern=r"^yolo(v8|11|26)[nsmlx]$")] = "yolo11n"
    mosaic: Share = 0.0
    consistency: Amount = 0.7
    distillation: Amount = 0.5
    separation: Amount | None = None


class PerturbationSettings(Section):
    method: Method = "targeted"
    images: Count = 100
    evaluations: Count = 128
    metamorphic_images: Whole = 0
    metamorphic_preset: Preset = "paper"


class VersionSettings(Section):
    """Imported (`weights` alone), trained (`training`), or retrained on a `parent`'s failures."""

    dataset: Name
    parent: str
    weights: str | None = None
    weights_sha256: str | None = None
    training: TrainingSettings | None = None
    perturbations: PerturbationSettings = PerturbationSettings()
    controls: bool = False

    @model_validator(mode="after")
    def _controls_have_something_to_control_for(self) -> Self:
        if self.controls and not self.learns_from_failures:
            raise ValueError("only a version that is retrained from a parent can have `controls`")
        return self

    @property
    def has_parent(self) -> bool:
        return self.parent != NONE

    @property
    def is_imported(self) -> bool:
        return self.weights is not None and self.training is None

    @property
    def learns_from_failures(self) -> bool:
        return self.has_parent and not self.is_imported


class Settings(Section):
    seed: Whole = 0
    model: ModelSettings = ModelSettings()
    patch: PatchBounds = PatchBounds()
    verdicts: Thresholds = Thresholds()
    search: SearchSettings = SearchSettings()
    stability: StabilitySettings = StabilitySettings()
    study: StudySettings = StudySettings()
    metamorphic: MetamorphicSettings = MetamorphicSettings()
    gate: GateSettings = GateSettings()
    compute: ComputeSettings = ComputeSettings()
    datasets: dict[Name, DatasetSettings] = {}
    versions: dict[Name, VersionSettings] = {}
    archived: list[Name] = []

    @property
    def active_versions(self) -> list[str]:
        return [name for name in self.versions if name not in self.archived]

    @model_validator(mode="after")
    def _floor_is_below_the_verdict(self) -> Self:
        if self.model.confidence_floor > self.verdicts.confidence - self.verdicts.clearance:
            raise ValueError("model.confidence_floor must be below verdicts.confidence")
        return self

    @model_validator(mode="after")
    def _names_differ_everywhere(self) -> Self:
        """Some filesystems ignore case, and Dagster has no `-` in its names."""
        for names in (self.datasets, self.versions):
            seen: dict[str, str] = {}
            for name in names:
                if (twin := seen.setdefault(name.lower().replace("-", "_"), name)) != name:
                    raise ValueError(f"the name `{name}` is taken by `{twin}`")
        return self

    @model_validator(mode="after")
    def _references_are_sound(self) -> Self:
        for name, version in self.versions.items():
            if version.dataset not in self.datasets:
                raise ValueError(f"versions.{name}.dataset: `{version.dataset}` is not in datasets")
        _check_descent("versions", "parent", self.versions)
        _check_descent("datasets", "follows", self.datasets)
        for key, names in (("archived", self.archived), ("gate.baseline", [self.gate.baseline])):
            if unknown := set(names) - {*self.versions, NONE}:
                raise ValueError(f"{key}: `{min(unknown)}` is not in versions")
        if self.versions and not self.active_versions:
            raise ValueError("archived: at least one version must stay out of the archive")
        return self


def _check_descent(section: str, key: str, members: Mapping[str, Section]) -> None:
    for name in members:
        line = [name]
        while (earlier := getattr(members[line[-1]], key)) != NONE:
            if earlier not in members:
                raise ValueError(f"{section}.{line[-1]}.{key}: `{earlier}` is not in {section}")
            if earlier in line:
                raise ValueError(f"the {section} form a cycle: {' -> '.join([*line, earlier])}")
            line.append(earlier)
