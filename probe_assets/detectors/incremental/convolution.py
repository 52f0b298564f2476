"""A convolution with its activation, on whole tensors or on just the part that changed."""

import copy
from functools import cached_property
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from probe_assets.core.boxes import Window
from probe_assets.detectors.incremental.activations import Changed, slid_inside


class LocalConvolution(nn.Module):
    def __init__(self, conv: Any, activation: nn.Module) -> None:
        super().__init__()
        self.conv, self.activation = conv, activation
        (self.kernel,), (self.stride,), (self.padding,) = (
            set(pair) for pair in (conv.kernel_size, conv.stride, conv.padding)
        )
        if conv.dilation != (1, 1) or conv.padding_mode != "zeros":
            raise TypeError("only plain zero-padded convolutions are known")
        self._bias = None if conv.bias is None else conv.bias.detach()
        self._geometry = [self.stride] * 2, [1, 1], conv.groups
        # oneDNN applies the activation while the result is still in registers.
        fusable = {nn.SiLU: "swish", nn.Identity: "none"}
        self._fused = (
            fusable.get(type(activation)) if torch.backends.mkldnn.is_available() else None
        )
        self._by_shape: dict[tuple[torch.Size, int], Tensor] = {}
        self._by_layout: dict[bytes, Tensor] = {}

    def forward(self, source: Tensor | Changed) -> Tensor | Changed:
        if isinstance(source, Tensor):
            if source.requires_grad and torch.is_grad_enabled():
                return self._differentiably(source)
            return self._convolve(source, self.padding)
        if self.kernel == self.stride == 1 and not self.padding:
            return source.then(source.window, self._convolve(source.values, padding=0))
        height, width = (
            (side + 2 * self.padding - self.kernel) // self.stride + 1
            for side in source.clean.shape[2:]
        )
        frame = Window(0, 0, height, width)
        if source.window == source.frame:
            return source.then(frame, self._convolve(source.values, self.padding))

        top, left = (
            -((self.kernel - 1 - self.padding - edge) // self.stride) for edge in source.window[:2]
        )
        height, width = (
            (side + self.kernel - 2) // self.stride + 1
            for side in (source.window.height, source.window.width)
        )
        affected = slid_inside(top, left, height, width, frame)
        needed = Window(
            *(edge * self.stride - self.padding for edge in affected[:2]),
            *((edge - 1) * self.stride - self.padding + self.kernel for edge in affected[2:]),
        )
        return source.then(affected, self._convolve(source.over(needed), padding=0))

    def _differentiably(self, source: Tensor) -> Tensor:
        keeps_size = self.stride == 1 and self.kernel == 2 * self.padding + 1
        if keeps_size:
            summed = _LinearMap.apply(source, *self._with_transpose)
        else:
            summed = self.conv(source)
        # In place, autograd would first have to copy what the activation overwrites.
        is_silu = isinstance(self.activation, nn.SiLU)
        return cast(Tensor, functional.silu(summed) if is_silu else self.activation(summed))

    @cached_property
    def _with_transpose(self) -> tuple["LocalConvolution", "LocalConvolution"]:
        """The bare convolution, and the one that carries a gradient back through it."""
        transposed = copy.deepcopy(self.conv)
        by_group = self.conv.weight.detach().unflatten(0, (self.conv.groups, -1))
        transposed.weight.data = by_group.transpose(1, 2).flatten(0, 1).flip(2, 3).contiguous()
        transposed.bias = None
        return LocalConvolution(self.conv, nn.Identity()), LocalConvolution(
            transposed, nn.Identity()
        )

    def _convolve(self, source: Tensor, padding: int) -> Tensor:
        source = source.contiguous(memory_format=torch.channels_last)
        if self._fused is None:
            stride, dilation, groups = self._geometry
            result = self.activation(
                functional.conv2d(
                    source, self.conv.weight, self._bias, stride, padding, dilation, groups
                )
            )
        else:
            result = torch.ops.mkldnn._convolution_pointwise.default(
                source,
                self._packed(source.shape, padding),
                self._bias,
                [padding] * 2,
                *self._geometry,
                self._fused,
                [],
                "",
            )
        return cast(Tensor, result)

    def _packed(self, shape: torch.Size, padding: int) -> Tensor:
        """oneDNN picks a layout by shape and CPU; converting to it costs more than convolving."""
        if (shape, padding) not in self._by_shape:
            packed = torch.ops.mkldnn._reorder_convolution_weight(
                self.conv.weight.detach(), [padding] * 2, *self._geometry, list(shape)
            )
            layout = torch.ops.mkldnn._get_mkldnn_serialized_md(packed).numpy().tobytes()
            self._by_shape[shape, padding] = self._by_layout.setdefault(layout, packed)
        return self._by_shape[shape, padding]


class _LinearMap(torch.autograd.Function):
    """Both ways on packed weights. Autograd's own convolutions take twice as long on one thread."""

    @staticmethod
    def forward(context: Any, source: Tensor, forward: nn.Module, transpose: nn.Module) -> Tensor:
        context.transpose = transpose
        return cast(Tensor, forward(source))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.transpose(*gradients), None, None
