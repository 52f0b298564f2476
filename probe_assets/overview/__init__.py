"""A whole project's results together, and what they come to."""
