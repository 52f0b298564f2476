"""Decide whether a candidate is worse than the baseline."""
