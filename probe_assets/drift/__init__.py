"""Whether new, unlabelled frames differ from the labelled ones, why, and which to label."""
