"""Run from this folder: probe search best.pt data.yaml --faults oil_film:OilFilm"""

import numpy as np

from probe_assets import SurfaceFault, limit, parameter

AMBER = np.array([0.15, 0.55, 0.8])  # The share of blue, green and red that the oil lets through.


class OilFilm(SurfaceFault):
    """An amber stain with faint rainbow rings."""

    opacity: float = limit(0.7, within=(0, 1))
    radius: float = parameter(0.4, 0.8)

    def draw(self, pixels, across, down):
        distance = np.hypot(across, down) / self.radius
        film = np.clip(3 * (1 - distance), 0, 1) * self.on_object(across, down)
        phase = self.random().uniform(0, 2 * np.pi)
        rings = 0.1 * np.sin(distance[..., None] * [14, 12, 10] + phase)
        strength = self.severity * self.opacity * film[..., None]
        return pixels * (1 - strength * (1 - AMBER + rings))

    def describe(self, object_name):
        return f"an oil film on the {object_name}, {100 * self.severity * self.opacity:.3g}% opaque"
