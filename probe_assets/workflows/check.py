"""`probe check`: read a dataset, and report what it holds and what is wrong with it."""

from probe_assets.core.phrases import several
from probe_assets.datasets.checks.boxes import SKIPPED_BOX_CODES, unlike_box_shapes
from probe_assets.datasets.checks.lost_labels import missing_boxes
from probe_assets.datasets.reader import inspect_dataset
from probe_assets.datasets.results import CheckResult, contents_of
from probe_assets.execution.context import Context
from probe_assets.storage.records import Finding
from probe_assets.workflows.command import Command
from probe_assets.workflows.command.inputs import Data

_MOST_ERRORS_SHOWN = 50


def check(data: Data, context: Context) -> CheckResult:
    dataset = inspect_dataset(data, context.progress)
    problems = [*dataset.problems, *missing_boxes(dataset), *unlike_box_shapes(dataset)]
    errors = sum(problem.severity == "error" for problem in problems)
    found = f"It has {several(errors, 'error')} and {several(len(problems) - errors, 'warning')}."
    return CheckResult(
        **contents_of(dataset),
        finding=Finding(
            tone="bad" if errors else "warning" if problems else "good",
            label="Not usable" if errors else "Usable",
            sentence=found,
        ),
        format=dataset.format,
        root=str(dataset.root),
        boxes=sum(len(sample.truth) for sample in dataset.samples),
        skipped_boxes=sum(problem.code in SKIPPED_BOX_CODES for problem in problems),
        problems=problems,
    )


def _errors(result: CheckResult) -> list[str]:
    errors = [str(one.as_error()) for one in result.problems if one.severity == "error"]
    more = [f"--json lists all {len(errors)} errors."] * (len(errors) > _MOST_ERRORS_SHOWN)
    return errors[:_MOST_ERRORS_SHOWN] + more


COMMAND = Command(check, example="probe check data.yaml", errors=_errors)
