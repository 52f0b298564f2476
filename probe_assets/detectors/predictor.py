"""Ultralytics' own predictor, which is the reference for every faster pass."""

import copy
import tempfile
from typing import Any

import torch

from probe_assets.settings.model import ModelSettings


def is_detr(network: Any) -> bool:
    return type(network.model[-1]).__name__ == "RTDETRDecoder"


def build_predictor(network: Any, size: int, settings: ModelSettings) -> Any:
    """What `YOLO(path).predict(conf=…, iou=…, imgsz=…)` builds, round a safely loaded network."""
    from ultralytics.models.rtdetr.predict import RTDETRPredictor
    from ultralytics.models.yolo.detect import DetectionPredictor
    from ultralytics.models.yolo.pose import PosePredictor
    from ultralytics.models.yolo.segment import SegmentationPredictor

    kinds = {"detect": DetectionPredictor, "segment": SegmentationPredictor, "pose": PosePredictor}
    arguments = {
        "conf": settings.confidence_floor,
        "iou": settings.nms_threshold,
        "agnostic_nms": settings.agnostic_nms,
        "max_det": settings.max_detections + 1,  # The one more shows what the cap would cost.
        "nms": False if settings.nms_free else None,
        "imgsz": size,
        "rect": True,
        "task": network.task,
        "mode": "predict",
        "device": "cpu",
        "verbose": False,
        "save": False,
        "project": tempfile.gettempdir(),
    }
    threads = torch.get_num_threads()
    predictor = (RTDETRPredictor if is_detr(network) else kinds[network.task])(overrides=arguments)
    predictor.setup_model(network, verbose=False)
    # On a CPU, warming up only spends seconds importing torchvision. Ultralytics has an equal NMS.
    predictor.done_warmup = True
    torch.set_num_threads(threads)
    return predictor


def with_raw_head(nms_free_network: Any) -> Any:
    """A copy that gives every anchor's scores, as a head with NMS does, not just the top ones."""
    network = copy.deepcopy(nms_free_network)
    head = network.model[-1]
    for name, branch in list(head.named_children()):
        if name.startswith("one2one_"):
            setattr(head, name.removeprefix("one2one_"), branch)
            setattr(head, name, None)
    return network
