import base64
import shutil

import cv2
import nbclient
import nbformat
import numpy as np

from probe_assets.catalogue.reading import read_catalogue, read_findings
from tests.support import REPOSITORY, STARTER


def test_the_example_runs_and_shows_pictures(own_scenes, tmp_path, monkeypatch):
    own_scenes.parent.rename(tmp_path / "dataset")
    shutil.copy(STARTER, tmp_path / "best.pt")
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    notebook = nbformat.read(REPOSITORY / "docs/examples/failures.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)
    nbformat.write(notebook, tmp_path / "executed.ipynb")

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    catalogue, failure, _, exported = (one.data for one in outputs if "data" in one)
    assert catalogue["text/html"].count("<img") == 6
    jpeg = np.frombuffer(base64.b64decode(failure["image/jpeg"]), np.uint8)
    assert cv2.imdecode(jpeg, cv2.IMREAD_COLOR).std() > 10
    failures = len(read_catalogue(tmp_path / "found"))
    assert catalogue["text/plain"].startswith(f"<Catalogue of {failures} failures")
    # A review also has the false detections, and what is wrong with no fault.
    assert int(exported["text/plain"]) == len(read_findings(tmp_path / "found"))
