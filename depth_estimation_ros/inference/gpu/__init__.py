"""The back ends for NVIDIA GPUs: TensorRT and torch."""
