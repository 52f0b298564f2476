"""Faults of the whole frame, a file each."""
