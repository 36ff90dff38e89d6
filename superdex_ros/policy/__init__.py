"""A learned policy: its observations, and inference with ONNX Runtime."""
