"""Import Ultralytics with its side effects off, and load a checkpoint without running its code."""

import importlib.util
import os
import tempfile
import warnings
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.offline import go_offline
from probe_assets.storage.results import write_atomically

_INTEGRATIONS = ("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb")
_GIVE_A_DETECTOR = "Give a detection or segmentation checkpoint, an ONNX file or module:factory."


@cache
def prepare_ultralytics() -> None:
    """Call before importing from Ultralytics, which reads these switches once."""
    go_offline()
    config = _private_config_folder()
    os.environ.update(YOLO_CONFIG_DIR=str(config), YOLO_VERBOSE="false")
    from ultralytics import utils

    # If the caller's program imported Ultralytics first, the settings file is theirs to keep.
    if Path(utils.USER_CONFIG_DIR).is_relative_to(config):
        enabled = [key for key in _INTEGRATIONS if utils.SETTINGS.get(key)]
        if enabled:
            utils.SETTINGS.update(dict.fromkeys(enabled, False))


def load_network(path: Path, *, trust: bool, origin: str) -> Any:
    """The checkpoint's model in fp32, unfused, with its training arguments as `args`."""
    prepare_ultralytics()
    import torch
    from ultralytics.nn.tasks import guess_model_task, torch_safe_load

    try:
        with warnings.catch_warnings(action="ignore"):
            checkpoint, _ = torch_safe_load(str(path), safe_only=not trust)
    except Exception as error:
        raise _explained(error, path, origin, trust) from error
    network: Any = checkpoint.get("ema") or checkpoint.get("model")
    if not isinstance(network, torch.nn.Module) or not hasattr(network, "yaml"):
        cause = "holds bare weights or another framework's model, not an Ultralytics one"
        raise ProbeError(origin, cause, "Wrap it in a Python callable, and give module:factory.")
    model: Any = network.float().eval()
    model.task = getattr(model, "task", None) or guess_model_task(model)
    if model.task not in ("detect", "segment", "pose"):
        kind = "a classifier" if model.task == "classify" else f"an `{model.task}` model"
        raise ProbeError(origin, f"is {kind}, which gives no upright boxes", _GIVE_A_DETECTOR)
    if model.yaml.get("channels", 3) != 3:
        raise ProbeError(origin, "does not take colour images", "Wrap it as module:factory.")
    model.args = dict(checkpoint.get("train_args") or {})
    return model


def trained_size(network: Any) -> int:
    size = network.args.get("imgsz") or 640
    return int(max(size) if isinstance(size, list | tuple) else size)


def _explained(error: Exception, path: Path, origin: str, trust: bool) -> ProbeError:
    import torch

    try:
        foreign = sorted(torch.serialization.get_unsafe_globals_in_checkpoint(path))
    except Exception:
        foreign = []
    foreign = [name for name in foreign if not name.startswith(("ultralytics.nn", "torch.nn."))]
    if any(name.startswith(("models.yolo", "models.common")) for name in foreign):
        cause = "was saved by the old YOLOv5 repository, which Ultralytics cannot load"
        return ProbeError(origin, cause, "Export it to ONNX there, and give that file.")
    if foreign and not trust:
        cause = f"loading it could run code of its own ({', '.join(foreign[:3])})"
        return ProbeError(origin, cause, "If you trust its author, pass --trust-model.")
    return ProbeError(origin, f"cannot be loaded ({describe(error)})", _GIVE_A_DETECTOR)


def _private_config_folder() -> Path:
    """It holds a font under the names that Ultralytics would otherwise download."""
    matplotlib = importlib.util.find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    font = Path(matplotlib.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"

    def stocked(folder: Path) -> Path:
        for name in ("Arial.ttf", "Arial.Unicode.ttf"):
            if not (folder / "Ultralytics" / name).exists():
                write_atomically(folder / "Ultralytics" / name, font.read_bytes())
        return folder

    try:
        return stocked(user_cache_path("probe-assets"))
    except OSError:
        return stocked(Path(tempfile.mkdtemp(prefix="probe-assets-")))
