"""Redraw the manual's pictures. Run it from the top folder, after `make demo`."""

from pathlib import Path

import cv2
import numpy as np

from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.faults.scenarios.transformations import BUILT_IN, Scenario
from probe_assets.report.gallery import make_gallery
from probe_assets.report.picture import picture_of
from probe_assets.storage.results import read_table

HERE = Path(__file__).parent
TILE = 200
SHEET = ("rain", "snow", "sun_flare", "glare", "blur", "darken", "tilt_up", "rotate_right")


def captioned(image, *lines):
    strip = np.full((6 + 17 * len(lines), TILE, 3), 255, np.uint8)
    for row, line in enumerate(lines):
        cv2.putText(strip, line, (2, 15 + 17 * row), 0, 0.42, (40, 40, 40), 1, cv2.LINE_AA)
    tile = np.vstack([cv2.resize(image, (TILE, TILE), interpolation=cv2.INTER_AREA), strip])
    return np.pad(tile, ((2, 2), (2, 2), (0, 0)), constant_values=255)


def contact_sheet(sample):
    image = cv2.resize(sample.read_image(), (640, 640), interpolation=cv2.INTER_CUBIC)

    def tile(name, level):
        changed, _ = Scenario(name, level, 0, sample.sha256).render(image)
        return captioned(changed, f"{name} {level}")

    levels = {name: np.linspace(1, BUILT_IN[name].levels, 5).round().astype(int) for name in SHEET}
    return np.vstack([np.hstack([tile(name, n) for n in levels[name].tolist()]) for name in SHEET])


def fixed_failures(dataset):
    audit = Path("results/audit/v2")
    failures = read_table(audit, "failures")
    fixed = failures.query("origin == 'held_out' and status == 'fixed'")
    chosen = fixed.query("verdict in ('misclassified', 'missed')").drop_duplicates("verdict")
    return picture_of(make_gallery(chosen, dataset, Thresholds(), str).cards)


if __name__ == "__main__":
    scenes = read_snapshot(Path("data/snapshots/enriched"))
    quality = [cv2.IMWRITE_JPEG_QUALITY, 85]
    cv2.imwrite(str(HERE / "scenarios.jpg"), contact_sheet(scenes.in_split("test")[3]), quality)
    (HERE / "audit.jpg").write_bytes(fixed_failures(scenes))
