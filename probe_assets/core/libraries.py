"""The libraries that an install for gating ONNX files leaves out."""

import importlib.util
import os

from probe_assets.core.errors import ProbeError

LEFT_OUT = {
    "dagster": "Dagster",
    "dvc": "DVC",
    "great_expectations": "Great Expectations",
    "networkx": "NetworkX",
    "pymoo": "pymoo",
    "torch": "PyTorch",
    "torchvision": "torchvision",
    "ultralytics": "Ultralytics",
}
"""By the name that is imported."""


def not_installed(module: str, where: str | os.PathLike[str], otherwise: str = "") -> ProbeError:
    remedy = f"Install probe-assets again without --no-deps{otherwise}."
    return ProbeError(where, f"needs {LEFT_OUT[module]}, which is not installed", remedy)


def require(module: str, where: str | os.PathLike[str], otherwise: str = "") -> None:
    if not importlib.util.find_spec(module):
        raise not_installed(module, where, otherwise)
