"""Look for each object's smallest breaking patch, by following that object's margin to failure."""

from probe_assets.search.methods.targeted.method import Targeted

__all__ = ["Targeted"]
