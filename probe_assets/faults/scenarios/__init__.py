"""The metamorphic paper's transformations of a whole image, and our indoor ones."""
