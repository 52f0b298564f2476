"""TRANSITIONAL."""

from probe_assets.overview.result import ProjectResult, VersionResults

HEADER = ProjectResult(versions={}).table().header


def version_rows(versions):
    return ProjectResult(versions=versions).table().rows


def metrics_of(version):
    place = {"parent": "", "dataset": "", "archived": False, "baseline": False}
    return VersionResults.model_validate(place | version).scores()


unlike_searches = None
