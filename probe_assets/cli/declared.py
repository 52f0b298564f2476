"""The command line of a declared command."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

from typer import Argument, Exit, Option

from probe_assets.cli import options as o
from probe_assets.cli.printing import print_result
from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.errors import printable
from probe_assets.evaluation.named_sets import parse_test_sets
from probe_assets.pipeline.inputs import located, prepare
from probe_assets.workflows.command import Command
from probe_assets.workflows.command.flags import Flag
from probe_assets.workflows.command.inputs import From, Input, Parameter


def callback_for(command: Command[Any]) -> Callable[..., None]:
    """A function with the signature from which Typer makes the command."""
    inputs = [(one, one.input) for one in command.parameters if one.input]

    def run(
        as_json: bool, settings: Path | None = None, replace: bool = False, **given: Any
    ) -> None:
        arguments: dict[str, Any] = {}
        if out := given.get("out"):
            arguments["out"] = out = located(out)
            command.before(out)
        arguments |= {one.name: _parsed(one, given[one.name]) for one, _ in inputs}
        overrides = {key: given[_name(flag)] for flag in command.flags for key in flag.keys}
        with TerminalProgress() as progress:
            arguments, context = prepare(command, arguments, settings, overrides, progress, replace)
            result = command.workflow(**arguments, context=context)
        print_result(result, as_json, out)
        for line in command.errors(result):
            print(f"error: {printable(line)}", file=sys.stderr)
        raise Exit(result.exit_status())

    parameters = [_for_input(one, described) for one, described in inputs]
    if command.writes_a_folder:
        parameters.append(_keyword("out", o.Out, Path(f"probe-{command.name}")))
        parameters.append(_keyword("replace", o.Replace, False))
    parameters += map(_for_flag, command.flags)
    if command.settings:
        parameters.append(_keyword("settings", o.SettingsFile, None))
    parameters.append(_keyword("as_json", o.Json, False))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run


def _for_input(parameter: Parameter, described: Input) -> inspect.Parameter:
    kind, default = _without_none(parameter.type), parameter.default
    if get_origin(kind) in (Sequence, Mapping):
        kind, default = list[str], None
    elif kind not in (int, float, bool):
        kind = str
    if parameter.is_argument:
        metavar = parameter.name.upper()
        info = Argument(metavar=metavar, help=described.help, show_default=False)
        default = None if parameter.source is From.DATA else default
    else:
        flag = described.flag or f"--{parameter.name.replace('_', '-')}"
        info = Option(flag, metavar=described.metavar or None, help=described.help)
    return _keyword(parameter.name, Annotated[kind, info], default)


def _for_flag(flag: Flag) -> inspect.Parameter:
    info = Option(flag.name, metavar=flag.metavar, help=flag.help)
    return _keyword(_name(flag), Annotated[flag.type, info], False if flag.type is bool else None)


def _parsed(parameter: Parameter, value: Any) -> Any:
    if value is None:
        return None if parameter.default is inspect.Parameter.empty else parameter.default
    if get_origin(_without_none(parameter.type)) is Mapping:
        return parse_test_sets(value)
    return value


def _without_none(kind: Any) -> Any:
    return get_args(kind)[0] if NoneType in get_args(kind) else kind


def _name(flag: Flag) -> str:
    return flag.name.replace("--", "flag_").replace("-", "_")


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, annotation=annotation, default=default)
