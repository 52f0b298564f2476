"""Labelled images in, straight through: find the files, parse one format, check, return."""
