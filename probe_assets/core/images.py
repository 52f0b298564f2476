"""The one way that pixels are decoded."""

from pathlib import Path

import cv2
import numpy as np

from probe_assets.core.arrays import Image
from probe_assets.core.errors import ProbeError

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"


def lacks_jpeg_end(content: bytes) -> bool:
    return content.startswith(JPEG_START) and not content.endswith(JPEG_END)


def decode_image(content: bytes, origin: Path | str) -> Image:
    """Upright 8-bit BGR, whatever the file's orientation, depth and channels: as `cv2.imread`."""
    if lacks_jpeg_end(content):
        content += JPEG_END
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None
    if image is None:
        raise ProbeError(origin, "OpenCV cannot decode it", "Save it again as JPEG or PNG.")
    return np.asarray(image, dtype=np.uint8)


def shrink_to(image: Image, long_side: int) -> Image:
    """Resize as a detector's letterbox does; a smaller image is left as it is."""
    height, width = image.shape[:2]
    scale = long_side / max(height, width)
    if scale >= 1:
        return image
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_LINEAR), dtype=np.uint8)
