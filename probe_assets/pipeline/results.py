"""A project's finished results, each as its own type."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from probe_assets import workflows
from probe_assets.gate.records import PASSED
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.stages import version_folders
from probe_assets.storage.records import Result
from probe_assets.storage.results import Kind, Summary, load_result, read_result, stored_kind

_OF_TRAINING = ("model", "perturbations")


def typed_result(folder: Path) -> Result:
    return load_result(folder, _result_types()[read_result(folder)["kind"]])


def stored_as(folder: Path, form: type[Kind]) -> Kind:
    """For a stage that cannot have been idle."""
    return form.model_validate(read_result(folder))


def has_lost_accuracy(project: Project, name: str) -> bool:
    finding = (
        typed_result(project.model(name)).finding if stored_kind(project.model(name)) else None
    )
    return finding is not None and finding.tone == "bad"


def why_not_passed(project: Project, name: str) -> str | None:
    """None if its training lost nothing, and it passed the gate or has no baseline."""
    gate = project.result("gate", name)
    if has_lost_accuracy(project, name):
        return "its training lost clean accuracy"
    if not (baseline := project.baseline_for(name)):
        return None
    verdict = read_result(gate).get("verdict") if stored_kind(gate) else None
    return None if verdict == PASSED else f"its gate against {baseline} is {verdict or 'not run'}"


def version_summaries(project: Project) -> dict[str, Summary]:
    """Each version's place in the project, and the summary of each finished result.

    Releases measure differently, so only the newest release's measurements are given.
    """
    settings = project.settings
    stored = {
        (name, stage): read_result(folder)
        for name in settings.versions
        for stage, folder in version_folders(project, name).items()
        if stored_kind(folder)
    }
    formats = {at: one["format_version"] for at, one in stored.items() if at[1] not in _OF_TRAINING}
    versions: dict[str, Summary] = {
        name: {
            "parent": version.parent,
            "dataset": version.dataset,
            "archived": name in settings.archived,
            "baseline": name == settings.gate.baseline,
        }
        for name, version in settings.versions.items()
    }
    for (name, stage), summary in stored.items():
        if stage in _OF_TRAINING or formats[name, stage] == max(formats.values()):
            versions[name]["version" if stage == "model" else stage] = summary
    return versions


@cache
def _result_types() -> dict[str, type[Result]]:
    """By kind. Where a subclass has its base's kind, the base."""
    for module in pkgutil.iter_modules(workflows.__path__):
        import_module(f"{workflows.__name__}.{module.name}")
    types = Result.__subclasses__()
    for one in types:
        types += one.__subclasses__()
    return {one.stored_kind(): one for one in reversed(types)}
