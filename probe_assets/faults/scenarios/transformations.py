"""The transformations by name, the presets, and users' own."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from probe_assets.core.arrays import Floats, Image
from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.identity import rng_for
from probe_assets.core.plugins import is_plugin, load_plugin
from probe_assets.faults.protocol import Fault
from probe_assets.faults.scenarios import camera, warps, weather
from probe_assets.settings.measuring import MetamorphicSettings

TRANSFORMATION = "transformation"
_PLUGIN_LEVELS = 5
_PLUGIN_CONTRACT = (
    "Write `def name(image, level, rng)`, returning a uint8 BGR image, or the image and the 3x3 "
    "matrix that moved it."
)


@dataclass(frozen=True)
class Transformation:
    levels: int
    apply: Callable[[Image, int, np.random.Generator], Any]
    """Gives the new image; if pixels moved, the image and the matrix that moved them."""
    moves_pixels: bool = False


def _warp(levels: int, matrix_at: Callable[[int, int, int], Floats]) -> Transformation:
    def apply(image: Image, level: int, rng: np.random.Generator) -> tuple[Image, Floats]:
        matrix = matrix_at(image.shape[0], image.shape[1], level)
        return warps.warp(image, matrix), matrix

    return Transformation(levels, apply, moves_pixels=True)


_PAPER = {
    "rotate_left": _warp(35, partial(warps.rotation, -1)),
    "rotate_right": _warp(35, partial(warps.rotation, 1)),
    "tilt_up": _warp(10, partial(warps.tilt, 1, -1)),
    "tilt_down": _warp(10, partial(warps.tilt, 1, 1)),
    "tilt_left": _warp(10, partial(warps.tilt, 0, -1)),
    "tilt_right": _warp(10, partial(warps.tilt, 0, 1)),
    "blur": Transformation(10, camera.blur),
    "darken": Transformation(10, camera.darken),
    "rain": Transformation(5, weather.rain),
    "snow": Transformation(5, weather.snow),
    "sun_flare": Transformation(5, weather.sun_flare),
}
_INDOOR = {
    "glare": Transformation(5, weather.glare),
    "noise": Transformation(5, camera.noise),
    "overexpose": Transformation(5, partial(camera.expose, 1)),
    "underexpose": Transformation(5, partial(camera.expose, -1)),
    "flip_horizontal": _warp(1, partial(warps.flip, 0)),
    "flip_vertical": _warp(1, partial(warps.flip, 1)),
    "crop": _warp(5, warps.crop),
}
BUILT_IN = _PAPER | _INDOOR
PRESETS = {
    "paper": {name: found.levels for name, found in _PAPER.items()},
    "indoor": {name: found.levels for name, found in _INDOOR.items()}
    | {"blur": 5, "rotate_left": 3, "rotate_right": 3},
}
"""The highest level of each transformation."""


@dataclass(frozen=True)
class Scenario(Fault):
    """One transformation at one level."""

    is_local: ClassVar[bool] = False

    name: str
    level: int
    seed: int
    image_sha256: str = field(default="", repr=False)
    folder: Path = field(default=Path(), repr=False)

    def on(self, image_sha256: str, folder: Path) -> Self:
        """The hash seeds its random numbers, and a user's own is imported from the folder."""
        return replace(self, image_sha256=image_sha256, folder=folder)

    @property
    def kind(self) -> str:
        return TRANSFORMATION

    def stored(self) -> dict[str, Any]:
        return {"name": self.name, "level": self.level, "seed": self.seed}

    def paint(self, image: Image) -> None:
        image[...] = self.render(image)[0]

    def render(self, image: Image) -> tuple[Image, Floats | None]:
        """Levels share their random numbers, so the sun and the wind stay put as they rise."""
        rng = rng_for(self.seed, self.image_sha256, self.name)
        transformation = find_transformation(self.name, self.folder)
        try:
            result = transformation.apply(image.copy(), self.level, rng)
            changed, matrix = result if isinstance(result, tuple) else (result, None)
            if changed.dtype != np.uint8 or changed.ndim != 3 or changed.shape[2] != 3:
                raise TypeError(f"it returned {changed.dtype} of shape {changed.shape}")
            if matrix is None and changed.shape != image.shape:
                raise ValueError("it changed the image's size, but gave no matrix")
            return changed, None if matrix is None else np.array(matrix, np.float64).reshape(3, 3)
        except Exception as error:
            if self.name in BUILT_IN:
                raise
            cause = f"failed with {describe(error)}"
            raise ProbeError(self.name, cause, _PLUGIN_CONTRACT) from error

    def describe(self, object_name: str) -> str:
        return f"{self.name} at level {self.level}"


def find_transformation(name: str, folder: Path) -> Transformation:
    if name in BUILT_IN:
        return BUILT_IN[name]
    if not is_plugin(name):
        remedy = f"Choose from {', '.join(BUILT_IN)}, or name your own as module:function."
        raise ProbeError("metamorphic.transformations", f"`{name}` is not known", remedy)
    function = load_plugin(name, folder)
    return Transformation(int(getattr(function, "levels", _PLUGIN_LEVELS)), function)


def plan_scenarios(settings: MetamorphicSettings, seed: int, folder: Path) -> list[Scenario]:
    preset = PRESETS[settings.preset]
    names = list(dict.fromkeys(settings.transformations or preset))
    chosen = settings.levels if isinstance(settings.levels, dict) else {}
    if unused := set(chosen) - set(names):
        cause = f"`{min(unused)}` is not among the transformations in use"
        raise ProbeError("metamorphic.levels", cause, "Add it to `transformations`, or remove it.")
    scenarios = []
    for name in names:
        highest = find_transformation(name, folder).levels
        top = preset.get(name, highest)
        count = min(settings.levels, top) if isinstance(settings.levels, int) else top
        levels = sorted(
            set(chosen.get(name) or (-(-top * n // count) for n in range(1, count + 1)))
        )
        if levels[-1] > highest:
            cause = f"`{name}` has no level {levels[-1]}"
            raise ProbeError("metamorphic.levels", cause, f"Choose from 1 to {highest}.")
        scenarios += [Scenario(name, level, seed) for level in levels]
    return scenarios
