"""Boxes, verdicts, errors and progress: the vocabulary that every other package shares."""
