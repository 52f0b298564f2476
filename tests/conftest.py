import shutil

import pytest
from hypothesis import settings

from probe_assets.core.offline import go_offline
from probe_assets.core.progress import Progress
from probe_assets.datasets.reader import read_dataset
from probe_assets.demo.scenes import render_dataset
from tests.support import SHARED, STARTER

go_offline()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """The `data.yaml` of a few rendered laptops. Tests must not change it."""
    folder = tmp_path_factory.mktemp("scenes")
    return render_dataset(folder, {"train": 8, "val": 2, "test": 4}, holders=True, seed=77)


@pytest.fixture(scope="session")
def dataset(scenes):
    return read_dataset(scenes, Progress())


@pytest.fixture
def own_scenes(scenes, tmp_path):
    return shutil.copytree(scenes.parent, tmp_path / "scenes") / "data.yaml"


@pytest.fixture(scope="session")
def yolo():
    """Plain Ultralytics, imported with its network features off."""
    from probe_assets.detectors.checkpoint import prepare_ultralytics

    prepare_ultralytics()
    from ultralytics import YOLO

    return YOLO


@pytest.fixture(scope="session")
def starter(yolo):
    return yolo(STARTER)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "datasets").is_dir():
        pytest.skip("needs the public datasets and model in ../shared, which is not there")
    return SHARED
