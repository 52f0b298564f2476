"""Models behind one batched protocol: Ultralytics checkpoints, ONNX files and Python callables."""
