"""Redraw faults.jpg: the everyday faults at their limits, on one of the demo's scenes."""

from pathlib import Path

import cv2
import numpy as np
from make import TILE, captioned

from probe_assets.demo.scenes import SCREW, render_scene
from probe_assets.faults.registry import choose_faults

HERE = Path(__file__).parent
SCENE = 1
DRAW = 8
HALF_VIEW = 40


def contact_sheet():
    image, labels = render_scene(np.random.default_rng(SCENE), holders=True)
    box = np.array([label[:4] for label in labels if label[4] == SCREW][-1])
    x, y = ((box[:2] + box[2:]) / 2).clip(HALF_VIEW, len(image) - HALF_VIEW).astype(int)
    view = np.s_[y - HALF_VIEW : y + HALF_VIEW, x - HALF_VIEW : x + HALF_VIEW]

    def tile(pixels, caption):
        return captioned(
            cv2.resize(pixels[view], (TILE, TILE), interpolation=cv2.INTER_CUBIC), caption
        )

    tiles = [tile(image, "clean")]
    for space in choose_faults(["everyday"], {}, HERE).everyday:
        fault = space.draw(np.random.default_rng(DRAW), 1.0, box)
        tiles.append(tile(fault.render(image)[0], space.name))
    return np.vstack([np.hstack(tiles[start : start + 5]) for start in range(0, len(tiles), 5)])


if __name__ == "__main__":
    cv2.imwrite(str(HERE / "faults.jpg"), contact_sheet(), [cv2.IMWRITE_JPEG_QUALITY, 92])
