"""The real `probe` and the real DVC, run in this process.

A stage of a tiny project spends most of its time importing, and so does its worker. Tests of
what a process does, such as dying or being locked out, start real ones instead.
"""

import contextlib
import copy
import functools
import io
import shlex
import sys
from typing import NamedTuple
from unittest import mock

from probe_assets.cli.main import main

_CALL_DVC = ("loop", "orchestration.assets", "orchestration.mirror", "orchestration.admission")


class Ended(NamedTuple):
    status: int
    stdout: str
    stderr: str


def probe_in(folder, *arguments):
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(io.StringIO()) as errors,
        mock.patch.object(sys, "argv", ["probe", *map(str, arguments)]),
        mock.patch("probe_assets.cli.projects.exit_with"),
    ):
        try:
            main()
        except SystemExit as ending:
            return Ended(ending.code, output.getvalue(), errors.getvalue())


def run_probe(*arguments, cwd, status=0):
    ended = probe_in(cwd, *arguments)
    assert ended.status == status, ended.stdout[-3000:] + ended.stderr[-3000:]
    return ended


def run_dvc(*arguments, cwd):
    """Gives the stages whose commands it ran."""
    from dvc.cli import main as dvc
    from dvc.stage import run as running

    ran, in_a_shell = set(), running._run

    def run_command(executable, command, **options):
        program, *words = shlex.split(command)
        ran.add(options["env"]["DVC_STAGE"])
        if program == "probe":
            run_probe(*words, cwd=options["cwd"])
        else:
            in_a_shell(executable, command, **options)

    with contextlib.chdir(cwd), yaml_parsed_once(), mock.patch.object(running, "_run", run_command):
        assert dvc([*map(str, arguments)]) == 0
    return ran


def stages_run(project, *arguments):
    return run_dvc("repro", *arguments, cwd=project)


def stale_stages(project):
    from dvc.repo import Repo

    with contextlib.chdir(project), Repo() as repo:
        return set(repo.status())


@contextlib.contextmanager
def yaml_parsed_once():
    """DVC parses the same `params.yaml` and `dvc.lock` again for every stage, in pure Python."""
    from dvc.utils import serialize

    parsed = functools.lru_cache(64)(serialize.parse_yaml)

    def parse(text, path, typ="safe"):
        return copy.deepcopy(parsed(text, "", typ))

    with (
        mock.patch.object(serialize, "parse_yaml", parse),
        mock.patch.object(serialize._yaml, "parse_yaml", parse),
    ):
        yield


@contextlib.contextmanager
def stages_in_process():
    """For Dagster's jobs and `probe loop`, which start DVC themselves."""

    def reproduce(root, addresses, log):
        with contextlib.redirect_stdout(sys.stderr):
            stages_run(root, "--quiet", *addresses)

    with contextlib.ExitStack() as patches:
        for module in _CALL_DVC:
            patches.enter_context(
                mock.patch(f"probe_assets.pipeline.{module}.reproduce", reproduce)
            )
        yield
