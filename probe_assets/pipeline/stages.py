"""What each stage of `dvc.yaml` runs: a workflow, on a project's paths."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.execution.context import Context, write_skipped
from probe_assets.pipeline.checkpoints import checkpoint_of, model_of
from probe_assets.pipeline.project import PARAMS, WAIVERS, Project
from probe_assets.pipeline.sources import SOURCES, NothingToDoError
from probe_assets.settings.names import NONE
from probe_assets.settings.project import CURVES, control_file
from probe_assets.storage.results import Summary, read_table, write_atomically
from probe_assets.workflows import command_summaries, load_command

REVISION = 1
"""DVC cannot see that the package changed. A release that needs stages rerun raises this."""

Stage = Callable[[Project, str, Context], Summary]


def run_stage(stage: str, key: str, revision: int, progress: Progress) -> Summary:
    if stage not in _STAGES or revision > REVISION:
        cause = f"stage `{stage}` at revision {revision} is not known to this release"
        raise ProbeError("dvc.yaml", cause, "Upgrade probe-assets.")
    project = Project.open()
    if not project.settings.versions:
        raise ProbeError(PARAMS, "has no versions", "Add one with `probe add`.")
    context = Context(project.settings, progress, project.state)
    if stage in command_summaries() and (command := load_command(stage)).stage:
        try:
            given = {
                one.name: SOURCES[one.source].value(project, key)
                for one in command.parameters
                if one.source
            }
        except NothingToDoError:
            return _STAGES[stage](project, key, context)
        return command.workflow(**given, out=project.result(stage, key), context=context)
    return _STAGES[stage](project, key, context)


def _placeholders(project: Project, _: str, context: Context) -> Summary:
    for folder in (project.snapshot(NONE), project.model(NONE), project.result("audit", NONE)):
        write_atomically(folder / "README", b"dvc.yaml depends on this where a name is `none`.\n")
    return {"skipped": "The placeholders are in place."}


def _snapshot(project: Project, name: str, context: Context) -> Summary:
    from probe_assets.pipeline.params import record_source
    from probe_assets.workflows.snapshot import snapshot

    if name not in project.settings.datasets:
        raise ProbeError(PARAMS, f"has no dataset `{name}`", "Add it under `datasets`.")
    source = project.settings.datasets[name]
    if source.source and not Path(source.source).expanduser().exists():
        remedy = f"Run `dvc pull` in a fresh clone, or else correct `datasets.{name}.source`."
        raise ProbeError(source.source, "there is no such file or folder", remedy)
    previous = None if source.follows == NONE else project.snapshot(source.follows)
    summary = snapshot(source, project.snapshot(name), context, previous)
    if source.source_sha256 not in (None, summary["source_sha256"]):
        # DVC files this run under the dataset's entry, so the entry must describe what was frozen.
        record_source(project.root, name, summary["source_sha256"])
        context.progress.note(
            f"{source.source} has changed since it was added, and is frozen as it is now. "
            f"{PARAMS} has its new hash."
        )
    return summary


def _perturbations(project: Project, name: str, context: Context) -> Summary:
    version, out = project.version(name), project.result("perturbations", name)
    if not version.learns_from_failures:
        return write_skipped(
            out, "perturbations", f"{name} is not retrained on a parent's failures."
        )
    from probe_assets.workflows.perturbations import perturbations

    parent = model_of(project, version.parent)
    return perturbations(parent, project.data(name), version.perturbations, out, context)


def _model(project: Project, name: str, context: Context) -> Summary:
    from probe_assets.workflows.version import VersionInputs, import_version, train_version

    version = project.version(name)
    start = checkpoint_of(project, name) if version.weights else None
    if not start and version.has_parent:
        start = model_of(project, version.parent)
    inputs = VersionInputs(
        data=project.data(name),
        start=start,
        perturbations=project.result("perturbations", name)
        if version.learns_from_failures
        else None,
        cases=project.case_sets(version.cases),
    )
    if version.command:
        _pin_command(project, name, version.command, context)
    make = import_version if version.is_imported else train_version
    return make(version, inputs, project.model(name), context)


def _pin_command(project: Project, name: str, command: str, context: Context) -> None:
    """DVC files this run under the version's entry, so the entry must describe what is run."""
    from probe_assets.pipeline.new_version import command_digest, with_command_pinned
    from probe_assets.pipeline.params import edit_params

    if (sha256 := command_digest(command, project.root)) != project.version(name).command_sha256:
        edit_params(project.root, lambda text, _: with_command_pinned(text, name, sha256))
        context.progress.note(f"{PARAMS} has the new hash of the files that `command` names.")


