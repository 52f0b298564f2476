"""Search images for the mildest faults that break a model."""
