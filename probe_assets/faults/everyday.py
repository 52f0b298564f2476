"""What the faults of a production line have in common: a severity, limits and free parameters."""

import math
from abc import abstractmethod
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import cv2
import numpy as np

from probe_assets.core.arrays import Floats, Image
from probe_assets.core.boxes import Window, sides
from probe_assets.faults.drawing import Bounds, smoothstep
from probe_assets.faults.drawing import Levels as Levels
from probe_assets.faults.protocol import Fault

_LARGEST_ORDINARY_SIDE = 64
_GRAINS_A_SIDE = 36
_FEWEST_GRAINS_A_FRAME = 320


class Limit(NamedTuple):
    default: float
    low: float
    high: float


class Parameter(NamedTuple):
    low: float
    high: float
    wraps: bool


def limit(default: float, *, within: tuple[float, float]) -> Any:
    """Declare what severity 1 means, in the fault's own unit. Users may set it `within` bounds."""
    return field(default=default, metadata={Limit: Limit(default, *within)})


def parameter(low: float, high: float, *, wraps: bool = False) -> Any:
    """Declare a number that a search is free to choose. An angle `wraps` from high to low."""
    return field(metadata={Parameter: Parameter(low, high, wraps)})


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(parameter,))
@dataclass(frozen=True, kw_only=True)
class EverydayFault(Fault):
    """A subclass's fields are its stored numbers; it is made a frozen dataclass for that."""

    name: str
    severity: float
    """From 0, which changes nothing, to 1, which is the limit."""
    seed: int

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def limits(cls) -> dict[str, Limit]:
        return {one.name: one.metadata[Limit] for one in fields(cls) if Limit in one.metadata}

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        return {f.name: f.metadata[Parameter] for f in fields(cls) if Parameter in f.metadata}

    @property
    def kind(self) -> str:
        return self.name

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    def severity_cap(self, image: Image, box: Floats) -> float:
        """The highest severity that leaves the object in `box` recognisable.

        Beyond it, the fault neither counts against that object nor trains with its label.
        """
        return 1.0

    def random(self) -> np.random.RandomState:
        """The same numbers at every severity. NumPy never changes this generator's stream."""
        return np.random.RandomState(np.random.PCG64(self.seed))


class SurfaceFault(EverydayFault):
    """Something on one object. Its lengths follow that object."""

    reach: ClassVar[float] = 0.25
    """How far beyond the box it may paint, in object sides, unless it has its own `bounds`."""

    box: tuple[float, float, float, float]
    x: float = parameter(-0.4, 0.4)
    y: float = parameter(-0.4, 0.4)
    """Its place, from the box's centre, as shares of the box's width and height."""

    def __post_init__(self) -> None:
        # JSON gives the box back as a list, which cannot be hashed.
        object.__setattr__(self, "box", tuple(map(float, self.box)))

    @abstractmethod
    def draw(self, pixels: Levels, across: Levels, down: Levels) -> Levels:
        """New BGR levels, from 0 to 255, for the pixels round the object.

        `across` (a row) and `down` (a column) are each pixel's distance from the fault's place,
        in object sides.
        """

    @property
    def side(self) -> float:
        """The root of the box's area, in pixels."""
        x1, y1, x2, y2 = self.box
        return math.sqrt((x2 - x1) * (y2 - y1))

    @property
    def place(self) -> tuple[float, float]:
        """In pixels."""
        x1, y1, x2, y2 = self.box
        return x1 + (0.5 + self.x) * (x2 - x1), y1 + (0.5 + self.y) * (y2 - y1)

    def box_bounds(self, margin: float = 0.0) -> Bounds:
        (x1, y1, x2, y2), (x, y), side = self.box, self.place, self.side
        left, right = (x1 - x) / side, (x2 - x) / side
        top, bottom = (y1 - y) / side, (y2 - y) / side
        return left - margin, top - margin, right + margin, bottom + margin

    def bounds(self) -> Bounds:
        """What it may paint. The smaller this is, the less a detector has to compute again."""
        return self.box_bounds(self.reach)

    def on_object(self, across: Levels, down: Levels) -> Levels:
        """A weight of 1 on the object, which fades to 0 within `reach` of its box."""
        left, top, right, bottom = self.box_bounds()
        corner = 0.4 * min(right - left, bottom - top)
        beyond_x = np.maximum(np.maximum(left - across, across - right) + corner, 0)
        beyond_y = np.maximum(np.maximum(top - down, down - bottom) + corner, 0)
        beyond = np.sqrt(beyond_x**2 + beyond_y**2) - corner
        return smoothstep(1 - beyond / max(self.reach, 1e-6))

    def region(self, height: int, width: int) -> Window:
        if (side := self.side) == 0:
            return Window(0, 0, 0, 0)
        (x, y), (left, top, right, bottom) = self.place, self.bounds()
        return Window(
            math.floor(y + top * side),
            math.floor(x + left * side),
            math.ceil(y + bottom * side),
            math.ceil(x + right * side),
        ).intersection(Window(0, 0, height, width))

    def paint(self, image: Image) -> None:
        region, (x, y) = self.region(*image.shape[:2]), self.place
        if region.is_empty or self.severity == 0:
            return
        across = (np.arange(region.left, region.right) + 0.5 - x) / self.side
        down = (np.arange(region.top, region.bottom) + 0.5 - y) / self.side
        drawn = self.draw(
            image[region.slices].astype(np.float32),
            across.astype(np.float32)[None, :],
            down.astype(np.float32)[:, None],
        )
        if (grain := _grain(self.side, image)) > 1:
            # A detector that shrinks a large frame skips pixels, and would see a hairline whole.
            before = image[region.slices]
            drawn = before + cv2.blur((drawn - before).astype(np.float32), (grain, grain))
        image[region.slices] = np.rint(drawn).clip(0, 255)

    def moved(self, source: Floats, target: Floats) -> Self:
        return replace(self, box=tuple(target[:4].tolist()))


class CameraFault(EverydayFault):
    """Something that happens to the whole frame. Its lengths follow the typical object."""

    is_local: ClassVar[bool] = False

    follows_side: ClassVar[bool] = False
    """Its limit is a length in sides, so it is too strong for a smaller object."""

    side: float
    """The dataset's median object side, in this image's pixels."""

    @abstractmethod
    def capture(self, image: Image) -> Image:
        """The frame as the faulty camera gives it. `image` must be left as it is."""

    def severity_cap(self, image: Image, box: Floats) -> float:
        return min(sides(box[None]).item() / self.side, 1.0) if self.follows_side else 1.0

    def grain(self, image: Image) -> int:
        return _grain(self.side, image)

    def paint(self, image: Image) -> None:
        if self.severity > 0:
            image[...] = self.capture(image)

    def moved(self, source: Floats, target: Floats) -> Self:
        zoom = np.sqrt(np.prod((target[2:4] - target[:2]) / (source[2:4] - source[:2])))
        return replace(self, side=self.side * float(zoom))


def _grain(side: float, image: Image) -> int:
    """How many of the frame's pixels, each way, stand for one pixel of the sensor.

    It grows with large objects, or noise and JPEG blocks would vanish when a detector
    shrinks the frame. A frame that is small already is never made coarser.
    """
    if side <= _LARGEST_ORDINARY_SIDE:
        return 1
    coarsest = max(image.shape[:2]) / _FEWEST_GRAINS_A_FRAME
    return max(1, round(min(side / _GRAINS_A_SIDE, coarsest)))
