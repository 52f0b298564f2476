"""Goes once its users import from `reader`."""

from probe_assets.datasets.reader import NO_SPLIT

__all__ = ["NO_SPLIT"]
