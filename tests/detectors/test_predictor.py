import sys

import numpy as np

from tests.support import STARTER, run

REFERENCE_PASS = """
import sys
import cv2
import numpy as np
from probe_assets.detectors.model import find_model
from probe_assets.settings.model import ModelSettings

weights, image, out = sys.argv[1:]
np.save(out, find_model(weights, ModelSettings()).open().reference(cv2.imread(image)))
print(*sys.modules)
"""


def test_the_reference_pass_equals_predict_without_importing_torchvision(
    starter, dataset, tmp_path
):
    image, out = dataset.samples[0].path, tmp_path / "found.npy"
    loaded = run(sys.executable, "-c", REFERENCE_PASS, STARTER, image, out).stdout.split()
    assert "ultralytics" in loaded and "torchvision" not in loaded
    expected = starter.predict(image, conf=0.05, verbose=False)[0].boxes.data.numpy()
    assert len(expected)
    np.testing.assert_allclose(np.load(out), expected, atol=1e-3)
