import shutil

import numpy as np
import pytest
import torch

from probe_assets.detectors.incremental.network import as_input
from tests.support import STARTER


@pytest.fixture(scope="session")
def untrained(yolo, dataset, tmp_path_factory):
    """Saves a network of a given architecture whose outputs really depend on its input."""
    folder = tmp_path_factory.mktemp("untrained")

    def save(architecture, channels=3):
        path = folder / f"{architecture}-{channels}.pt"
        if not path.exists():
            from ultralytics import RTDETR

            torch.manual_seed(0)
            network = (RTDETR if "rtdetr" in architecture else yolo)(f"{architecture}.yaml").model
            if channels != 3:
                network = type(network)(network.yaml | {"channels": channels}, ch=channels)
            # Fresh weights shrink the signal to nothing; a pass in training mode rescales it.
            for module in network.modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.momentum = 1.0
                    module.weight.data.fill_(0.3)
                    module.bias.data.fill_(0.5)
            for branch in getattr(network.model[-1], "one2one_cv3", ()):
                branch[-1].weight.data.neg_()  # The two heads start as copies of each other.
            with torch.no_grad():
                images = np.stack([s.read_image()[..., :channels] for s in dataset.samples[:2]])
                network.train()(as_input(images))
            torch.save({"model": network.eval(), "train_args": {"imgsz": 160}}, path)
        return path

    return save


@pytest.fixture(scope="session")
def exported(yolo, tmp_path_factory):
    def export(weights=STARTER, **options):
        copy = shutil.copy(weights, tmp_path_factory.mktemp("onnx"))
        return yolo(copy).export(format="onnx", simplify=False, **options)

    return export