def _measure(kind: str) -> Stage:
    """For the workflows that take a model and its data, and are named as their results are."""

    def stage(project: Project, name: str, context: Context) -> Summary:
        workflow = getattr(import_module(f"probe_assets.workflows.{kind}"), kind)
        summary: Summary = workflow(
            model_of(project, name), project.data(name), project.result(kind, name), context
        )
        return summary

    return stage


def _audit(project: Project, name: str, context: Context) -> Summary:
    version, out = project.version(name), project.result("audit", name)
    catalogue = project.result("search", name)
    if not version.has_parent:
        reason = f"{name} has no parent to be compared with."
        return write_skipped(out, "audit", reason, history=read_table(catalogue, "failures"))
    from probe_assets.workflows.audit import Background, audit

    background = Background(
        history=project.history(version.parent),
        trained_on=project.result("perturbations", name) if version.learns_from_failures else None,
        catalogue=catalogue,
        controls={one: project.model(name) / control_file(one) for one in version.controls},
    )
    old, new = model_of(project, version.parent), model_of(project, name)
    return audit(old, new, project.data(name), out, context, background=background)


def _gate(project: Project, name: str, context: Context) -> Summary:
    """A red gate is a result, so the stage succeeds; Dagster's asset check is what fails."""
    out = project.result("gate", name)
    if not (baseline := project.baseline_for(name)):
        return write_skipped(out, "gate", f"{name} has no parent, and no baseline comes before it.")
    from probe_assets.workflows.gate import gate

    new, old, data = model_of(project, name), model_of(project, baseline), project.data(name)
    waivers, lineage = project.root / WAIVERS, project.history(baseline)
    cases = project.case_sets(project.settings.cases)
    return gate(new, old, data, out, context, waiver_file=waivers, lineage=lineage, case_data=cases)


def _cases(project: Project, _: str, context: Context) -> Summary:
    if not project.settings.cases:
        return write_skipped(project.result("cases"), "cases", "There are no field cases.")
    from probe_assets.pipeline.reporting import case_states

    return case_states(project, project.result("cases"), context)


def _transfer(project: Project, _: str, context: Context) -> Summary:
    from probe_assets.workflows.transfer import Searched, transfer

    versions = {
        name: Searched(model_of(project, name), project.data(name), project.result("search", name))
        for name in project.settings.active_versions
    }
    return transfer(versions, project.result("transfer"), context)


def _study(project: Project, _: str, context: Context) -> Summary:
    if not project.settings.study.enabled:
        return write_skipped(
            project.result("study"), "study", "The study is off: see `study.enabled`."
        )
    from probe_assets.workflows.study import study

    subjects = {
        name: (model_of(project, name), project.data(name))
        for name in project.settings.active_versions
    }
    return study(subjects, project.data([*subjects][-1]), project.result("study"), context)


def _report(project: Project, _: str, context: Context) -> Summary:
    from probe_assets.pipeline.reporting import finished_results
    from probe_assets.workflows.overview import overview, write_metrics

    results = finished_results(project)
    summary = overview(results, project.result("report"))
    write_metrics(results)
    write_atomically(project.result("report") / CURVES, _newest_curves(project))
    return summary


def _newest_curves(project: Project) -> bytes:
    """`dvc.yaml` can plot only a fixed path, which must be there even if nothing was trained."""
    from probe_assets.training.curves import NO_CURVES

    files = [project.model(name) / CURVES for name in project.settings.active_versions]
    return next((f.read_bytes() for f in reversed(files) if f.exists()), NO_CURVES.encode())


_STAGES: dict[str, Stage] = {
    "placeholders": _placeholders,
    "snapshot": _snapshot,
    "perturbations": _perturbations,
    "model": _model,
    "accuracy": _measure("accuracy"),
    "search": _measure("search"),
    "stability": _measure("stability"),
    "metamorphic": _measure("metamorphic"),
    "audit": _audit,
    "gate": _gate,
    "cases": _cases,
    "transfer": _transfer,
    "study": _study,
    "report": _report,
}
