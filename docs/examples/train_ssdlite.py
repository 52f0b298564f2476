"""Train torchvision's SSDlite on the dataset that probe gives, and return it as ONNX.

python train_ssdlite.py {data} {out}/weights.onnx [--parent {parent}] [--epochs N]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
import yaml
from torchvision.models.detection import ssdlite320_mobilenet_v3_large
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import box_convert

from probe_assets import FaultSampler

SIZE = 320


class Images(torch.utils.data.Dataset):
    def __init__(self, folders):
        self.files = sorted(file for folder in folders for file in folder.glob("*.png"))
        self.sampler = FaultSampler("patch,everyday", share=0.5)

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        file = self.files[index]
        image = cv2.imread(str(file))
        label = (file.parents[1] / "labels" / f"{file.stem}.txt").read_text()
        rows = torch.tensor([*map(float, label.split())]).reshape(-1, 5)
        boxes = box_convert(rows[:, 1:], "cxcywh", "xyxy") * torch.tensor(image.shape[1::-1] * 2)
        if file.parents[1].name != "failures":  # Those have a fault already.
            image = self.sampler(image, boxes.numpy())

        # probe pads an image to a square with grey, so the model learns from the same.
        top, left = ((max(image.shape) - side) // 2 for side in image.shape[:2])
        image = np.pad(image, [(top, top), (left, left), (0, 0)], constant_values=114)
        target = {"boxes": boxes + torch.tensor([left, top] * 2), "labels": rows[:, 0].long() + 1}
        return torch.from_numpy(image).flip(2).permute(2, 0, 1) / 255, target


class Proposals(torch.nn.Module):
    """RGB from 0 to 1 in; for each anchor, a centre, a size and class scores out, as YOLO has."""

    def __init__(self, model):
        super().__init__()
        self.model, blank = model, torch.zeros(1, 3, SIZE, SIZE)
        features = list(model.backbone(blank).values())
        (self.anchors,) = model.anchor_generator(ImageList(blank, [(SIZE, SIZE)]), features)

    def forward(self, images):
        head = self.model.head(list(self.model.backbone(images * 2 - 1).values()))
        boxes = self.model.box_coder.decode_single(head["bbox_regression"][0], self.anchors)
        boxes = box_convert(boxes.clamp(0, SIZE), "xyxy", "cxcywh")
        scores = head["cls_logits"][0].softmax(dim=1)[:, 1:]  # Class 0 is the background.
        return torch.cat([boxes, scores], dim=1).T[None]


parser = argparse.ArgumentParser()
parser.add_argument("data", type=Path)
parser.add_argument("weights", type=Path)
parser.add_argument("--parent", type=Path, help="A weights.onnx that this script made.")
parser.add_argument("--epochs", type=int, default=50)
options = parser.parse_args()
data = yaml.safe_load(options.data.read_text(encoding="utf-8"))

model = ssdlite320_mobilenet_v3_large(weights_backbone=None, num_classes=len(data["names"]) + 1)
if options.parent:
    # Whatever else a command writes into {out} is kept in `output`, beside its weights.
    model.load_state_dict(torch.load(options.parent.parent / "output" / "state.pth"))
loader = torch.utils.data.DataLoader(
    Images([options.data.parent / folder for folder in data["train"]]),
    batch_size=8,
    shuffle=True,
    drop_last=True,
    collate_fn=lambda batch: tuple(zip(*batch, strict=True)),
)
optimizer = torch.optim.AdamW(model.parameters(), lr=0.001)
for epoch in range(1, options.epochs + 1):
    for images, targets in loader:
        loss = sum(model(list(images), list(targets)).values())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")

torch.save(model.state_dict(), options.weights.with_name("state.pth"))
example = (torch.zeros(1, 3, SIZE, SIZE),)
torch.onnx.export(Proposals(model.eval()).eval(), example, options.weights, dynamo=False)
exported = onnx.load(options.weights)
onnx.helper.set_model_props(exported, {"names": str(data["names"])})
onnx.save(exported, options.weights)
