import shlex
import subprocess
import sys

import psutil
import pytest

from tests.support import is_alive, wait_until

STAGE = """
import os, sys
from probe_assets.execution.orphans import exit_with
exit_with(os.getppid())
print(os.getpid(), flush=True)
for line in sys.stdin:
    print(line, end="", flush=True)
"""
CALLER = "import subprocess, sys; subprocess.run(sys.argv[1], shell=True)"


@pytest.mark.parametrize("line", ["exec {}", "{}; true"], ids=["shell leaves", "shell stays"])
def test_a_stage_ends_with_whatever_ran_it(line):
    command = line.format(shlex.join([sys.executable, "-c", STAGE]))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CALLER, command], **pipes) as caller:
        stage = psutil.Process(int(caller.stdout.readline()))
        print("alive", file=caller.stdin, flush=True)
        assert caller.stdout.readline() == "alive\n"
        caller.kill()
        wait_until(lambda: not is_alive(stage), seconds=30)
