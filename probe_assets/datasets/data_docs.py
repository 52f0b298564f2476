"""Data Docs that are the same bytes for the same data, so that DVC sees no change in them.

Great Expectations stamps its pages with the time, the time zone and random ids.
"""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from probe_assets.core.offline import go_offline

go_offline()

from great_expectations.core import RunIdentifier  # noqa: E402
from great_expectations.render.renderer import site_index_page_renderer  # noqa: E402

RUN = RunIdentifier(run_name="probe", run_time=datetime(1970, 1, 1, tzinfo=UTC))

_STAMPS = {
    rb"\d{8}T\d{6}\.\d{6}Z": b"19700101T000000.000000Z",
    rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ": b"1970-01-01T00:00:00Z",
    rb"(?<=-collapse-body)-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": b"",
}


class SortedIndex(site_index_page_renderer.SiteIndexPageRenderer):
    """In the order of the suites' names, not the filesystem's, and with no local time."""

    @classmethod
    def render(cls, index_links_dict: dict[str, Any]) -> Any:
        for section in ("expectations_links", "validations_links"):
            index_links_dict[section] = [
                link | {"run_time": None}
                for link in sorted(index_links_dict[section], key=lambda link: link["filepath"])
            ]
        return super().render(index_links_dict)  # type: ignore[no-untyped-call]


def site_config(folder: Path) -> dict[str, Any]:
    return {
        "class_name": "SiteBuilder",
        "show_how_to_buttons": False,
        "site_index_builder": {
            "class_name": "DefaultSiteIndexBuilder",
            "renderer": {"module_name": __name__, "class_name": SortedIndex.__name__},
        },
        "store_backend": {
            "class_name": "TupleFilesystemStoreBackend",
            # Unescaped, `$name` would be replaced by an environment variable.
            "base_directory": str(folder.absolute()).replace("$", r"\$"),
        },
    }


def remove_stamps(site: Path) -> None:
    for page in site.rglob("*.html"):
        content = page.read_bytes()
        for stamp, constant in _STAMPS.items():
            content = re.sub(stamp, constant, content)
        page.write_bytes(content)
