"""Search for all of an image's objects at once, by following each one's margins to failure."""

from probe_assets.search.driver import Method, Task
from probe_assets.search.everyday_space import EverydaySpace
from probe_assets.search.methods.guided.patches import SmallestPatches
from probe_assets.search.methods.guided.severity_search import MildestFaults
from probe_assets.search.patch_space import PatchSpace


def start(task: Task) -> Method:
    if isinstance(task.space, PatchSpace):
        return SmallestPatches(task, task.space)
    assert isinstance(task.space, EverydaySpace)
    return MildestFaults(task, task.space)
