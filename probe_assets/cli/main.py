"""The `probe` command."""

import io
import signal
import sys
import traceback

import typer

from probe_assets.cli import cache, cases, failures, projects, versions
from probe_assets.core.errors import ProbeError
from probe_assets.core.libraries import LEFT_OUT, not_installed
from probe_assets.execution.start_up import collect_garbage_rarely
from probe_assets.workflows import command_summaries, load_command

_BAD_INPUT = 2
_INTERRUPTED = 130

_OTHER_COMMANDS = (
    *(failures.replay, failures.history),
    *(versions.init, versions.add, versions.remove, versions.archive, versions.promote),
    *(projects.loop, projects.status, projects.report, projects.mlflow, versions.upgrade),
    cache.cache,
)


def make_app(only: str | None = None) -> typer.Typer:
    """With `only`, the other declared commands are listed, but their libraries are not loaded."""
    app = typer.Typer(
        help="Find what breaks an object detector, retrain on it, and audit the result.\n\n"
        "Example: probe search best.pt data.yaml --out found",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 100, "help_option_names": ["-h", "--help"]},
    )
    for name, summary in command_summaries().items():
        if only in (None, name):
            from probe_assets.cli.declared import callback_for

            command = load_command(name)
            app.command(name, help=f"{summary}\n\nExample: {command.example}")(
                callback_for(command)
            )
        else:
            app.command(name, help=summary)(lambda: None)
    for function in _OTHER_COMMANDS:
        app.command()(function)
    app.add_typer(cases.app, name="cases")
    app.command(hidden=True)(projects.stage)
    return app


def main() -> None:
    collect_garbage_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # So that scratch folders go and finished work is kept, as on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(_status())


def _status() -> int:
    """Only a command that ran to its end gives 0 or 1."""
    try:
        app = make_app(only=next((word for word in sys.argv[1:] if word != "--"), "--help"))
        return int(app(sys.argv[1:] or ["--help"], prog_name="probe", standalone_mode=False) or 0)
    except typer.TyperException as error:
        return _refuse(ProbeError("probe", error.format_message(), "--help shows the usage."))
    except ProbeError as error:
        return _refuse(error)
    except OSError as error:
        remedy = "Check the path, its permissions and the free space."
        return _refuse(ProbeError(error.filename or "probe", error.strerror or str(error), remedy))
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError) and error.name in LEFT_OUT:
            return _refuse(not_installed(error.name, f"probe {sys.argv[1]}"))
        if "libGL" not in str(error) and "libgthread" not in str(error):
            traceback.print_exc()
            return _BAD_INPUT
        return _refuse(
            ProbeError("OpenCV", str(error), "Run `apt-get install libgl1 libglib2.0-0`.")
        )
    except SystemExit as error:
        if isinstance(error.__context__, BrokenPipeError):  # Typer's, as under `| head`.
            return _BAD_INPUT
        cause = f"was ended by sys.exit({error.code!r}) in a model's or a fault's own code"
        return _refuse(ProbeError("probe", cause, "Take that call out, and run again."))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BaseException:
        # Python's own status for a crash is 1, which is kept for a regression.
        traceback.print_exc()
        return _BAD_INPUT


def _refuse(error: ProbeError) -> int:
    print(f"error: {error}", file=sys.stderr)
    return _BAD_INPUT
