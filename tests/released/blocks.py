"""A detector of red and blue blocks on grey. It counts whole pixels, so every CPU agrees on it."""

from pathlib import Path

import cv2
import numpy as np

NAMES = ("red", "blue")
_CHANNELS = (2, 0)
_FEWEST_PIXELS = 24


def make_detector(least_tint=12, full_tint=64):
    def find(image):
        levels, rows = image.astype(np.int64), []
        for class_id, channel in enumerate(_CHANNELS):
            tint = levels[..., channel] - levels[..., 1]
            _, regions, stats, _ = cv2.connectedComponentsWithStats(np.uint8(tint > least_tint))
            for region, (x, y, wide, high, pixels) in enumerate(stats.tolist()):
                if region and pixels >= _FEWEST_PIXELS:
                    box = np.s_[y : y + high, x : x + wide]
                    total = int(tint[box][regions[box] == region].sum())
                    confidence = min(total / (wide * high * full_tint), 1)
                    rows.append([x, y, x + wide, y + high, confidence, class_id])
        return np.array(sorted(rows), dtype=float).reshape(-1, 6)

    def detect(images):
        return [find(image) for image in images]

    detect.names = NAMES
    return detect


def weaker():
    return make_detector(least_tint=8, full_tint=120)


def brittle():
    """Any change at all blinds it, so every transformation leaves a failure."""
    known = {
        cv2.imread(str(path)).tobytes() for path in Path(__file__).parent.glob("data/*/*/*.png")
    }
    sighted = make_detector()

    def detect(images):
        return [sighted([one])[0] if one.tobytes() in known else [] for one in images]

    detect.names = NAMES
    return detect


def write_dataset(folder, counts, height=128, width=192):
    """Three blocks an image, on a chequer of greys that tells the scenes apart."""
    rng = np.random.RandomState(0)
    for split, count in counts.items():
        for part in ("images", "labels"):
            (folder / split / part).mkdir(parents=True)
        for index in range(count):
            greys = rng.randint(70, 170, (height // 16, width // 16, 1))
            image, labels = np.kron(greys, np.ones((16, 16, 3))).astype(np.uint8), ""
            for column in range(3):
                class_id, (wide, high) = rng.randint(2), rng.randint(14, 30, 2)
                x, y = 64 * column + rng.randint(8, 28), rng.randint(16, height - 46)
                image[y : y + high, x : x + wide, _CHANNELS[class_id]] += rng.randint(24, 44)
                box = np.array([x + wide / 2, y + high / 2, wide, high]) / ([width, height] * 2)
                labels += f"{class_id} {' '.join(f'{number:.6f}' for number in box)}\n"
            cv2.imwrite(str(folder / split / "images" / f"{split}{index}.png"), image)
            (folder / split / "labels" / f"{split}{index}.txt").write_text(labels)
    splits = "".join(f"{split}: {split}/images\n" for split in counts)
    (folder / "data.yaml").write_text(f"{splits}names: [{', '.join(NAMES)}]\n")
