"""Run commands on the instructions that every x86-64 processor has.

NumPy and glibc pick kernels by the processor, and those round last digits and order ties
differently. That changes a failure's id, and sends NSGA-II down another path.
"""

import numpy as np

_SIMD = np.show_config(mode="dicts")["SIMD Extensions"]
ENVIRONMENT = {
    "NPY_DISABLE_CPU_FEATURES": " ".join([*_SIMD.get("found", ()), *_SIMD.get("not found", ())]),
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4",
}
