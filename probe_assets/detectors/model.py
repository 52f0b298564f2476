"""A model by name and hash. Nothing heavy is imported until a worker opens it."""

import os
import tempfile
import uuid
import zipfile
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import digest, file_digest
from probe_assets.core.libraries import require
from probe_assets.core.offline import go_offline
from probe_assets.core.paths import shown_path
from probe_assets.core.plugins import is_plugin
from probe_assets.detectors.base import Detector
from probe_assets.detectors.callable_detector import CallableDetector, factory_digest
from probe_assets.detectors.hub import folder_digest, hub_folder, is_hub_name, require_transformers
from probe_assets.settings.model import ModelSettings

_WHAT_A_MODEL_IS = (
    "Give an Ultralytics .pt checkpoint, an .onnx file, a Hugging Face model's name or folder, "
    "or module:factory."
)


class Source(Enum):
    FILE = auto()
    PYTHON = auto()
    HUGGING_FACE = auto()


@dataclass(frozen=True)
class Model:
    origin: str
    """As the user named it."""
    path: Path
    """The weights, or their folder; for a callable, the folder to import it from."""
    sha256: str | None
    """None for a Python model that gives no digest; its work is not kept."""
    settings: ModelSettings
    key: str
    """Equal keys give equal detections."""
    source: Source = Source.FILE
    content: bytes | None = field(default=None, repr=False, compare=False)

    @cached_property
    def name(self) -> str:
        """For results, which are sent on: `origin` may hold the user's folders."""
        return shown_path(self.origin) if os.path.exists(self.origin) else self.origin

    @property
    def is_file(self) -> bool:
        """Whether `path` is the one file that holds the whole model."""
        return self.source is Source.FILE

    def with_content(self) -> "Model":
        """For a worker that cannot see this machine's files."""
        return replace(self, content=self.path.read_bytes()) if self.is_file else self

    def open(self, device: str = "cpu") -> Detector:
        if self.content is None:
            return self._open(self.path, device)
        with tempfile.TemporaryDirectory(prefix="probe-model-") as folder:
            copy = Path(folder, f"model{self.path.suffix.lower()}")
            copy.write_bytes(self.content)
            return self._open(copy, device)

    def _open(self, path: Path, device: str) -> Detector:
        go_offline()
        if self.source is Source.PYTHON:
            detector = CallableDetector(self.origin, path, self.settings)
            if self.sha256:
                self._require_unchanged(factory_digest(self.origin, path))
            return detector
        if self.source is Source.HUGGING_FACE:
            require_transformers(self.origin)
            self._require_unchanged(folder_digest(path, self.origin))
            from probe_assets.detectors.transformers_detector import TransformersDetector

            return TransformersDetector(path, self.origin, self.settings, device)
        self._require_unchanged(file_digest(path))
        if path.suffix.lower() == ".onnx":
            from probe_assets.detectors.onnx_detector import OnnxDetector

            return OnnxDetector(path, self.origin, self.settings, device)
        require("ultralytics", self.origin, ", or give its ONNX export")
        from probe_assets.detectors.ultralytics_detector import UltralyticsDetector

        return UltralyticsDetector(path, self.origin, self.settings, device)

    def _require_unchanged(self, sha256: str | None) -> None:
        if sha256 != self.sha256:
            raise ProbeError(self.origin, "changed while in use", "Run again on a finished copy.")


def find_checkpoint(name: str | os.PathLike[str], settings: ModelSettings) -> Model:
    """For a project's versions, which must be files that can be trained further."""
    model = find_model(name, settings)
    if not model.is_file or model.path.suffix != ".pt":
        remedy = "Give a .pt file. Other models work with `probe search`, `audit` and the rest."
        raise ProbeError(name, "cannot be a project's version", remedy)
    return model


def find_model(name: str | os.PathLike[str], settings: ModelSettings) -> Model:
    """A Hugging Face name is downloaded, so one from a stored result needs `needs_download`."""
    origin, path = os.fspath(name), Path(name).absolute()
    if not os.path.exists(path) and is_plugin(origin):
        go_offline()
        given = factory_digest(origin, Path.cwd())
        key = digest(given, settings.model_dump()) if given else uuid.uuid4().hex
        return Model(origin, Path.cwd(), given, settings, key, Source.PYTHON)
    if is_hub_name(origin) or os.path.isfile(path / "config.json"):
        folder = hub_folder(origin) if is_hub_name(origin) else path
        sha256 = folder_digest(folder, origin)
        key = digest(sha256, settings.model_dump())
        return Model(origin, folder, sha256, settings, key, Source.HUGGING_FACE)
    if not os.path.isfile(path):
        raise ProbeError(origin, "there is no such model file", _WHAT_A_MODEL_IS)
    if path.suffix.lower() not in (".pt", ".onnx"):
        raise ProbeError(origin, "is not a kind of model that can be read", _WHAT_A_MODEL_IS)
    try:
        sha256 = file_digest(path)
    except OSError as error:
        raise ProbeError(origin, f"cannot be read ({error.strerror})", "Check its mode.") from error
    if path.suffix.lower() == ".pt" and not zipfile.is_zipfile(path):
        cause = "is cut off, or is not a PyTorch checkpoint"
        raise ProbeError(origin, cause, "Copy it again; with Git LFS or DVC, pull it first.")
    return Model(origin, path, sha256, settings, key=digest(sha256, settings.model_dump()))
