import os
import shutil
import sys

import pytest
from filelock import FileLock
from hypothesis import settings
from playwright.sync_api import sync_playwright

from probe_assets.cli.main import main
from probe_assets.core.offline import go_offline
from probe_assets.core.progress import Progress
from probe_assets.datasets.reader import read_dataset
from probe_assets.demo.scenes import render_dataset
from probe_assets.execution.pools import LocalPool
from probe_assets.execution.start_up import collect_garbage_rarely
from tests.in_process import stages_in_process, yaml_parsed_once
from tests.projects import GIT_IDENTITY, build_project
from tests.support import SHARED, STARTER

go_offline()
collect_garbage_rarely()
os.environ.update(GIT_IDENTITY)
os.environ["PROBE_FLOAT32"] = "1"  # No test's outcome may depend on the processor.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # Threads that spin starve a test on the other core.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # The cores are taken, and each worker imports PyTorch.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


SLOW_FOLDERS = {"commands", "detectors", "pipeline", "released", "training"}
SLOW_FIXTURES = {"finished", "page", "probe", "shared", "yolo"}


def pytest_addoption(parser):
    parser.addoption(
        "--fast", action="store_true", help="Only tests with no model, project, browser or worker."
    )


def pytest_ignore_collect(collection_path, config):
    """By folder, since importing those tests takes longer than running many of the others."""
    return (config.option.fast and collection_path.name in SLOW_FOLDERS) or None


@pytest.fixture(scope="session", autouse=True)
def _own_state_folder(tmp_path_factory, worker_id):
    base = tmp_path_factory.getbasetemp()
    os.environ["XDG_STATE_HOME"] = str((base if worker_id == "master" else base.parent) / "state")


@pytest.fixture(scope="session", autouse=True)
def _no_workers_when_fast(request):
    """So a new test that runs a whole workflow leaves `--fast` with no mark to remember."""
    with pytest.MonkeyPatch.context() as patch:
        if request.config.option.fast:
            patch.setattr(LocalPool, "__init__", lambda *_, **__: pytest.skip("starts workers"))
        yield


def pytest_collection_modifyitems(config, items):
    """The longest file builds `finished` first, while the other process runs what needs none."""
    if config.option.fast:
        items[:] = [item for item in items if SLOW_FIXTURES.isdisjoint(item.fixturenames)]
    waiting = {item.path for item in items if "finished" in item.fixturenames}
    items.sort(key=lambda item: (item.path.name != "test_interruptions.py", item.path in waiting))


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


@pytest.fixture
def probe(monkeypatch, capfd, tmp_path):
    """Run the command in this process, in an empty folder."""
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["probe", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capfd.readouterr()

    return call


@pytest.fixture(scope="session")
def finished(scenes, tmp_path_factory, worker_id):
    """The folder round a project that has run the whole loop. Tests must not change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "finished"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "log.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            build_project(folder, scenes)
    return folder


@pytest.fixture
def project(finished, tmp_path):
    with yaml_parsed_once():
        yield shutil.copytree(finished / "screws", tmp_path / "my project")


@pytest.fixture
def in_process():
    with stages_in_process():
        yield


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. For one file only, since Playwright keeps an event loop running."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs `chromium` on the PATH")
    # Nothing but this machine resolves, so no page can fetch anything.
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1", "--disable-gpu"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1500, "height": 950}) as tab:
        tab.set_default_timeout(120_000)
        yield tab
