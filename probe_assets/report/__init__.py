"""Pages, plots and plain sentences, from stored results."""
