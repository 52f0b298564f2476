"""`probe cache`: what is kept in the user's home."""

from typing import Annotated

from typer import Option

from probe_assets.cli import options as o
from probe_assets.cli.printing import print_message


def cache(
    clear: Annotated[bool, Option("--clear", help="Delete all that it holds.")] = False,
    as_json: o.Json = False,
) -> None:
    """Show or clear the cache of downloaded models.

    Example: probe cache --clear
    """
    from probe_assets.detectors.user_cache import CAP_BYTES, cache_folder, clear_cache, size_of

    if clear:
        clear_cache()
    folder = cache_folder()
    size = size_of(folder)
    message = f"{folder} holds {size / 1e6:,.0f} MB of at most {CAP_BYTES / 1e6:,.0f}."
    print_message(message, as_json, folder=str(folder), bytes=size, cap_bytes=CAP_BYTES)
