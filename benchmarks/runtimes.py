"""Milliseconds per image on one core: the fastest plain ways to run a checkpoint, and ours.

The plain ways are timed on the bare network. Ours include painting, resizing and NMS.
OpenVINO is timed if it is installed.
"""

import argparse
import importlib.util
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch

from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import images_to_test, pick_labelled
from probe_assets.detectors.checkpoint import load_network
from probe_assets.detectors.incremental.network import as_input
from probe_assets.detectors.model import find_model
from probe_assets.detectors.torch_device import has_bfloat16
from probe_assets.search.patch_space import PatchSpace
from probe_assets.settings.measuring import PatchBounds
from probe_assets.settings.model import ModelSettings

BATCH = 4
Ways = Iterator[tuple[str, Callable[[], object]]]
"""Each runs one batch."""


def pytorch(weights: Path, inputs: torch.Tensor) -> Ways:
    for dtype in (torch.float32, torch.bfloat16)[: 1 + has_bfloat16("cpu")]:
        network = load_network(weights, trust=False, origin="").fuse(verbose=False)
        network.to(dtype=dtype, memory_format=torch.channels_last)
        run = torch.inference_mode()(network.forward)
        yield f"PyTorch, channels last, {dtype}", partial(run, inputs.to(dtype))


def exported(weights: Path, inputs: torch.Tensor, folder: Path) -> Ways:
    from ultralytics import YOLO

    size, feed = list(inputs.shape[2:]), {"images": inputs.contiguous().numpy()}
    copy = YOLO(shutil.copy(weights, folder))
    onnx = copy.export(format="onnx", imgsz=size, batch=BATCH, simplify=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
    yield "ONNX Runtime, float32", partial(session.run, None, feed)
    if importlib.util.find_spec("openvino"):
        sys.modules["openvino_telemetry"] = None  # OpenVINO then uses a stub that sends nothing.
        import openvino

        for precision in ("f32", "bf16")[: 1 + has_bfloat16("cpu")]:
            hints = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": precision}
            yield (
                f"OpenVINO, {precision}",
                partial(openvino.compile_model(onnx, "CPU", hints), feed),
            )


def all_ways(weights: Path, sample: Sample, folder: Path) -> Ways:
    detector, image = find_model(weights, ModelSettings()).open(), sample.read_image()
    inputs = as_input(np.stack([detector.letterbox.fit(image)] * BATCH))
    yield "Ultralytics' predict", lambda: [detector.reference(image) for _ in range(BATCH)]
    yield from pytorch(weights, inputs)
    yield from exported(weights, inputs, folder)
    space, centres = PatchSpace.around(sample, PatchBounds()), sample.truth[:, :4].reshape(-1, 2, 2)
    frame = tuple(space.of_width(centre, 4.0, np.ones(3)) for centre in centres.mean(axis=1))
    yield "ours, float32, one patch", partial(detector.prepare(image), [frame[:1]] * BATCH)
    yield f"ours, screening, {len(frame)} patches", partial(detector.screen(image), [frame] * BATCH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    samples = images_to_test(read_dataset(options.data, Progress()), None, Progress())
    with tempfile.TemporaryDirectory() as folder:
        ways = dict(all_ways(options.model, *pick_labelled(samples, 1, seed=0), Path(folder)))
    torch.set_num_threads(1)
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(options.rounds):
        for name, run in ways.items():
            run()  # A search keeps one network in the cache, so each is timed warm.
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    print("| way | ms per image |\n| --- | --- |")
    for name, times in seconds.items():
        print(f"| {name} | {1000 * np.median(times) / BATCH:.1f} |")


if __name__ == "__main__":
    main()
