"""How the time and memory of a default search grow with the objects in one frame of 640 px."""

import argparse
import resource
import time
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from probe_assets.core.arrays import Detections, Image, Truth
from probe_assets.core.offline import go_offline
from probe_assets.datasets.dataset import Sample
from probe_assets.demo.scenes import SCREW, render_scene
from probe_assets.detectors.base import Detector
from probe_assets.detectors.class_map import match_classes
from probe_assets.detectors.model import find_model
from probe_assets.execution.unit import ImageUnderTest
from probe_assets.faults.registry import choose_faults
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.settings.model import ModelSettings
from probe_assets.settings.root import Settings

STARTER = Path(__file__).parents[1] / "models" / "starter" / "weights.pt"
FRAME, CELL, SIDE = 640, 35, 26


class Instant(Detector):
    """Loses a box once its pixels have moved. It is so quick that the search's own work shows."""

    def __init__(self, image: Image, truth: Truth) -> None:
        self.names, self.preprocessing = {SCREW: "screw"}, {}
        self._image, self._truth = image, truth

    def detect(self, images: Sequence[Image]) -> list[Detections]:
        return [self._one(image) for image in images]

    def _one(self, image: Image) -> Detections:
        sums = cv2.integral(cv2.absdiff(image, self._image)[..., 2])
        x1, y1, x2, y2 = self._truth[:, :4].astype(int).T
        moved = (sums[y2, x2] - sums[y1, x2] - sums[y2, x1] + sums[y1, x1]) / SIDE**2
        return np.insert(self._truth, 4, 0.9 * np.exp(-moved / 4), axis=1)


def tray_of_screws(count: int) -> tuple[Image, Truth]:
    """The demo's screws, side by side from the top left."""
    crops, reach = [], CELL / SIDE
    for seed in range(8):
        scene, labels = render_scene(np.random.default_rng(seed), holders=True)
        for x1, y1, x2, y2, _ in (label for label in labels if label[4] == SCREW):
            size = round(reach * (x2 - x1)), round(reach * (y2 - y1))
            crop = cv2.getRectSubPix(scene, size, ((x1 + x2 - 1) / 2, (y1 + y2 - 1) / 2))
            crops.append(cv2.resize(crop, (CELL, CELL)))
    frame = np.full((FRAME, FRAME, 3), np.median(crops, axis=0)[0, 0], np.uint8)
    corners = CELL * np.column_stack(np.divmod(np.arange(count), FRAME // CELL)[::-1])
    for (x, y), crop in zip(corners, cycle(crops)):
        frame[y : y + CELL, x : x + CELL] = crop
    near = corners + (CELL - SIDE) / 2
    return frame, np.column_stack([near, near + SIDE, np.full(count, SCREW)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[30, 300])
    parser.add_argument("--faults", nargs="+", default=Settings().search.faults)
    parser.add_argument("--real", action="store_true", help="search the demo's model")
    options = parser.parse_args()
    go_offline()
    cv2.setNumThreads(0)
    model = find_model(STARTER, ModelSettings(imgsz=FRAME)).open() if options.real else None
    faults = choose_faults(options.faults, {}, Path.cwd())

    print("| objects | job | frames | reference passes | objects broken | CPU s | peak MB |")
    print("| --- " * 7 + "|")
    for count in sorted(options.objects):
        image, truth = tray_of_screws(count)
        sample = Sample("tray", Path(), None, "", FRAME, FRAME, truth, np.arange(count), "", "")
        detector = model or Instant(image, truth)
        classes = match_classes(detector.names, {}, {}, "")
        settings, side = Settings(), median_side_share([sample])
        plan = SearchPlan(settings, settings.search, faults, side, use_gradients=options.real)
        for job in plan.jobs(sample, classes):
            began = time.process_time()
            tables = job.run(ImageUnderTest(sample, image, detector, classes))
            seconds, (effort,) = time.process_time() - began, tables["images"]
            broken = len({row["object"] for row in tables["failures"]})
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"| {count} | {type(job).__name__} | {effort['evaluations']} "
                f"| {effort['reference_passes']} | {broken} | {seconds:.1f} | {peak:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
