"""The shipped kind of network on the CPU, in under half of ONNX Runtime's time and with the same result."""

from clearfringe.denoising.compact.network import CompactRunner

__all__ = ["CompactRunner"]
