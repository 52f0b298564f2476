"""Train a model, or retrain one on its failures, on field cases and on a new camera's frames."""

from probe_assets.training import threads  # noqa: F401  It must come before PyTorch.
