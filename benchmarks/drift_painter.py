"""Camera faults as other programs paint them, with none of the product's code."""

import io

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

FAULTS = (
    *("darker", "brighter", "colour_cast", "haze", "defocus", "motion"),
    *("low_resolution", "sensor_noise", "compression", "larger", "smaller"),
)
NAMES = {"darker": "exposure", "brighter": "exposure", "larger": "scale", "smaller": "scale"}


def amount_of(fault, severity, side):
    """In the product's units. Scale has no limit there, so 1.5 times stands for one."""
    return {
        "darker": -3 * severity,
        "brighter": severity,
        "colour_cast": 0.25 * severity,
        "haze": 0.6 * severity,
        "defocus": 0.06 * side * severity,
        "motion": 0.25 * side * severity,
        "low_resolution": 0.08 * side * severity,
        "sensor_noise": 16 * severity,
        "compression": round(100 - 85 * severity),
        "larger": 1.5**severity,
        "smaller": 1.5**-severity,
    }[fault]


def strength(name, amount):
    """How far an amount is from no fault."""
    return {"compression": 100 - amount, "scale": amount - 1}.get(name, amount)


def painted(image, boxes, fault, amount, turn, rng):
    """The frame and its boxes. `turn`, from 0 to 1, picks the hue, the grey or the angle."""
    height, width = image.shape[:2]
    pixels, picture = image.astype(np.float32), Image.fromarray(image[..., ::-1])
    if fault in ("darker", "brighter"):
        pixels = 255 * ((pixels / 255) ** 2.2 * 2**amount) ** (1 / 2.2)
    elif fault == "colour_cast":
        gains = np.ones(3)
        gains[np.random.default_rng(int(turn * 1e6)).permutation(3)[:2]] += amount, -amount
        pixels *= gains
    elif fault == "haze":
        pixels += amount * (120 + 100 * turn - pixels)
    elif fault == "defocus":
        pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(float(amount))))[..., ::-1]
    elif fault == "motion":
        pixels = ndimage.convolve(pixels, _streak(amount, np.pi * turn)[..., None])
    elif fault == "low_resolution":
        small = picture.resize((round(width / amount), round(height / amount)), Image.BOX)
        pixels = np.asarray(small.resize((width, height), Image.BILINEAR))[..., ::-1]
    elif fault == "sensor_noise":
        pixels += rng.normal(0, amount, pixels.shape)
    elif fault == "compression":
        picture.save(content := io.BytesIO(), "JPEG", quality=amount)
        pixels = np.asarray(Image.open(content))[..., ::-1]
    else:
        pixels, boxes = _zoomed(picture, boxes, amount)
    return np.ascontiguousarray(np.rint(pixels).clip(0, 255), np.uint8), boxes


def _streak(length, angle):
    reach = int(length / 2) + 2
    along = np.linspace(-length / 2, length / 2, 200)
    edges = np.arange(-reach, reach + 2) - 0.5
    return np.histogram2d(along * np.sin(angle), along * np.cos(angle), [edges, edges])[0] / 200


def _zoomed(picture, boxes, zoom):
    """From the top left corner. A wider view is filled with the frame's own reflection."""
    width, height = picture.size
    scaled = picture.resize((round(width * zoom), round(height * zoom)), Image.BICUBIC)
    lacking = [(0, max(height - scaled.height, 0)), (0, max(width - scaled.width, 0)), (0, 0)]
    pixels = np.pad(np.asarray(scaled), lacking, "symmetric")[:height, :width, ::-1]
    boxes = boxes.copy()
    boxes[:, :4] *= zoom
    for axis, edge in enumerate(scaled.size if zoom < 1 else ()):
        reflected = boxes.copy()
        reflected[:, [axis, axis + 2]] = 2 * edge - boxes[:, [axis + 2, axis]]
        boxes = np.vstack([boxes, reflected])
    boxes = boxes[(boxes[:, :2] + boxes[:, 2:4] < (2 * width, 2 * height)).all(axis=1)]
    boxes[:, :4] = boxes[:, :4].clip(0, (width, height) * 2)
    return pixels, boxes
