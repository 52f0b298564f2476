"""Look for the mildest everyday fault that breaks each object, by following its margin."""

from probe_assets.search.methods.mildest.method import Mildest

__all__ = ["Mildest"]
