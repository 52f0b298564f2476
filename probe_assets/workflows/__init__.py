"""One function a command or stage: paths and settings in, a result folder out."""
