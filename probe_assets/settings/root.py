"""Every setting, defined once: the keys of `params.yaml` and of `--settings FILE`."""

from collections.abc import Mapping
from typing import Self

from pydantic import model_validator

from probe_assets.core.validation import Section, Whole
from probe_assets.core.verdicts import Thresholds
from probe_assets.settings.gate import GateSettings
from probe_assets.settings.measuring import (
    MetamorphicSettings,
    PatchBounds,
    SearchSettings,
    StabilitySettings,
    StudySettings,
)
from probe_assets.settings.model import ComputeSettings, ModelSettings
from probe_assets.settings.names import NONE, Name
from probe_assets.settings.project import (
    WEIGHTS,
    DatasetSettings,
    RetrainSettings,
    SourceSettings,
    VersionSettings,
)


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
    retrain: RetrainSettings = RetrainSettings()
    compute: ComputeSettings = ComputeSettings()
    datasets: dict[Name, DatasetSettings] = {}
    versions: dict[Name, VersionSettings] = {}
    archived: list[Name] = []
    cases: list[Name] = []
    frames: dict[Name, SourceSettings] = {}
    test_sets: dict[Name, SourceSettings] = {}

    @property
    def active_versions(self) -> list[str]:
        return [name for name in self.versions if name not in self.archived]

    @model_validator(mode="after")
    def _floor_is_below_the_verdict(self) -> Self:
        if self.model.confidence_floor > self.verdicts.lowest_confidence - self.verdicts.clearance:
            raise ValueError("model.confidence_floor must be below verdicts.confidence")
        return self

    @model_validator(mode="after")
    def _model_knows_what_counts(self) -> Self:
        object.__setattr__(self, "model", self.model.judged_by(self.verdicts))
        return self

    @model_validator(mode="after")
    def _names_differ_everywhere(self) -> Self:
        """Some filesystems ignore case, and Dagster has no `-` in its names."""
        for names in (self.datasets, self.versions, self.frames, self.test_sets):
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
            if version.frames and version.frames not in self.frames:
                raise ValueError(f"versions.{name}.frames: `{version.frames}` is not in frames")
        _check_descent("versions", "parent", self.versions)
        _check_descent("datasets", "follows", self.datasets)
        for key, names in (("archived", self.archived), ("gate.baseline", [self.gate.baseline])):
            if unknown := set(names) - {*self.versions, NONE}:
                raise ValueError(f"{key}: `{min(unknown)}` is not in versions")
        if self.versions and not self.active_versions:
            raise ValueError("archived: at least one version must stay out of the archive")
        return self

    @model_validator(mode="after")
    def _training_starts_from_a_checkpoint(self) -> Self:
        for name, version in self.versions.items():
            start = version if version.weights else self.versions.get(version.parent, version)
            if not (version.is_imported or version.command) and start.weights_file != WEIGHTS:
                raise ValueError(
                    f"`{name}` cannot be trained from {start.weights or start.weights_file}, which "
                    "is not a .pt checkpoint. Start from the checkpoint that it was made from, "
                    "train it with --command, or train elsewhere and import it with --weights"
                )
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
