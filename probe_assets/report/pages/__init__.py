"""The pages that open with a verdict and next steps: one file a kind of result."""
