"""Faults on one object, a file each."""
