"""Hugging Face detectors, each with its own image processor and post-processing."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import transformers
from huggingface_hub import constants as hub_constants

from probe_assets.core.arrays import CLASS, Detections, Image
from probe_assets.core.boxes import clip_to_frame
from probe_assets.core.errors import ProbeError, describe
from probe_assets.detectors.base import Detector, batches
from probe_assets.detectors.batching import CheckedBatches, made_up_images
from probe_assets.detectors.decoding import nms_used, require_numbers, without_nms
from probe_assets.detectors.hub import GIVE_A_DETECTOR
from probe_assets.detectors.torch_device import available
from probe_assets.settings.model import ModelSettings

_GPU_BATCH = 8
"""On a CPU, a batch of inputs this large is no faster than its images one by one."""
_MADE_UP_HW = 256, 256


class TransformersDetector(Detector):
    def __init__(self, folder: Path, origin: str, settings: ModelSettings, device: str) -> None:
        self._origin, self._settings, self._device = origin, settings, available(device)
        network, self._processor = _load(folder, origin)
        self._network = network.to(device)
        self.names = {int(key): str(name) for key, name in network.config.id2label.items()}
        self._sizes = _sizes(self._processor, settings.imgsz)
        self.preprocessing = {"by": type(self._processor).__name__, **self._sizes}
        self.preprocessing |= nms_used(settings, is_run=False)
        self._canvases: dict[tuple[int, ...], tuple[float, float]] = {}
        if settings.imgsz:
            self.preprocessing["imgsz"] = settings.imgsz
        self._checked = CheckedBatches(self._propose)
        self._batch_size = 1 if device == "cpu" else _GPU_BATCH
        if self._batch_size > 1:
            self.notes = self._checked.check(made_up_images(*_MADE_UP_HW))

    def detect(self, images: Sequence[Image]) -> list[Detections]:
        # The processor pads a batch to its largest image, which moves the others' detections.
        return [
            without_nms(rows, self._settings, self._origin, own_cap=len(rows))
            for _, alike in groupby(images, key=lambda image: image.shape)
            for batch in batches(list(alike), self._batch_size)
            for rows in self._checked(batch)
        ]

    @torch.inference_mode()
    def _propose(self, images: Sequence[Image]) -> list[Detections]:
        height, width = images[0].shape[:2]
        rgb = [torch.from_numpy(image.copy()).flip(2).permute(2, 0, 1) for image in images]
        try:
            inputs = self._preprocess(rgb)
            outputs = self._network(**inputs.to(self._device))
            canvas = self._canvas_hw(rgb[0], inputs["pixel_values"])
            found = self._processor.post_process_object_detection(
                outputs, threshold=0.0, target_sizes=[canvas] * len(images)
            )
        except Exception as error:
            remedy = "Drop --imgsz, or wrap it in a Python callable and give module:factory."
            raise ProbeError(self._origin, f"fails to run ({describe(error)})", remedy) from error
        require_numbers(outputs.logits.cpu().numpy(), self._origin)
        return [self._as_rows(one, height, width) for one in found]

    def _preprocess(self, rgb: list[torch.Tensor], **options: bool) -> Any:
        form = {"return_tensors": "pt", "input_data_format": "channels_first"}
        return self._processor(images=rgb, **form, **self._sizes, **options)

    def _canvas_hw(self, rgb: torch.Tensor, padded: torch.Tensor) -> tuple[float, float]:
        """In the image's pixels. Boxes are shares of the input, its padding included."""
        if rgb.shape not in self._canvases:
            resized = self._preprocess([rgb], do_pad=False)["pixel_values"]
            height, width = np.divide(padded.shape[-2:], resized.shape[-2:]) * rgb.shape[-2:]
            self._canvases[rgb.shape] = float(height), float(width)
        return self._canvases[rgb.shape]

    def _as_rows(self, found: dict[str, torch.Tensor], height: int, width: int) -> Detections:
        columns = [found[key].double().cpu() for key in ("boxes", "scores", "labels")]
        rows = torch.column_stack(columns).numpy()
        rows[:, :4] = clip_to_frame(rows[:, :4], height, width)
        return np.asarray(rows[np.isin(rows[:, CLASS], list(self.names))])


def _load(folder: Path, origin: str) -> tuple[Any, Any]:
    """From the folder alone: transformers would fetch kernels, and look a backbone up."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        with mock.patch.object(hub_constants, "HF_HUB_OFFLINE", True):
            processor = transformers.AutoImageProcessor.from_pretrained(
                folder, trust_remote_code=False
            )
            network, loading = transformers.AutoModelForObjectDetection.from_pretrained(
                folder,
                config=_config(folder),
                dtype=torch.float32,
                trust_remote_code=False,
                use_kernels=False,
                output_loading_info=True,
            )
    except Exception as error:
        remedy = f"{GIVE_A_DETECTOR} One that has code of its own can be a module:factory."
        raise ProbeError(origin, f"cannot be loaded ({describe(error)})", remedy) from error
    if missing := sorted(loading["missing_keys"]):
        cause = f"lacks {len(missing)} of its weights, such as {missing[0]}, which would be random"
        raise ProbeError(origin, cause, "Save the whole model again with `save_pretrained`.")
    return network.eval(), processor


def _config(folder: Path) -> Any:
    """Version 4 saved a timm backbone in a form for which version 5 asks the Hub."""
    saved = json.loads((folder / "config.json").read_bytes())
    if saved.get("use_timm_backbone") and saved.get("backbone") and saved.get("backbone_kwargs"):
        backbone = {"model_type": "timm_backbone", "backbone": saved.pop("backbone")}
        saved["backbone_config"] = backbone | saved.pop("backbone_kwargs")
    return transformers.AutoConfig.for_model(**saved)


def _sizes(processor: Any, imgsz: int | None) -> dict[str, dict[str, int]]:
    """The processor's own way to fit an image, with `imgsz` as each of its limits."""
    own = {key: getattr(processor, key, None) for key in ("size", "pad_size")}
    return {
        key: {side: imgsz or pixels for side, pixels in dict(size).items() if pixels}
        for key, size in own.items()
        if size
    }
