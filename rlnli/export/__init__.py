"""Models as ONNX graphs. Only ``tracing`` imports torch."""
