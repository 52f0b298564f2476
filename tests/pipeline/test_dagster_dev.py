"""The real `dagster dev`, driven through headless Chromium and its GraphQL endpoint."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import urllib.request

import psutil
import pytest
from playwright.sync_api import expect

from probe_assets.pipeline.tools import tool_environment
from tests.in_process import stale_stages
from tests.support import is_alive, wait_until


class Dagster:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(self, query):
        body, kind = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
        with self._opener.open(urllib.request.Request(f"{self.url}/graphql", body, kind)) as reply:
            return json.load(reply)["data"]

    def assets_that_are_not_fresh(self):
        with contextlib.suppress(OSError):
            if nodes := self.ask("{assetNodes {assetKey {path} staleStatus}}")["assetNodes"]:
                return {
                    "/".join(n["assetKey"]["path"]) for n in nodes if n["staleStatus"] != "FRESH"
                }
        return None

    def reload(self):
        self.ask(
            'mutation {reloadRepositoryLocation(repositoryLocationName: "probe") {__typename}}'
        )

    def runs(self):
        return self.ask("{runsOrError {... on Runs {results {id status}}}}")["runsOrError"][
            "results"
        ]

    def wait_for_run(self, count):
        def ended():
            statuses = [one["status"] for one in self.runs()]
            is_over = len(statuses) == count and statuses[0] in ("SUCCESS", "FAILURE", "CANCELED")
            return is_over and statuses[0]

        return wait_until(ended, pause=1)


@pytest.fixture
def dagster(project):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [sys.executable, "-m", "dagster", "dev", "--host", "127.0.0.1", "--port", str(port)]
    environment = tool_environment() | {"PWD": str(project), "SHELL": "/bin/sh"}
    server = subprocess.Popen(command, cwd=project, env=environment, start_new_session=True)
    yield Dagster(port)
    children = psutil.Process(server.pid).children(recursive=True)
    os.killpg(server.pid, signal.SIGKILL)
    for child in filter(is_alive, children):
        child.kill()
    server.wait()


def test_a_day_in_dagster(project, dagster, page, tmp_path):
    def set_stability_patches(count):
        (project / "params.yaml").write_text(params.replace("patches: 6", f"patches: {count}"))
        dagster.reload()

    def materialise_stability():
        page.goto(f"{dagster.url}/assets/v1/stability")
        page.get_by_role("button", name="Materialize", exact=False).first.click()

    # DVC made these results, and this Dagster has never run anything.
    wait_until(lambda: dagster.assets_that_are_not_fresh() == set(), pause=2)
    assert dagster.runs() == []

    params = (project / "params.yaml").read_text()
    set_stability_patches(50_000)
    assert dagster.assets_that_are_not_fresh() >= {"v1/stability", "v2/stability", "study"}
    page.add_init_script("localStorage.setItem('communityNux', '1')")
    materialise_stability()
    wait_until((project / "results/stability/.v1.partial/result").exists)
    (dvc,) = (p for p in psutil.Process().children(True) if is_alive(p) and "repro" in p.cmdline())
    working = [dvc, *dvc.children(recursive=True)]
    dagster.ask(f'mutation {{terminateRun(runId: "{dagster.runs()[0]["id"]}") {{__typename}}}}')
    assert dagster.wait_for_run(1) == "CANCELED"
    wait_until(lambda: not any(map(is_alive, working)), seconds=30)
    assert not (project / "results/stability/v1").exists()

    set_stability_patches(7)
    materialise_stability()
    assert dagster.wait_for_run(2) == "SUCCESS"
    assert not any(stage.endswith("@v1") for stage in stale_stages(project))
    assert not any(key.startswith("v1/") for key in dagster.assets_that_are_not_fresh())

    page.goto(f"{dagster.url}/assets/v1/search")
    for text in ("verdict", "robustness", "report.html", "are right when clean"):
        expect(page.get_by_text(text).first).to_be_in_viewport(timeout=60_000)
    page.screenshot(path=tmp_path / "asset.png")
    metadata = page.locator("div:has(> table)", has_text="are right when clean")
    assert metadata.evaluate("box => box.scrollWidth <= box.clientWidth"), "the headline is cut off"
    page.get_by_text("Show Markdown").first.click()
    picture = page.locator("img[src^='data:image/jpeg']").first
    expect(picture).to_have_js_property("complete", True, timeout=60_000)
    assert picture.evaluate("image => image.naturalWidth") > 0

    page.goto(f"{dagster.url}/locations/probe/jobs/retrain_next/playground")
    page.locator(".CodeMirror-line", has_text="parent").click()
    expect(page.get_by_text("added to params.yaml").first).to_be_visible(timeout=60_000)
    page.screenshot(path=tmp_path / "launchpad.png")

    with (project / "waivers.yaml").open("a") as waivers:
        waivers.write("# edited\n")
    wait_until(lambda: "v2/gate" in dagster.assets_that_are_not_fresh(), pause=2)
    page.goto(f"{dagster.url}/assets/v2/gate?view=checks")
    expect(page.get_by_text("DVC calls this stale").first).to_be_visible(timeout=60_000)
    page.screenshot(path=tmp_path / "stale.png")
    (project / "inbox").mkdir()
    (project / "inbox/cut.pt").write_text("PK")
    assert dagster.wait_for_run(3) == "FAILURE"
    page.goto(f"{dagster.url}/runs/{dagster.runs()[0]['id']}")
    expect(page.get_by_text("cut.pt: is cut off").first).to_be_visible(timeout=60_000)
    page.screenshot(path=tmp_path / "inbox.png")
