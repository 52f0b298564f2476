"""The device on which PyTorch is asked to run."""

import torch

from probe_assets.core.errors import ProbeError


def available(device: str) -> str:
    if device != "cpu":
        if (torch.device(device).index or 0) >= torch.cuda.device_count():
            raise ProbeError("--device", f"PyTorch finds no `{device}`", "Use --device cpu.")
        torch.backends.cudnn.allow_tf32 = False  # Its rounding is coarser than a verdict's margin.
    return device


def has_bfloat16(device: str) -> bool:
    """Without the processor's own instructions it is emulated, and slower than float32."""
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
