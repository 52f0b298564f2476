"""Paths and helpers that several test modules use."""

import contextlib
import hashlib
import re
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import psutil

from probe_assets import Patch, judge
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.base import Detector
from probe_assets.detectors.class_map import match_classes
from probe_assets.execution.unit import ImageUnderTest
from probe_assets.faults.patch import PARAMETERS
from probe_assets.pipeline.tools import tool_environment
from probe_assets.search.scores import score_by_fault, with_scores

REPOSITORY = Path(__file__).parents[1]
SHARED = REPOSITORY.parent / "shared"
STARTER = REPOSITORY / "models" / "starter" / "weights.pt"
PROBE = (sys.executable, "-m", "probe_assets")
ON_THIS_MACHINE = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}


def run(*command, cwd=None, status=0, **options):
    done = subprocess.run(
        [*map(str, command)],
        cwd=cwd,
        env=tool_environment(),
        capture_output=True,
        text=True,
        **options,
    )
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def wait_until(condition, seconds=300, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(pause)
    return found


def start_dask_worker(cluster, name, folder):
    start = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    flags = f"--host 127.0.0.1 --nthreads 1 --no-nanny --no-dashboard --name {name}"
    return subprocess.Popen([*start, *flags.split()], cwd=folder, stderr=subprocess.DEVNULL)


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def fenced_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / page).read_text(), flags=re.S)


def fingerprint(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).digest() for path in files}


def label_of(label_file, failure, image):
    kind, x, y, wide, high = np.loadtxt(label_file, ndmin=2)[failure["object"]]
    corners = np.array([x - wide / 2, y - high / 2, x + wide / 2, y + high / 2])
    return [[*(corners * (image.shape[1::-1] * 2)), kind]]


def assert_replays_in_plain_ultralytics(failures, model, root, imgsz):
    """Reads images and labels without the product's readers."""
    assert len(failures)
    for failure in failures.to_dict("records"):
        image = cv2.imread(str(root / failure["image"]))
        label = (root / failure["image"].replace("images/", "labels/")).with_suffix(".txt")
        truth = label_of(label, failure, image)
        patch = Patch(**{name: failure[name] for name in PARAMETERS})
        for picture, expected in ((image, "correct"), (patch.apply(image), failure["verdict"])):
            found = model.predict(picture, conf=0.05, imgsz=imgsz, verbose=False)[0]
            assert judge(truth, found.boxes.data.numpy()) == [expected], failure["id"]
        assert failure["budget"] == patch.budget(*image.shape[:2])


class RedFearingDetector(Detector):
    """Finds fixed boxes, less surely the redder their middles are. Red at `ghost` conjures one."""

    def __init__(self, truth, ghost=None):
        self.names, self.preprocessing = {0: "a", 1: "b"}, {}
        self.truth, self.ghost, self.batch_sizes = truth, ghost, []

    def detect(self, images):
        self.batch_sizes.append(len(images))
        return [self._one(image) for image in images]

    def _one(self, image):
        rows = [[*box[:4], 0.9 - _redness(image, box) / 40, box[4]] for box in self.truth]
        if self.ghost:
            rows.append([*self.ghost, _redness(image, self.ghost) / 60, 0])
        return np.array([row for row in rows if row[4] > 0.05]).reshape(-1, 6)


def _redness(image, box):
    x, y = int(box[0] + box[2]) // 2, int(box[1] + box[3]) // 2
    return max(image[y - 3 : y + 4, x - 3 : x + 4, 2].mean() - 100, 0)


def sample_of(truth=(), name="a.png", split=None, size=200, **fields):
    truth = np.array(truth, dtype=float).reshape(-1, 5)
    fields = {"sha256": name, "source": name, "group": name} | fields
    objects = np.arange(len(truth))
    return Sample(
        name, Path(name), split, height=size, width=size, truth=truth, objects=objects, **fields
    )


def image_under_test(truth, detector=None, image=None):
    sample = sample_of(truth)
    detector = detector or RedFearingDetector(sample.truth)
    image = np.full((200, 200, 3), 100, np.uint8) if image is None else image
    return ImageUnderTest(
        sample, image, detector, match_classes(detector.names, detector.names, {}, "fake")
    )


def scored(budgets):
    """A search's `objects` and `by_fault`, for objects that break at these patch budgets."""
    objects = pd.DataFrame({"image": "a", "object": range(len(budgets)), "budget": budgets})
    failures = objects.query("0 < budget < inf").assign(
        kind="patch", severity=np.nan, id="", description=""
    )
    objects = objects.assign(
        group=objects["object"],
        true_class="a",
        clean_verdict=np.where(objects.pop("budget"), "correct", "missed"),
        borderline=True,
        breaking_object_budget=1.0,
    )
    holds = objects[:0].assign(fault="", hold_rate=0.0)
    by_fault = score_by_fault(objects, failures, holds, ["patch"])
    return with_scores(objects, by_fault), by_fault


def visit(page, path):
    """What goes wrong in a browser's tab, and what is fetched, from now on."""
    troubles = []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog.message))
    page.on("request", lambda request: troubles.append(request.url))
    page.goto(path.as_uri())
    troubles.remove(path.as_uri())
    page.wait_for_function("[...document.images].every((image) => image.naturalWidth > 0)")
    return troubles
