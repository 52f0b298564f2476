"""A YOLO network in three parts: a stem that is redone in a window, a dense neck, a sparse head."""

import contextlib
import copy
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from probe_assets.core.arrays import Image
from probe_assets.core.boxes import Window
from probe_assets.detectors.incremental.activations import Changed, Tape, crop, slid_inside
from probe_assets.detectors.incremental.attention import ChannelsLastAttention
from probe_assets.detectors.incremental.convolution import LocalConvolution
from probe_assets.detectors.incremental.head import HeadOutput, SparseHead
from probe_assets.detectors.incremental.merges import is_merge, split_merge

Activations = TypeVar("Activations", Tensor, Changed)
Adjust = Callable[[Any], Any]

SCORE_TOLERANCE = 1e-4
_BOX_TOLERANCE_PIXELS = 0.02
_KNOWN_HEADS = ("Detect", "v10Detect", "Segment", "Segment26", "Pose")
_WINDOW_SIZES = 20
_COARSEST_STRIDE = 32
# Fitted to where the two passes cost the same on YOLO11n.
_BREAK_EVEN_SHARE = 0.45
_PASS_OVERHEAD_PIXELS = 24_000


def _unchanged(activations: Any) -> Any:
    return activations


class IncrementalNetwork:
    """Raises, in any way, for an architecture that it does not know; then use the plain network."""

    def __init__(self, fused_network: Any, dtype: torch.dtype = torch.float32) -> None:
        *layers, head = copy.deepcopy(fused_network.model).requires_grad_(False)
        if type(head).__name__ not in _KNOWN_HEADS or head.end2end:
            raise TypeError(f"its head, {type(head).__name__}, is not a known one")
        self._sources = [layer.f for layer in (*layers, head)]
        self.input_channels: int = fused_network.yaml.get("channels", 3)
        self._dtype, self._kept = dtype, set(fused_network.save)
        self._layers = [_localised(layer.to(dtype)) for layer in layers]
        # Boxes stay in float32, since an IoU's margin may be a fraction of a pixel.
        head.cv2, head.cv3 = _localised(head.cv2), _localised(head.cv3.to(dtype))
        self.head, self.stride = SparseHead(head), int(head.stride.max())
        stem_channels = self._channels_of_local_layers()
        self._stem_length = len(stem_channels)
        self._projections = self._split_merges(stem_channels)

    def __call__(self, inputs: Tensor, floor: float) -> HeadOutput:
        return self.head(self.features(inputs), floor)

    def features(self, inputs: Tensor, adjust: Adjust = _unchanged) -> list[Tensor]:
        """What the head reads. Each layer's output passes through `adjust`."""
        return self._neck(self._stem(inputs.to(self._dtype), adjust), adjust)

    @torch.inference_mode()
    def dense(self, fitted: Sequence[Image], floor: float) -> HeadOutput:
        return self(as_input(np.stack(fitted)), floor)

    def prepare(
        self, clean: Image, floor: float, *, always_windows: bool = False
    ) -> Callable[[Sequence[Image]], HeadOutput]:
        recorded: list[Tensor] = []
        clean_input, frame = as_input(clean[None]), Window(0, 0, *clean.shape[:2])

        @torch.inference_mode()
        def infer(fitted: Sequence[Image]) -> HeadOutput:
            windows = [_window_round_changes(clean, image) for image in fitted]
            if not (always_windows or _windows_are_cheaper(windows, frame)):
                return self.dense(fitted, floor)
            if not recorded:
                self._stem(Changed(clean_input, frame, clean_input, Tape(recorded)))
            stems = []
            for image, window in zip(fitted, windows, strict=True):
                values = as_input(image[None, *window.slices])
                stems.append(self._stem(Changed(clean_input, window, values, Tape(recorded))))
            outputs = {i: _stacked([stem[i] for stem in stems]) for i in stems[0]}
            return self.head(self._neck(outputs), floor)

        return infer

    def _stem(
        self, activations: Activations, adjust: Adjust = _unchanged
    ) -> dict[int, Activations]:
        outputs = {}
        for index, layer in enumerate(self._layers[: self._stem_length]):
            activations = adjust(layer(activations))
            if index in self._projections:
                outputs[index] = self._projections[index](activations)
            elif index in self._kept:
                outputs[index] = activations
        return outputs | {self._stem_length - 1: activations}

    def _neck(self, outputs: dict[int, Tensor], adjust: Adjust = _unchanged) -> list[Tensor]:
        def inputs_of(index: int) -> Any:
            source = self._sources[index]
            if isinstance(source, int):
                return outputs[source if source >= 0 else index + source]
            return [outputs[one if one >= 0 else index + one] for one in source]

        for index in range(max(outputs) + 1, len(self._layers)):
            outputs[index] = adjust(self._layers[index](inputs_of(index)))
            if index - 1 not in self._kept:
                del outputs[index - 1]
        return list(inputs_of(len(self._layers)))

    def _split_merges(self, stem_channels: list[int]) -> dict[int, LocalConvolution]:
        reused = [one for source in self._sources if source != -1 for one in np.ravel(source)]
        projections = {}
        for index in range(self._stem_length, len(self._layers) - 2):
            layers = self._layers[index : index + 3]
            if is_merge(layers) and not {index, index + 1} & self._kept:
                fine = self._sources[index + 1][-1]
                if 0 <= fine < self._stem_length - 1 and reused.count(fine) == 1:
                    split = split_merge(layers[-1], stem_channels[fine])
                    projections[fine], self._layers[index : index + 3] = split
        return projections

    @torch.inference_mode()
    def _channels_of_local_layers(self) -> list[int]:
        blank = as_input(np.zeros((1, 64, 64, self.input_channels), np.uint8)).to(self._dtype)
        activations = Changed(blank, Window(0, 0, 64, 64), blank, Tape([]))
        channels = []
        with contextlib.suppress(TypeError, AttributeError):
            for layer, source in zip(self._layers, self._sources, strict=False):
                # On the coarsest grid a window soon covers everything, and only costs copies.
                if source != -1 or activations.window.height <= 64 // _COARSEST_STRIDE:
                    break
                activations = layer(activations)
                channels.append(activations.values.shape[1])
        return channels


