"""What the faults of a production line have in common: a severity, limits and free parameters."""

from abc import abstractmethod
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from probe_assets.core.arrays import Floats, Image
from probe_assets.core.boxes import Window
from probe_assets.faults.protocol import Fault

Levels = NDArray[np.float32]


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

    def random(self) -> np.random.RandomState:
        """The same numbers at every severity. NumPy never changes this generator's stream."""
        return np.random.RandomState(self.seed)


class SurfaceFault(EverydayFault):
    """Something on one object. Its lengths follow that object."""

    reach: ClassVar[float] = 0.5
    """How far beyond the box it may paint, in object sides."""

    box: tuple[float, float, float, float]
    x: float = parameter(-0.4, 0.4)
    y: float = parameter(-0.4, 0.4)
    """Its place, from the box's centre, as shares of the box's width and height."""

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
        return float(np.sqrt((x2 - x1) * (y2 - y1)))

    def region(self, height: int, width: int) -> Window:
        margin = self.reach * self.side
        left, top = (int(np.floor(edge - margin)) for edge in self.box[:2])
        right, bottom = (int(np.ceil(edge + margin)) for edge in self.box[2:])
        return Window(top, left, bottom, right).intersection(Window(0, 0, height, width))

    def paint(self, image: Image) -> None:
        region, (x1, y1, x2, y2) = self.region(*image.shape[:2]), self.box
        if region.is_empty or self.severity == 0:
            return
        place_x, place_y = x1 + (0.5 + self.x) * (x2 - x1), y1 + (0.5 + self.y) * (y2 - y1)
        across = (np.arange(region.left, region.right) + 0.5 - place_x) / self.side
        down = (np.arange(region.top, region.bottom) + 0.5 - place_y) / self.side
        drawn = self.draw(
            image[region.slices].astype(np.float32),
            across.astype(np.float32)[None, :],
            down.astype(np.float32)[:, None],
        )
        image[region.slices] = np.clip(np.rint(drawn), 0, 255)

    def moved(self, source: Floats, target: Floats) -> Self:
        return replace(self, box=tuple(target[:4].tolist()))


class CameraFault(EverydayFault):
    """Something that happens to the whole frame. Its lengths follow the typical object."""

    is_local: ClassVar[bool] = False

    side: float
    """The dataset's median object side, in this image's pixels."""

    @abstractmethod
    def capture(self, image: Image) -> Image:
        """The frame as the faulty camera gives it. `image` must be left as it is."""

    def region(self, height: int, width: int) -> Window:
        return Window(0, 0, height, width)

    def paint(self, image: Image) -> None:
        if self.severity > 0:
            image[...] = self.capture(image)

    def moved(self, source: Floats, target: Floats) -> Self:
        zoom = np.sqrt(np.prod((target[2:4] - target[:2]) / (source[2:4] - source[:2])))
        return replace(self, side=self.side * float(zoom))
