"""Change a whole image in ways that should not change what a detector finds in it."""
