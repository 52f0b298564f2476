"""Check that a detector finds the same things in a transformed image."""
