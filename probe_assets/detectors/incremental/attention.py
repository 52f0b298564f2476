"""YOLO11's attention without its changes of memory layout."""

from typing import Any

from torch import Tensor, nn


class ChannelsLastAttention(nn.Module):
    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.parts = attention

    def forward(self, source: Tensor) -> Tensor:
        parts, (images, channels, height, width) = self.parts, source.shape

        def as_map(by_head: Tensor) -> Tensor:
            return by_head.transpose(1, 2).reshape(images, height, width, channels).movedim(3, 1)

        rows = parts.qkv(source).movedim(1, 3).view(images, height * width, parts.num_heads, -1)
        sizes = [parts.key_dim, parts.key_dim, parts.head_dim]
        queries, keys, values = rows.transpose(1, 2).split(sizes, dim=3)
        attended = ((queries * parts.scale) @ keys.mT).softmax(dim=3) @ values
        result: Tensor = parts.proj(as_map(attended) + parts.pe(as_map(values)))
        return result
