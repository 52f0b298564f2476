"""Search one image for the patches that break a model, and replay patches found elsewhere."""
