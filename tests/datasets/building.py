"""Small datasets, written from a map of paths to contents."""

import json
import zlib

import numpy as np
from PIL import Image

from probe_assets import run_check
from probe_assets.core.progress import Progress
from probe_assets.datasets.reader import inspect_dataset

PICTURE = object()
"""Stands for a 100x50 image, different for each path."""
BOX = "1 0.5 0.5 0.2 0.4\n"
BOX_IN_PIXELS = [40, 15, 60, 35, 1]


def picture(seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 10, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((100, 50), Image.Resampling.BICUBIC)


def build(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is PICTURE:
            picture(zlib.crc32(name.encode())).save(path)
        elif isinstance(content, dict | list):
            path.write_text(json.dumps(content))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def read(data):
    return inspect_dataset(data, Progress())


def codes(dataset):
    return [problem.code for problem in dataset.problems]


def findings(data):
    """What `probe check` reports, as one line a problem."""
    problems = run_check(data)["problems"]
    return "\n".join("{severity} {code} {file}: {cause}".format(**problem) for problem in problems)


def splits(dataset):
    return [(sample.path.name, sample.split) for sample in dataset.samples]


def coco_of(*file_names, **annotation):
    """One bolt an image, at BOX_IN_PIXELS unless `annotation` says otherwise."""
    box = {"category_id": 1, "bbox": [40, 15, 20, 20]} | annotation
    return {
        "images": [{"id": n, "file_name": name} for n, name in enumerate(file_names)],
        "annotations": [{"id": n, "image_id": n} | box for n in range(len(file_names))],
        "categories": [{"id": 1, "name": "bolt"}],
    }


def voc_of(inside="<bndbox><xmin>40</xmin><ymin>15</ymin><xmax>60</xmax><ymax>35</ymax></bndbox>"):
    return f"<annotation><object><name>bolt</name>{inside}</object></annotation>"


def assert_boxes(sample, expected):
    np.testing.assert_allclose(sample.truth, np.reshape(expected, (-1, 5)), atol=1e-6)
