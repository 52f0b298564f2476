"""The device on which PyTorch is asked to run."""

import os

import torch

from probe_assets.core.errors import ProbeError
from probe_assets.settings.model import GPU_WORKERS

_GPU_BYTES_A_PIXEL = 400
"""An estimate of what a mid-sized YOLO holds at once, for one pixel of its input."""
_LARGEST_BATCH = 32


def available(device: str) -> str:
    """For tests, `cpu:0` takes a GPU's path on CPU tensors."""
    if _is_gpu(device):
        if (torch.device(device).index or 0) >= torch.cuda.device_count():
            raise ProbeError("--device", f"PyTorch finds no `{device}`", "Use --device cpu.")
        torch.backends.cudnn.allow_tf32 = False  # Its rounding is coarser than a verdict's margin.
        torch.backends.cudnn.deterministic = True
    return device


def gpu_batch_size(device: str, input_hw: tuple[int, int]) -> int | None:
    """So that all the workers' batches take a quarter of its memory. None on a CPU."""
    if not _is_gpu(device):
        return None
    memory = torch.cuda.get_device_properties(device).total_memory
    frame = _GPU_BYTES_A_PIXEL * input_hw[0] * input_hw[1]
    return int(min(max(memory // (4 * GPU_WORKERS * frame), 1), _LARGEST_BATCH))


def has_bfloat16(device: str) -> bool:
    """Without the processor's own instructions it is emulated, and slower than float32."""
    if os.environ.get("PROBE_FLOAT32"):  # For results that must not depend on the processor.
        return False
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _is_gpu(device: str) -> bool:
    return torch.device(device).type == "cuda"
