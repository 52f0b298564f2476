"""What a user may set: the keys of `params.yaml`, of `--settings FILE` and of the waivers."""
