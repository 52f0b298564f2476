"""The path for a GPU: painting, decoding and verdicts, in batches that span images."""
