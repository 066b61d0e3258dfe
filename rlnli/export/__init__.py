"""Models as ONNX graphs. ``runtime`` needs no torch."""
