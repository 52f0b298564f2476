"""Seeded close-ups of opened laptops, so that the demo needs no download."""
