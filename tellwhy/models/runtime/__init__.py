"""Encoders on a CPU: exported to ONNX once, and then run without torch."""
