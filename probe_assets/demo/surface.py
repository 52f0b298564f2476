"""A relief of painted material, and the lamp and camera that turn it into a photograph."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]
Rng = np.random.Generator


@dataclass(frozen=True)
class Material:
    bgr: tuple[float, float, float]
    gloss: float


@dataclass(frozen=True)
class Camera:
    """A lamp and a lens, by how they differ from those that the starter model knows."""

    lamp_bgr: tuple[float, float, float] = (1.0, 1.0, 1.0)
    softness: float = 0.0
    """Added to the sigma of the lens's blur, in pixels."""
    flare: float = 0.0
    """The share of the lamp's light that the lens scatters over the whole picture."""


@dataclass(frozen=True)
class Region:
    """Part of a surface, with coordinates `u` and `v` centred on a part and turned with it."""

    window: tuple[slice, slice]
    u: Field
    v: Field

    @property
    def radius(self) -> Field:
        return np.hypot(self.u, self.v)

    def rectangle(self, half_u: float, half_v: float, corner: float = 0.0) -> Field:
        """Signed distance to a rounded rectangle; negative inside."""
        du, dv = np.abs(self.u) - half_u + corner, np.abs(self.v) - half_v + corner
        outside = np.hypot(np.maximum(du, 0), np.maximum(dv, 0))
        return np.asarray(outside + np.minimum(np.maximum(du, dv), 0) - corner, np.float32)


def coverage(distance: Field, softness: float = 1.0) -> Field:
    """How much of each pixel a shape covers, given the signed distance to its edge."""
    return np.clip(0.5 - distance / softness, 0, 1).astype(np.float32)


def noise(rng: Rng, size: int, cells_x: int, cells_y: int) -> Field:
    coarse = rng.standard_normal((cells_y, cells_x), dtype=np.float32)
    return np.asarray(cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC), np.float32)


class Surface:
    def __init__(self, size: int, material: Material) -> None:
        self.size = size
        self.colour = np.full((size, size, 3), material.bgr, np.float32)
        self.gloss = np.full((size, size), material.gloss, np.float32)
        self.height = np.zeros((size, size), np.float32)

    def region(self, x: float, y: float, reach: float, angle: float = 0.0) -> Region:
        left, right, top, bottom = (
            int(np.clip(edge, 0, self.size))
            for edge in (x - reach, x + reach + 2, y - reach, y + reach + 2)
        )
        dx = np.arange(left, right, dtype=np.float32)[None] - np.float32(x)
        dy = np.arange(top, bottom, dtype=np.float32)[:, None] - np.float32(y)
        cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
        window = (slice(top, bottom), slice(left, right))
        return Region(window, dx * cos + dy * sin, dy * cos - dx * sin)

    def paint(self, region: Region, cover: Field, material: Material) -> None:
        colour, gloss = self.colour[region.window], self.gloss[region.window]
        colour += cover[..., None] * (np.array(material.bgr, np.float32) - colour)
        gloss += cover * (material.gloss - gloss)

    def mount(
        self, region: Region, distance: Field, material: Material, height: float | Field
    ) -> None:
        """Put a bevelled solid on the surface, hiding whatever was there."""
        self.paint(region, coverage(distance), material)
        relief = self.height[region.window]
        relief += coverage(distance, softness=2.2) * (height - relief)

    def photograph(self, rng: Rng, camera: Camera) -> NDArray[np.uint8]:
        azimuth, elevation = rng.uniform(0, 2 * np.pi), rng.uniform(0.65, 1.15)
        lamp = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)], np.float32)
        lamp /= np.linalg.norm(lamp)
        halfway = lamp + np.array([0, 0, 1], np.float32)
        halfway /= np.linalg.norm(halfway)

        slope_y, slope_x = np.gradient(self.height)
        normals = np.dstack([-slope_x, -slope_y, np.ones_like(slope_x)])
        normals /= np.sqrt(1 + slope_x**2 + slope_y**2)[..., None]
        towards_lamp = np.array([[1, 0, 4 * lamp[0]], [0, 1, 4 * lamp[1]]], np.float32)
        blocker = cv2.warpAffine(
            cv2.GaussianBlur(self.height, (0, 0), 1.4),
            towards_lamp,
            (self.size, self.size),
            flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        lit = 1 - np.clip((blocker - self.height - 1) / 3, 0, 0.8)
        hollow = cv2.GaussianBlur(self.height, (0, 0), 4) - self.height
        open_sky = 1 - np.clip(hollow / 7, 0, 0.6)

        diffuse = 0.45 * open_sky + 0.7 * lit * np.clip(normals @ lamp, 0, 1)
        shine = 0.55 * lit * self.gloss * np.clip(normals @ halfway, 0, 1) ** 48
        light = self.colour * diffuse[..., None] + shine[..., None]
        light *= (rng.uniform(0.85, 1.2) + 0.08 * noise(rng, self.size, 3, 3))[..., None]
        light *= 1 + rng.uniform(-0.07, 0.07) * np.array([1, 0, -1], np.float32)
        light = (light * (1 - camera.flare) + camera.flare) * np.array(camera.lamp_bgr, np.float32)

        blur = rng.uniform(0.4, 0.8) + camera.softness
        exposed = 255 * cv2.GaussianBlur(np.clip(light, 0, 1), (0, 0), blur) ** 0.8
        exposed += rng.uniform(1, 3) * rng.standard_normal(exposed.shape, dtype=np.float32)
        return np.asarray(np.clip(exposed, 0, 255), np.uint8)
