"""Hand-written passes and ONNX forms. Each names the plain reference that tests hold it to."""
