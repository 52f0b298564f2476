"""The fast path: of a YOLO network's arithmetic, do only what a patch can have changed."""
