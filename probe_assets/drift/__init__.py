"""Whether new, unlabelled frames differ from the held-out images, why, and which to label."""
