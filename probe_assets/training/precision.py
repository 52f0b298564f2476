"""Run a network's layers in bfloat16. Its weights and the loss stay in float32."""

from collections.abc import Callable
from typing import Any

import torch


def in_bfloat16(predict: Callable[..., Any]) -> Callable[..., Any]:
    def faster(*args: Any, **kwargs: Any) -> Any:
        with torch.autocast("cpu", torch.bfloat16):
            return _in_float32(predict(*args, **kwargs))

    return faster


def _in_float32(answer: Any) -> Any:
    if isinstance(answer, dict):
        return {name: _in_float32(part) for name, part in answer.items()}
    if isinstance(answer, list | tuple):
        return [_in_float32(part) for part in answer]
    return answer.float()
