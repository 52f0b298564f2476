"""Open an image once, to prove that it is whole and to learn its size and looks."""

import hashlib
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.images import JPEG_END, decode_image, lacks_jpeg_end
from probe_assets.core.text_files import read_bytes
from probe_assets.datasets.appearance import THUMBNAIL_SIDE
from probe_assets.datasets.problems import Problems

_SAVE_AS_TRAINED = "Save it in 8 bits as JPEG or PNG, converted as the training images were."
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000")
_UNREADABLE = {
    rb"GIF8": ("is a GIF, whatever its name says", "Convert it to JPEG or PNG."),
    rb"....ftyp(hei|mif1)": ("is HEIC, whatever its name says", "Convert it to JPEG or PNG."),
    rb"II[*+]|MM\0[*+]": (
        "is a damaged TIFF, or one of floats or of more bands than a colour image's channels",
        _SAVE_AS_TRAINED,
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
    losses: Problems
    """What goes when it is decoded to one page of 8-bit colour."""


def inspect_image(path: Path) -> ImageFacts | ProbeError:
    try:
        str(path).encode()
        content = read_bytes(path, limits.IMAGE_BYTES)
        return _facts(content, path)
    except ProbeError as error:
        return error
    except UnicodeEncodeError:
        return ProbeError(ascii(str(path)), "its name is not UTF-8", "Rename it.")
    except Image.DecompressionBombError:
        return _too_large(path)
    # Once imported, Ultralytics retries what Pillow refuses with a plugin that may be absent.
    except (UnidentifiedImageError, ModuleNotFoundError):
        known = (found for start, found in _UNREADABLE.items() if re.match(start, content))
        return ProbeError(path, *next(known, ("is empty or not an image", "Replace or remove it.")))
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, RuntimeError) as error:
        cause = f"is cut off or damaged ({describe(error)})"
        return ProbeError(path, cause, "Copy it again, or remove it.")


def _facts(content: bytes, path: Path) -> ImageFacts:
    whole = content + JPEG_END if lacks_jpeg_end(content) else content
    with Image.open(io.BytesIO(whole), formats=_FORMATS) as image:
        width, height = image.size
        if width * height > limits.IMAGE_PIXELS:
            raise _too_large(path)
        if whole is not content and _is_cut_short(content):
            raise ValueError("the data ends before the last pixel")
        if image.mode in ("F", "I"):
            kind = "32-bit floats" if image.mode == "F" else "signed or 32-bit integers"
            raise ProbeError(path, f"holds {kind}, whose scale is unknown", _SAVE_AS_TRAINED)
        # Asked first, since reading a PNG's EXIF loads it, and Pillow loads 16-bit colour as 8.
        is_deep_png = image.format == "PNG" and ";16" in str(image.tile[:1])
        orientation = _exif_orientation(image)
        losses = _losses(image, path, is_deep_png)
        # Pillow already gives a TIFF's upright size.
        if orientation in (5, 6, 7, 8) and image.format != "TIFF":
            width, height = height, width
        image.draft(None, (8 * THUMBNAIL_SIDE, 8 * THUMBNAIL_SIDE))
        upright = ImageOps.exif_transpose(image)
    # The rarer formats have variants that Pillow reads and OpenCV does not, or turns otherwise.
    is_everyday = image.format in ("JPEG", "PNG")
    if not is_everyday and decode_image(content, path).shape[:2] != (height, width):
        raise ProbeError(path, "has an orientation that decoders disagree on", _SAVE_AS_TRAINED)
    picture = hashlib.sha256(upright.tobytes()).hexdigest()
    thumbnail = _in_8_bits(upright).convert("L").resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX)
    sha256 = hashlib.sha256(content).hexdigest()
    return ImageFacts(sha256, picture, height, width, orientation, thumbnail.tobytes(), losses)


def _exif_orientation(image: ImageFile.ImageFile) -> int:
    """Pillow also takes one from XMP. OpenCV, which decodes for the model, does not."""
    merged, stated = image.getexif(), Image.Exif()
    stated.load(image.info.get("exif", b""))
    if ExifTags.Base.Orientation not in getattr(image, "tag_v2", stated):
        merged.pop(ExifTags.Base.Orientation, None)
    return int(merged.get(ExifTags.Base.Orientation, 1))


def _losses(image: ImageFile.ImageFile, path: Path, is_deep_png: bool) -> Problems:
    tags, causes = getattr(image, "tag_v2", {}), {}
    # An MPO's further frames are previews or a second eye.
    if image.format != "MPO" and (pages := getattr(image, "n_frames", 1)) > 1:
        causes["image_pages"] = f"has {pages} pages, bands or frames, and only the first is used"
    if (bands := tags.get(ExifTags.Base.SamplesPerPixel, 0)) > (used := len(image.getbands())):
        causes["channels"] = f"has {bands} channels, and only the first {used} are used"
    if image.mode.startswith("I") or 16 in tags.get(ExifTags.Base.BitsPerSample, ()) or is_deep_png:
        levels = np.asarray(_in_8_bits(image).convert("RGB"))
        left = f"levels {levels.min()} to {levels.max()} of 255"
        causes["image_depth"] = f"is 16-bit, and only its high byte is used, which leaves {left}"
    if image.has_transparency_data and np.asarray(image.convert("RGBA"))[..., 3].min() < 255:
        causes["image_alpha"] = "has an alpha channel, which is dropped, so what it hides shows"
    losses = Problems()
    for code, cause in causes.items():
        losses.warn(code, path, cause, _SAVE_AS_TRAINED)
    return losses


def _in_8_bits(image: Image.Image) -> Image.Image:
    is_deep = image.mode.startswith("I")
    return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if is_deep else image


def _is_cut_short(jpeg: bytes) -> bool:
    """Only the end marker is missing if no pixel depends on what comes after the data."""
    endings = (JPEG_END, b"\x55" * 64 + JPEG_END)
    first, second = (Image.open(io.BytesIO(jpeg + end), formats=["JPEG"]) for end in endings)
    return first.tobytes() != second.tobytes()


def _too_large(path: Path) -> ProbeError:
    cause = f"has more than the limit of {limits.IMAGE_PIXELS:,} pixels"
    return ProbeError(path, cause, "Scale it down.")
