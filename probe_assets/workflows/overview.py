"""`probe report`: one page for a whole project, from whichever of its results are finished."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from probe_assets.advice.commands import Commands, command_line
from probe_assets.advice.steps import first_steps, step
from probe_assets.analysis.audit_result import conclude_audit, confirm_loss
from probe_assets.analysis.metamorphic_result import conclude_metamorphic, guard_against
from probe_assets.analysis.search_result import conclude_search
from probe_assets.analysis.stored import Stored, models_in
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.gate.advice import steps_to_pass
from probe_assets.overview.result import ProjectResult, Results, VersionResults, ran
from probe_assets.report.pages.project import write_project_page
from probe_assets.storage.records import Result, Step
from probe_assets.storage.results import write_atomically, writing


def overview(results: Results, out: Path, *, replace: bool = False) -> ProjectResult:
    result = ProjectResult.model_validate({"versions": results.versions})
    if not result.searches:
        remedy = "Run `dvc repro` or `dvc pull`."
        raise ProbeError(results.folder, "holds no finished search", remedy)
    name, search = [*result.searches.items()][-1]
    version = result.versions[name]
    dataset = read_snapshot(results.snapshots / version.dataset)
    models = {n: one.search.model.name if one.search else "" for n, one in result.versions.items()}
    stored = {}
    for stage, one in version.results.items():
        folder, is_trusted = results.of(stage, name), search.settings["model"].get("trust", False)
        commands = Commands(folder, search.data.name, models_in(one), is_trusted, versions=models)
        stored[stage] = Stored(folder, dataset, commands)
    # Concluded again, so that the steps name versions, and an older result gets what it lacks.
    concluded: dict[str, Result] = {"search": conclude_search(search, stored["search"])}
    if audit := ran(version.audit):
        concluded["audit"] = conclude_audit(audit, stored["audit"])
    if metamorphic := ran(version.metamorphic):
        concluded["metamorphic"] = conclude_metamorphic(metamorphic, stored["metamorphic"])
    version = version.model_copy(update=concluded)
    notes = [note for one in result.searches.values() for note in one.notes]
    result = ProjectResult(
        versions=result.versions | {name: version},
        finding=version.conclusion(name),
        next_steps=first_steps(_steps(result, name, version, stored)),
        notes=[*dict.fromkeys(notes), *result.unlike_searches()],
    )
    with writing(out, "project", replace=replace) as writer:
        write_project_page(writer, result, results, stored, out)
        return writer.record(result)


def write_metrics(results: Results) -> None:
    """For `dvc metrics` and `dvc plots`. A version's name needs no quoting."""
    result = ProjectResult.model_validate({"versions": results.versions})
    scores = {name: one.scores() for name, one in result.versions.items() if one.search}
    rows = ["version,robustness", *(f"{n},{scores[n]['robustness']}" for n in result.comparable)]
    write_atomically(results.folder / "metrics.json", f"{json.dumps(scores, indent=2)}\n".encode())
    write_atomically(results.folder / "robustness.csv", "\n".join([*rows, ""]).encode())


def _steps(
    result: ProjectResult, name: str, version: VersionResults, stored: Mapping[str, Stored]
) -> Iterator[Step | None]:
    if waiting := [n for n, one in result.versions.items() if not (one.search or one.archived)]:
        evidence = f"{', '.join(waiting)}: not searched yet, so not on this page."
        yield step("Finish the pipeline", evidence, "dvc repro")
    gate, audit, metamorphic = ran(version.gate), ran(version.audit), ran(version.metamorphic)
    if gate:
        yield from steps_to_pass(gate, stored["gate"].commands, stored["gate"].dataset)
    if metamorphic and metamorphic.failing_at_once:
        guard = guard_against(metamorphic, stored["metamorphic"])
        yield guard and guard.model_copy(update={"section": "Scenarios"})
    is_sound = not {"version", "audit"} & {*version.alarms}
    if gate and gate.passed and is_sound and not version.baseline:
        evidence = "It passed the gate. As the baseline, it is what later versions must match."
        if version.alarms or gate.lost_objects():
            evidence = f"Do so only if you accept the warnings above. {evidence}"
        yield step(f"Promote {name}", evidence, command_line("promote", name))
    yield confirm_loss(audit, stored["audit"]) if audit else None
    yield from version.search.next_steps if version.search else ()
