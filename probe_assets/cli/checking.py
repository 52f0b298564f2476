"""`probe check`."""

import sys
from typing import Any

import typer

from probe_assets.cli import options as o
from probe_assets.cli.running import print_json
from probe_assets.core.errors import printable

_MOST_ERRORS_SHOWN = 50


def check(data: o.Data, settings: o.SettingsFile = None, as_json: o.Json = False) -> None:
    """Read a dataset, and report what it holds and what is wrong with it.

    Example: probe check data.yaml
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.datasets.problems import Problem, one_line_a_kind
    from probe_assets.settings.files import load_settings
    from probe_assets.workflows.check import check

    load_settings(settings)
    with TerminalProgress() as progress:
        report = check(data, progress)
    problems = [Problem(**problem) for problem in report["problems"]]
    errors = [problem for problem in problems if problem.severity == "error"]
    if as_json:
        print_json(report)
    else:
        _print_contents(report)
        for line in one_line_a_kind(
            problem for problem in problems if problem.severity == "warning"
        ):
            print(f"warning: {line}")
    for error in errors[:_MOST_ERRORS_SHOWN]:
        print(f"error: {error.as_error()}", file=sys.stderr)
    if len(errors) > _MOST_ERRORS_SHOWN:
        print(f"--json lists all {len(errors)} errors.", file=sys.stderr)
    if errors:
        raise typer.Exit(2)


def _print_contents(report: dict[str, Any]) -> None:
    splits = ", ".join(f"{count} {split}" for split, count in report["images_per_split"].items())
    print(
        f"{report['images']} images ({splits}) and {report['boxes']} boxes, as {report['format']}."
    )
    for name, count in report["boxes_per_class"].items():
        print(f"{count:>8}  {printable(name)}")
