"""Models as ONNX graphs. ``folder`` and ``runtime`` need no torch."""
