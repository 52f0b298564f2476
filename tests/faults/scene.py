"""A small scene that is the same in every release, and at every resolution."""

import numpy as np

BOX = np.array([17.3, 10.6, 50.8, 38.2])


def scene(zoom=1, height=48, width=64):
    """Coloured waves, sharp enough for a slight blur to show and clear of black and white."""
    y, x = ((axis[..., None] + 0.5) / zoom for axis in np.ogrid[: height * zoom, : width * zoom])
    phase = np.array([0.0, 0.9, 2.1])
    waves = 45 * np.sin(0.8 * x + 0.3 * y + phase / 3) + 35 * np.sin(0.7 * y - 0.2 * x)
    return np.rint(125 + waves + 25 * np.sin(0.11 * x + 2 * phase)).astype(np.uint8)


def change(fault, image):
    return fault.render(image)[0].astype(int) - image
