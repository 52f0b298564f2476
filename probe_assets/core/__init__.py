"""Boxes, patches, verdicts and settings: the vocabulary that every other package shares."""
