"""A project's datasets and versions."""

from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from probe_assets.core.validation import Amount, Count, Positive, Section, Share, Whole
from probe_assets.settings.command import PARENT, Command, returned_file
from probe_assets.settings.measuring import FaultLimits, FaultNames, MethodName, Preset
from probe_assets.settings.model import ImageSize
from probe_assets.settings.names import NONE, Name
from probe_assets.settings.ultralytics import UltralyticsArguments

WEIGHTS = "weights.pt"
REJECTED = "rejected.pt"
CURVES = "curves.csv"
_OF_VALIDATION = {"seed", "validation_images"}
Control = Literal["no_patches", "random_patches", "no_catalogue"]
Controls = Annotated[
    tuple[Control, ...], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)
]


def control_file(name: Control) -> str:
    return f"control-{name.replace('_', '-')}.pt"


class RenderSettings(Section):
    train: Whole = 96
    val: Whole = 0
    test: Count = 24
    holders: bool = True
    new_camera: bool = False
    seed: Whole = 0


class SourceSettings(Section):
    """Where a project's images come from."""

    source: str | None = None
    source_sha256: str | None = None
    render: RenderSettings | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.source is None) == (self.render is None):
            raise ValueError("either `source` or `render` is needed")
        return self


class DatasetSettings(SourceSettings):
    follows: str
    appends: bool = False

    @model_validator(mode="after")
    def _appends_to_something(self) -> Self:
        if self.appends and self.follows == NONE:
            raise ValueError("a dataset that `appends` needs one that it `follows`")
        return self


class TrainingSettings(UltralyticsArguments):
    epochs: Count | None = None
    steps: Count | None = None
    imgsz: ImageSize | None = None
    batch: Count = 8
    learning_rate: Annotated[Positive, Field(le=1)] | None = None
    seed: Annotated[Whole, Field(lt=2**32)] = 0
    architecture: Annotated[str, Field(pattern=r"^yolo(v8|11|26)[nsmlx]$")] = "yolo11n"
    mosaic: Share = 0.0
    consistency: Amount = 0.7
    distillation: Amount | None = None
    separation: Amount | None = None
    case_share: Share = 0.2
    validation_images: Whole = 200
    patience: Whole = 0


class PerturbationSettings(Section):
    faults: FaultNames = ("patch", "everyday")
    fault_limits: FaultLimits = {}
    method: MethodName = "guided"
    images: Count | None = None
    evaluations: Count = 128
    metamorphic_images: Whole = 0
    metamorphic_preset: Preset = "paper"


class RetrainSettings(TrainingSettings, PerturbationSettings):
    """What a version's entry says in a project, for `probe retrain`."""

    controls: Controls = ()
    command: Command | None = None

    @model_validator(mode="after")
    def _a_command_trains_alone(self) -> Self:
        changed = self.model_dump(exclude_defaults=True).keys()
        unused = changed & TrainingSettings.model_fields.keys() - _OF_VALIDATION
        if self.command and (keys := unused | ({"controls"} if self.controls else set())):
            raise ValueError(f"a training by your own `command` cannot have `{min(keys)}`")
        return self

    def as_version_entry(self) -> dict[str, Any]:
        """The keys that were given, each where a version's entry has it."""
        given = self.model_dump(mode="json", exclude_unset=True)
        entry = {key: given[key] for key in ("controls", "command") if given.get(key)}
        for part, form in (("training", TrainingSettings), ("perturbations", PerturbationSettings)):
            if keys := {key: given[key] for key in given if key in form.model_fields}:
                entry[part] = keys
        return entry


class VersionSettings(Section):
    """Imported (`weights` alone), trained (`training`), or retrained on a `parent`'s failures."""

    dataset: Name
    parent: str
    weights: str | None = None
    weights_sha256: str | None = None
    import_from: str | None = None
    added: str | None = None
    training: TrainingSettings | None = None
    perturbations: PerturbationSettings = PerturbationSettings()
    controls: Controls = ()
    cases: list[Name] = []
    frames: Name | None = None
    command: Command | None = None
    command_sha256: str | None = None

    @model_validator(mode="after")
    def _a_command_trains_alone(self) -> Self:
        for key in ("weights", "training", "controls"):
            if self.command and getattr(self, key):
                raise ValueError(f"a version with its own `command` cannot have `{key}`")
        if self.command and PARENT in self.command and not self.has_parent:
            raise ValueError(f"its `command` names {PARENT}, but it has no parent")
        return self

    @model_validator(mode="after")
    def _only_a_retrain_has_a_recipe(self) -> Self:
        for key in ("controls", "frames"):
            if getattr(self, key) and not self.learns_from_failures:
                raise ValueError(f"only a version that is retrained from a parent can have `{key}`")
        return self

    @property
    def has_parent(self) -> bool:
        return self.parent != NONE

    @property
    def is_imported(self) -> bool:
        return self.weights is not None and self.training is None

    @property
    def weights_file(self) -> str | None:
        """Its file under `models/`; None for a model that is not one file."""
        if self.command:
            return returned_file(self.command)
        suffix = PurePath(self.weights or WEIGHTS).suffix.lower()
        return f"weights{suffix}" if suffix in (".pt", ".onnx") else None

    @property
    def learns_from_failures(self) -> bool:
        return self.has_parent and not self.is_imported
