"""Run commands on the instructions that every x86-64 processor has.

NumPy and glibc pick kernels by the processor, and those round last digits and order ties
differently. That changes a failure's id, and sends NSGA-II down another path.
"""

import contextlib
import io
import sys

import numpy as np

_SIMD = np.show_config(mode="dicts")["SIMD Extensions"]
ENVIRONMENT = {
    "NPY_DISABLE_CPU_FEATURES": " ".join([*_SIMD.get("found", ()), *_SIMD.get("not found", ())]),
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4",
}


def run_probe(folder, arguments):
    """For a process started in `ENVIRONMENT`. Gives the status, the output and the errors."""
    from probe_assets.cli.main import main

    sys.argv, output, errors = ["probe", *map(str, arguments)], io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(errors),
    ):
        try:
            main()
        except SystemExit as ending:
            return ending.code, output.getvalue(), errors.getvalue()
