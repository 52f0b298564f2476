"""Result folders, their format versions, and migrations from earlier ones."""
