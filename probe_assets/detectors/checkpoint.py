"""Import Ultralytics with its side effects off, and load a checkpoint without running its code."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.offline import go_offline
from probe_assets.detectors.class_map import ANY_OBJECT
from probe_assets.detectors.user_cache import ultralytics_folder

_INTEGRATIONS = ("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb")
_GIVE_A_DETECTOR = "Give a detection or segmentation checkpoint, an ONNX file or module:factory."


@cache
def prepare_ultralytics() -> None:
    """Call before importing from Ultralytics, which reads these switches once."""
    go_offline()
    config = ultralytics_folder()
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
        with warnings.catch_warnings(action="ignore"), _under_a_plain_name(path) as plain:
            checkpoint, _ = torch_safe_load(plain, safe_only=not trust)
    except ProbeError:
        raise
    except Exception as error:
        raise _explained(error, path, origin, trust) from error
    network: Any = checkpoint.get("ema") or checkpoint.get("model")
    if hasattr(network, "student_model"):
        network._remove_feature_hooks()  # They serve the teacher, which a distillation run drops.
        network = network.student_model
    if not isinstance(network, torch.nn.Module) or not hasattr(network, "yaml"):
        cause = "holds bare weights or another framework's model, not an Ultralytics one"
        raise ProbeError(origin, cause, "Wrap it in a Python callable, and give module:factory.")
    model: Any = network.float().eval()
    model.task = getattr(model, "task", None) or guess_model_task(model)
    if model.task not in ("detect", "segment", "pose"):
        kind = "a classifier" if model.task == "classify" else f"an `{model.task}` model"
        raise ProbeError(origin, f"is {kind}, which gives no upright boxes", _GIVE_A_DETECTOR)
    if (channels := model.yaml.get("channels", 3)) not in (1, 3):
        cause = f"takes {channels} channels, not grey or colour"
        raise ProbeError(origin, cause, "Wrap it as module:factory.")
    model.args = dict(checkpoint.get("train_args") or {})
    model.was_trained_for_int8 = bool(checkpoint.get("modelopt"))
    if model.args.get("single_cls") and len(model.names) > 1:
        # Older releases kept the dataset's names, though they taught only the first class.
        model.names = dict.fromkeys(range(len(model.names)), ANY_OBJECT)
    return model


def trained_size(network: Any) -> int:
    size = network.args.get("imgsz") or 640
    return int(max(size) if isinstance(size, list | tuple) else size)


@contextmanager
def _under_a_plain_name(path: Path) -> Iterator[str]:
    """Ultralytics drops a path's apostrophes and renames `yolov5s.pt`, then downloads the rest."""
    with tempfile.TemporaryDirectory(prefix="probe-model-") as folder:
        if "'" in folder:
            cause = "has an apostrophe, which Ultralytics cannot load from"
            raise ProbeError(Path(folder).parent, cause, "Set TMPDIR to another folder.")
        yield shutil.copyfile(path, os.path.join(folder, "weights.pt"))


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
