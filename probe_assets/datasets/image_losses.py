"""What an image loses when it is decoded to one page of 8-bit colour."""

import re
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFile, TiffImagePlugin

SAVE_AS_TRAINED = "Save it in 8 bits as JPEG or PNG, converted as the model's training images were."


class Loss(NamedTuple):
    code: str
    cause: str
    remedy: str


class Storage(NamedTuple):
    pages: int
    bands: int
    is_deep: bool


def storage_of(image: ImageFile.ImageFile) -> Storage:
    """Asked before loading, since Pillow itself loads 16-bit colour as 8 bits."""
    # An MPO's further frames are previews or a second eye.
    pages = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    tags = getattr(image, "tag_v2", {})
    bits = tags.get(TiffImagePlugin.BITSPERSAMPLE, ())
    is_deep_png = image.format == "PNG" and re.search(";16", str(image.tile[:1]))
    is_deep = bool(image.mode.startswith("I") or 16 in bits or is_deep_png)
    return Storage(pages, tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 0), is_deep)


def losses_of(storage: Storage, image: Image.Image) -> list[Loss]:
    losses = []
    if storage.pages > 1:
        cause = f"has {storage.pages} pages, bands or frames, and only the first is used"
        losses.append(Loss("image_pages", cause, SAVE_AS_TRAINED))
    if storage.bands > len(image.getbands()):
        cause = f"has {storage.bands} channels, and only the first {len(image.getbands())} are used"
        losses.append(Loss("channels", cause, SAVE_AS_TRAINED))
    if storage.is_deep:
        levels = np.asarray(image) >> 8 if image.mode.startswith("I") else image.convert("RGB")
        low, high = np.min(np.asarray(levels)), np.max(np.asarray(levels))
        cause = f"is 16-bit, and only its high byte is used, which leaves levels {low} to {high}"
        losses.append(Loss("image_depth", f"{cause} of 255", SAVE_AS_TRAINED))
    if image.has_transparency_data and np.asarray(image.convert("RGBA"))[..., 3].min() < 255:
        cause = "has an alpha channel, which is dropped, so that what it hides can be seen"
        losses.append(Loss("image_alpha", cause, SAVE_AS_TRAINED))
    return losses
