"""A model's detections on clean images, matched once, and every figure that follows from them."""
