"""The `probe` command."""

import io
import sys
import traceback
from typing import NoReturn

import typer

from probe_assets.cli import (
    accuracy,
    cache,
    cases,
    checking,
    failures,
    measuring,
    projects,
    retraining,
    tracking,
)
from probe_assets.core.errors import ProbeError
from probe_assets.core.libraries import LEFT_OUT, not_installed
from probe_assets.execution.start_up import collect_garbage_rarely

_BAD_INPUT = 2

app = typer.Typer(
    help="Find what breaks an object detector, retrain on it, and audit the result.\n\n"
    "Example: probe search best.pt data.yaml --out found",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 100, "help_option_names": ["-h", "--help"]},
)
for command in (
    checking.check,
    accuracy.accuracy,
    measuring.search,
    measuring.metamorphic,
    measuring.audit,
    measuring.gate,
    measuring.study,
    retraining.retrain,
    failures.replay,
    failures.history,
    failures.export,
    projects.init,
    projects.add,
    retraining.loop,
    projects.remove,
    projects.archive,
    projects.promote,
    projects.status,
    projects.report,
    tracking.mlflow,
    cache.cache,
):
    app.command()(command)
app.add_typer(cases.app, name="cases")
app.command(hidden=True)(projects.stage)


def main() -> None:
    collect_garbage_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(prog_name="probe", standalone_mode=False) or 0)
    except typer.TyperException as error:
        if len(sys.argv) == 1:
            app(["--help"], prog_name="probe")
        _refuse(ProbeError("probe", error.format_message(), "--help shows the usage."))
    except ProbeError as error:
        _refuse(error)
    except OSError as error:
        remedy = "Check the path, its permissions and the free space."
        _refuse(ProbeError(error.filename or "probe", error.strerror or str(error), remedy))
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError) and error.name in LEFT_OUT:
            _refuse(not_installed(error.name, f"probe {sys.argv[1]}"))
        if "libGL" not in str(error) and "libgthread" not in str(error):
            raise
        _refuse(ProbeError("OpenCV", str(error), "Run `apt-get install libgl1 libglib2.0-0`."))
    except Exception:
        # Python's own status for a crash is 1, which is kept for a regression.
        traceback.print_exc()
        sys.exit(_BAD_INPUT)


def _refuse(error: ProbeError) -> NoReturn:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(_BAD_INPUT)
