"""Follow the manual's recipe for a search method, in a copy of the package."""

import shutil
import sys

from tests.support import REPOSITORY, fenced_blocks, run

SEARCH = """
from pathlib import Path

from probe_assets.faults.registry import choose_faults
from probe_assets.search.plan import SearchPlan
from probe_assets.settings.root import Settings
from tests.support import image_under_test

settings = Settings(search={"method": "thrifty", "evaluations": 60})
plan = SearchPlan(settings, settings.search, choose_faults(["patch", "glare"], {}, Path()), 0.2)
tested = image_under_test([[80, 80, 120, 120, 0]])
print(plan.recorded()["method"]["name"])
for job in plan.jobs(tested.sample, tested.classes):
    print(*(row["kind"] for row in job.run(tested)["failures"]))
"""


def test_a_search_method_is_one_file_and_one_line(tmp_path):
    package = shutil.copytree(REPOSITORY / "probe_assets", tmp_path / "probe_assets")
    (tmp_path / "tests").symlink_to(REPOSITORY / "tests")
    (package / "search/methods/thrifty.py").write_text(fenced_blocks("docs/faults.md", "python")[1])
    names = package / "settings/measuring.py"
    line = "MethodName = Literal["
    names.write_text(names.read_text().replace(line, f'{line}"thrifty", '))
    printed = run(sys.executable, "-c", SEARCH, cwd=tmp_path).stdout
    assert printed.split() == ["thrifty", "patch", "glare"]
