"""Run from this folder: probe search faster_rcnn:load data.yaml"""

import hashlib
from pathlib import Path

import torch
from torchvision.models.detection import fasterrcnn_resnet50_fpn

WEIGHTS = Path("faster_rcnn.pth")
NAMES = {1: "screw", 2: "noscrew", 3: "holder"}  # torchvision keeps 0 for the background


def load():
    model = fasterrcnn_resnet50_fpn(
        weights_backbone=None, num_classes=len(NAMES) + 1, min_size=384, max_size=640
    )
    model.load_state_dict(torch.load(WEIGHTS, weights_only=True))
    model.eval()

    @torch.inference_mode()
    def detect(images_bgr):
        inputs = [torch.from_numpy(image).flip(2).permute(2, 0, 1) / 255 for image in images_bgr]
        return [
            torch.column_stack([found["boxes"], found["scores"], found["labels"]]).numpy()
            for found in model(inputs)
        ]

    detect.names = NAMES
    return detect


load.digest = lambda: hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()
