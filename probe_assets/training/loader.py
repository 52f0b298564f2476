"""Ultralytics' dataset, fed from our own images, since it would rewrite files that it is given."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from ultralytics.data import YOLODataset

from probe_assets.core.arrays import CLASS, Image, Truth
from probe_assets.datasets.dataset import Sample
from probe_assets.training.cropping import centred_on_a_window
from probe_assets.training.mixture import Shown
from probe_assets.training.recipe import Retraining

_KEPT_PIXELS = 2**27


class TrainingImages(YOLODataset):
    """`show` gives it each epoch's images. A batch's `im_file` has their positions."""

    def __init__(
        self,
        samples: Sequence[Sample],
        length: int,
        outputs: dict[int, list[int]],
        retraining: Retraining,
        imgsz: int,
        hyp: Any,
        data: dict[str, Any],
    ) -> None:
        """`samples` give only the classes' frequencies. `hyp.imgsz` is the side of a window."""
        self._samples, self._length, self._outputs = samples, length, outputs
        self._retraining, self._side, self._window = retraining, imgsz, hyp.imgsz
        self._read = lru_cache(_KEPT_PIXELS // imgsz**2)(self._read_resized)
        super().__init__(img_path="", imgsz=hyp.imgsz, hyp=hyp, data=data)
        self.buffer = list(range(length))  # What a mosaic draws from.

    def show(self, shown: Sequence[Shown], rng: np.random.Generator) -> None:
        self.shown, self._rng = shown, rng

    def __len__(self) -> int:
        return self._length

    def get_img_files(self, img_path: Any) -> list[str]:
        return []

    def get_labels(self) -> list[dict[str, Any]]:
        return [{"cls": self._classes(sample.truth)} for sample in self._samples]

    def get_image_and_label(self, index: int) -> dict[str, Any]:
        sample, _, restyler = self.shown[index]
        image = self._read(sample).copy()
        height, width = image.shape[:2]
        truth = sample.truth * [*[width / sample.width, height / sample.height] * 2, 1]
        if restyler:
            image, truth = restyler(image, truth, self._rng)
        if painter := self._retraining.painter:
            image = painter(sample, image, self._rng)
        if camera_faults := self._retraining.camera_faults:
            image = camera_faults(image, truth[:, :4], self._rng)
        if self._window < self._side:
            image, truth = centred_on_a_window(image, truth, self._window, self._rng)
        label = {
            "im_file": str(index),
            "img": image,
            "ori_shape": (sample.height, sample.width),
            "resized_shape": image.shape[:2],
            "cls": self._classes(truth),
            "bboxes": truth[:, :4].astype(np.float32),
            "bbox_format": "xyxy",
            "normalized": False,
        }
        return self.update_labels_info(label)

    def _classes(self, truth: Truth) -> Any:
        outputs = [self._outputs[int(class_id)][0] for class_id in truth[:, CLASS]]
        return np.array(outputs, np.float32).reshape(-1, 1)

    def _read_resized(self, sample: Sample) -> Image:
        """As a detector's letterbox does it."""
        zoom = self._side / max(sample.height, sample.width)
        size = max(round(sample.width * zoom), 1), max(round(sample.height * zoom), 1)
        return np.asarray(cv2.resize(sample.read_image(), size), np.uint8)
