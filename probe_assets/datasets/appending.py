"""Goes once its users import from `merging`."""

from probe_assets.datasets.merging import in_classes_of

__all__ = ["in_classes_of"]
