"""Needs `transformers` and `timm`. Run from this folder: probe search detr:load data.yaml"""

import torch
from transformers import AutoImageProcessor, AutoModelForObjectDetection

REPOSITORY = "facebook/detr-resnet-50"


def load():
    size = {"shortest_edge": 416, "longest_edge": 640}
    processor = AutoImageProcessor.from_pretrained(REPOSITORY, size=size)
    model = AutoModelForObjectDetection.from_pretrained(REPOSITORY, use_kernels=False).eval()

    @torch.inference_mode()
    def detect(images_bgr):
        rgb = [image[..., ::-1].copy() for image in images_bgr]
        outputs = model(**processor(images=rgb, return_tensors="pt"))
        sizes = [image.shape[:2] for image in images_bgr]
        return [
            torch.column_stack([found["boxes"], found["scores"], found["labels"]]).numpy()
            for found in processor.post_process_object_detection(outputs, 0.05, sizes)
        ]

    detect.names = model.config.id2label
    return detect
