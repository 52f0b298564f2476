"""Open an image once, to prove that it is whole and to learn its size and looks."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.text_files import read_bytes

THUMBNAIL_SIDE = 24
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")


@dataclass(frozen=True, slots=True)
class ImageFacts:
    sha256: str
    picture: str
    """A hash of the pixels, which a change of metadata does not change."""
    height: int
    width: int
    orientation: int
    appearance: bytes


def inspect_image(path: Path) -> ImageFacts:
    content = read_bytes(path, limits.IMAGE_BYTES)
    too_large = ProbeError(
        path, f"has more than the limit of {limits.IMAGE_PIXELS:,} pixels", "Scale it down."
    )
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            width, height = image.size
            if width * height > limits.IMAGE_PIXELS:
                raise too_large
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            # Pillow already gives a TIFF's upright size.
            if orientation in (5, 6, 7, 8) and image.format != "TIFF":
                width, height = height, width
            image.draft(None, (8 * THUMBNAIL_SIDE, 8 * THUMBNAIL_SIDE))
            image.load()
            upright = ImageOps.exif_transpose(image)
    except Image.DecompressionBombError as error:
        raise too_large from error
    # Once imported, Ultralytics retries what Pillow refuses with a plugin that may be absent.
    except (UnidentifiedImageError, ModuleNotFoundError) as error:
        raise ProbeError(path, "is empty or not an image", "Replace or remove it.") from error
    except (OSError, SyntaxError, ValueError) as error:
        cause = f"is cut off or damaged ({describe(error)})"
        raise ProbeError(path, cause, "Copy it again, or remove it.") from error
    picture = hashlib.sha256(upright.tobytes()).hexdigest()
    if upright.mode.startswith("I"):
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    thumbnail = upright.convert("L").resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX)
    sha256 = hashlib.sha256(content).hexdigest()
    return ImageFacts(sha256, picture, height, width, orientation, thumbnail.tobytes())
