"""Build training sets that hold no held-out image, and train on them with Ultralytics."""
