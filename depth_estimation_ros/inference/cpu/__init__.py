"""The back ends for CPUs: OpenVINO and ONNX Runtime."""