@torch.inference_mode()
def check_against_full_pass(fast: IncrementalNetwork, network: Any) -> None:
    """Raise unless a batch, changed in the middle and at corners, equals single full passes."""
    rng = np.random.default_rng(0)
    coarse = rng.integers(0, 256, (12, 16, 3), dtype=np.uint8)
    clean = np.asarray(cv2.resize(coarse, (256, 192), interpolation=cv2.INTER_CUBIC), np.uint8)
    clean = clean[..., : fast.input_channels].copy()
    variants = []
    for window in (Window(0, 0, 9, 21), Window(75, 101, 108, 126), Window(150, 221, 192, 256)):
        variants.append(clean.copy())
        variants[-1][window.slices] ^= 0x55
    alone = [raw_output(network(as_input(variant[None]))) for variant in variants]
    expected = torch.cat(alone).transpose(1, 2)
    scores = expected[..., 4 : 4 + len(network.names)]
    # A floor that some anchors pass, even in a network that detects nothing in noise.
    floor = float(scores.amax(dim=2).quantile(0.9)) * 0.999
    found = fast.prepare(clean, floor, always_windows=True)(variants)
    needed = found.xyxy.isfinite().all(dim=2)
    centres, halves = expected[needed][:, :2], expected[needed][:, 2:4] / 2
    score_error = float((found.scores - scores).abs().max())
    xyxy = torch.cat([centres - halves, centres + halves], dim=1)
    box_error = float((found.xyxy[needed] - xyxy).abs().max())
    if not (score_error <= SCORE_TOLERANCE and box_error <= _BOX_TOLERANCE_PIXELS):
        raise ValueError(f"it is off by {score_error:.1e} in score and {box_error:.1e} px")


def as_input(images: Image) -> Tensor:
    """From images x height x width x BGR or grey, to RGB in 0..1, channels last in memory."""
    count, height, width, channels = images.shape
    rows = images.reshape(count * height, width, channels)
    rgb = cv2.cvtColor(rows, cv2.COLOR_BGR2RGB) if channels == 3 else np.ascontiguousarray(rows)
    return torch.from_numpy(rgb).view(images.shape).permute(0, 3, 1, 2).float().div_(255)


def raw_output(output: Any) -> Tensor:
    while not isinstance(output, Tensor):
        output = output[0]
    return output


def _localised(module: Any) -> Any:
    """Swap each of Ultralytics' fused `Conv` modules for one that also takes a window."""
    if type(module).__name__ in ("Conv", "DWConv") and not hasattr(module, "bn"):
        return LocalConvolution(module.conv, module.act)
    if type(module) is nn.Conv2d:
        return module
    for name, child in module.named_children():
        setattr(module, name, _localised(child))
    return ChannelsLastAttention(module) if type(module).__name__ == "Attention" else module


def _window_round_changes(clean: Image, image: Image) -> Window:
    height, width, channels = clean.shape
    left, top, wide, high = cv2.boundingRect(cv2.absdiff(clean, image).reshape(height, -1))
    left, right = left // channels, -(-(left + wide) // channels)
    step = max(max(height, width) // _WINDOW_SIZES, 8)
    side = -(-max(high, right - left, 1) // step) * step
    return slid_inside(top, left, side, side, Window(0, 0, height, width))


def _windows_are_cheaper(windows: Sequence[Window], frame: Window) -> bool:
    """Each window takes a pass of its own through the stem, where whole frames share one."""
    changed = sum(window.height * window.width for window in windows)
    further_passes = (len(windows) - 1) * _PASS_OVERHEAD_PIXELS
    return changed + further_passes <= _BREAK_EVEN_SHARE * len(windows) * frame.height * frame.width


def _stacked(parts: list[Changed]) -> Tensor:
    batch = parts[0].clean.expand(len(parts), -1, -1, -1).clone(memory_format=torch.channels_last)
    for row, part in enumerate(parts):
        crop(batch[row : row + 1], part.window).copy_(part.values)
    return batch
