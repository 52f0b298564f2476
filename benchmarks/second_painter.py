"""Everyday faults as other programs paint them, with none of the product's code."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

FAULTS = (
    *("darker", "brighter", "colour_cast", "haze", "defocus", "motion"),
    *("low_resolution", "sensor_noise", "compression", "larger", "smaller"),
)
SURFACE_FAULTS = ("glare", "shadow", "scratch", "sticker", "smudge", "dirt")
NAMES = {"darker": "exposure", "brighter": "exposure", "larger": "scale", "smaller": "scale"}
_FINER = 4
"""Masks are drawn larger and shrunk, as Pillow does not smooth edges."""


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


def on_objects(image, boxes, fault, severity, rng):
    """A surface fault on every object, at that share of the product's default limit."""
    picture = Image.fromarray(image[..., ::-1])
    for box in boxes[:, :4]:
        side = float(np.sqrt(np.prod(box[2:] - box[:2])))
        window = np.rint(box + 1.5 * side * np.array([-1, -1, 1, 1])).astype(int)
        part, fine = picture.crop(window.tolist()), (box - np.tile(window[:2], 2)) * _FINER
        mask = Image.new("L", (part.width * _FINER, part.height * _FINER))
        place = fine[:2] + rng.uniform(0.2, 0.8, 2) * (fine[2:] - fine[:2])
        pen = ImageDraw.Draw(mask)
        colour, softness = _draw(pen, fault, severity, fine, place, side * _FINER, rng)
        mask = mask.reduce(_FINER).filter(ImageFilter.GaussianBlur(softness * side))
        blur = ImageFilter.BoxBlur(max(0.05 * severity * side * 3**0.5 - 0.5, 0))
        picture.paste(colour or part.filter(blur), window.tolist(), mask)
    return np.ascontiguousarray(np.asarray(picture)[..., ::-1])


def _draw(pen, fault, severity, box, place, side, rng):
    """Draws the fault's mask. Gives its colour, or None for a blur, and its edge's softness."""
    turn = rng.uniform(0, 2 * np.pi)
    ahead = np.array([np.cos(turn), np.sin(turn)])
    if fault == "glare":
        pen.circle(place, 0.33 * side, round(255 * 0.7 * severity))
        return "white", 0.08
    if fault == "shadow":
        pen.regular_polygon(
            (*place + 0.5 * side * ahead, 1.1 * side), 3, np.degrees(turn), round(127 * severity)
        )
        return "black", rng.uniform(0.01, 0.08)
    if fault == "scratch":
        for _ in range(rng.integers(1, 4)):
            ends = place + side * (np.outer([-0.5, 0.5], ahead) + rng.uniform(-0.25, 0.25, (2, 2)))
            pen.line(ends.ravel().tolist(), 210, max(round(0.04 * severity * side), 1))
        return ("gainsboro", "black")[rng.integers(2)], 0
    if fault == "sticker":
        pen.circle(place, side * np.sqrt(0.15 * severity / np.pi), 255)
        return tuple(rng.integers(256, size=3).tolist()), 0
    if fault == "smudge":
        pen.circle(place, 0.55 * side, 255)
        return None, 0.05
    radius = rng.uniform(0.03, 0.06)
    for _ in range(round(0.2 * severity / (np.pi * radius**2))):
        pen.circle(rng.uniform(box[:2], box[2:]), radius * side * rng.uniform(0.6, 1.3), 220)
    return tuple((rng.uniform(0.3, 1.2) * np.array([120, 90, 60])).astype(int).tolist()), 0.01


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
