"""Open an image once, to prove that it is whole and to learn its size and looks."""

import hashlib
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.images import JPEG_END, decode_image, lacks_jpeg_end
from probe_assets.core.text_files import read_bytes
from probe_assets.datasets.appearance import THUMBNAIL_SIDE
from probe_assets.datasets.image_losses import SAVE_AS_TRAINED, Loss, losses_of, storage_of

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000")
_UNREADABLE = {
    rb"GIF8": ("is a GIF, whatever its name says", "Convert it to JPEG or PNG."),
    rb"....ftyp(hei|mif1)": ("is HEIC, whatever its name says", "Convert it to JPEG or PNG."),
    rb"II[*+]|MM\0[*+]": (
        "is a damaged TIFF, or one of floats or of more bands than a colour image's channels",
        SAVE_AS_TRAINED,
    ),
}


@dataclass(frozen=True, slots=True)
class ImageFacts:
    sha256: str
    picture: str
    """A hash of the pixels, which a change of metadata does not change."""
    height: int
    width: int
    orientation: int
    appearance: bytes
    losses: list[Loss]


def inspect_image(path: Path) -> ImageFacts:
    content = read_bytes(path, limits.IMAGE_BYTES)
    try:
        return _facts(content, path)
    except Image.DecompressionBombError as error:
        raise _too_large(path) from error
    # Once imported, Ultralytics retries what Pillow refuses with a plugin that may be absent.
    except (UnidentifiedImageError, ModuleNotFoundError) as error:
        known = (found for start, found in _UNREADABLE.items() if re.match(start, content))
        cause, remedy = next(known, ("is empty or not an image", "Replace or remove it."))
        raise ProbeError(path, cause, remedy) from error
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, RuntimeError) as error:
        cause = f"is cut off or damaged ({describe(error)})"
        raise ProbeError(path, cause, "Copy it again, or remove it.") from error


def _facts(content: bytes, path: Path) -> ImageFacts:
    whole = content + JPEG_END if lacks_jpeg_end(content) else content
    with Image.open(io.BytesIO(whole), formats=_FORMATS) as image:
        width, height = image.size
        if width * height > limits.IMAGE_PIXELS:
            raise _too_large(path)
        if whole is not content and _is_cut_short(content):
            raise ValueError("the data ends before the last pixel")
        storage = storage_of(image)
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        # Pillow already gives a TIFF's upright size.
        if orientation in (5, 6, 7, 8) and image.format != "TIFF":
            width, height = height, width
        image.draft(None, (8 * THUMBNAIL_SIDE, 8 * THUMBNAIL_SIDE))
        image.load()
        upright = ImageOps.exif_transpose(image)
        is_everyday = image.format in ("JPEG", "PNG")
    if image.mode in ("F", "I"):
        kind = "32-bit floats" if image.mode == "F" else "signed or 32-bit integers"
        raise ProbeError(path, f"holds {kind}, whose scale is unknown", SAVE_AS_TRAINED)
    # The rarer formats have variants that Pillow reads and OpenCV does not, or turns otherwise.
    if not is_everyday and decode_image(content, path).shape[:2] != (height, width):
        raise ProbeError(path, "has an orientation that decoders disagree on", SAVE_AS_TRAINED)
    picture = hashlib.sha256(upright.tobytes()).hexdigest()
    losses = losses_of(storage, upright)
    if upright.mode.startswith("I"):
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    thumbnail = upright.convert("L").resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX)
    sha256 = hashlib.sha256(content).hexdigest()
    return ImageFacts(sha256, picture, height, width, orientation, thumbnail.tobytes(), losses)


def _is_cut_short(jpeg: bytes) -> bool:
    """Only the end marker is missing if no pixel depends on what comes after the data."""
    endings = (JPEG_END, b"\x55" * 64 + JPEG_END)
    first, second = (Image.open(io.BytesIO(jpeg + end), formats=["JPEG"]) for end in endings)
    return first.tobytes() != second.tobytes()


def _too_large(path: Path) -> ProbeError:
    cause = f"has more than the limit of {limits.IMAGE_PIXELS:,} pixels"
    return ProbeError(path, cause, "Scale it down.")
