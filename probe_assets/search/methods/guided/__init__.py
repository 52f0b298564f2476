"""Search for all of an image's objects at once, along the model's gradients where it has them."""

from probe_assets.search.methods.guided.method import Guided

__all__ = ["Guided"]
