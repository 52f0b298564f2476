"""Argument parsing and printing. Workflows are imported inside commands, so that help is quick."""
