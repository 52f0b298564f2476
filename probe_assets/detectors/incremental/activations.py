"""Activations that differ from the clean image's only inside a window.

A `Changed` stands in for a tensor inside a block's own `forward`. It supports what keeps a change
local; anything else raises, which is how the end of the local part of a network is found.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from probe_assets.core.boxes import Window


class Tape:
    """The clean pass records each operation's result; later passes meet them in the same order."""

    def __init__(self, recorded: list[Tensor]) -> None:
        self._recorded, self._position = recorded, 0

    def clean_result(self, values: Tensor) -> Tensor:
        if self._position == len(self._recorded):
            self._recorded.append(values)
        self._position += 1
        return self._recorded[self._position - 1]


@dataclass(slots=True)
class Changed:
    clean: Tensor
    window: Window
    values: Tensor
    tape: Tape

    @property
    def frame(self) -> Window:
        return Window(0, 0, *self.clean.shape[2:])

    def then(self, window: Window, values: Tensor) -> "Changed":
        return Changed(self.tape.clean_result(values), window, values, self.tape)

    def over(self, window: Window) -> Tensor:
        """The activations in any window; zero where it reaches outside the frame."""
        if window == self.window:
            return self.values
        shape = 1, self.clean.shape[1], window.height, window.width
        result = torch.empty(shape, memory_format=torch.channels_last)
        inside, changed = window.intersection(self.frame), window.intersection(self.window)
        if inside != window:
            result.zero_()
        if inside != changed:
            crop(result, inside.within(window)).copy_(crop(self.clean, inside))
        crop(result, changed.within(window)).copy_(crop(self.values, changed.within(self.window)))
        return result

    def chunk(self, chunks: int, dim: int) -> list["Changed"]:
        _require_channels(dim)
        pairs = zip(self.clean.chunk(chunks, dim), self.values.chunk(chunks, dim), strict=True)
        return [replace(self, clean=clean, values=values) for clean, values in pairs]

    def __add__(self, other: "Changed") -> "Changed":
        window = self.window.union(other.window)
        return self.then(window, self.over(window) + other.over(window))

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if function is not torch.cat or len(args) != 2:
            return NotImplemented
        parts, dim = args
        _require_channels(dim)
        window = reduce(Window.union, (part.window for part in parts))
        return parts[0].then(window, torch.cat([part.over(window) for part in parts], dim))


def crop(tensor: Tensor, window: Window) -> Tensor:
    return tensor[:, :, window.top : window.bottom, window.left : window.right]


def slid_inside(top: int, left: int, height: int, width: int, frame: Window) -> Window:
    """Slide rather than clip: each new shape costs a compiled kernel, so shapes must be few."""
    height, width = min(height, frame.height), min(width, frame.width)
    top, left = min(max(top, 0), frame.height - height), min(max(left, 0), frame.width - width)
    return Window(top, left, top + height, left + width)


def _require_channels(dim: int) -> None:
    if dim != 1:
        raise TypeError("only channels can be split or joined")
