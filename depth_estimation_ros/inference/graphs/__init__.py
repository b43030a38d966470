"""Rewrites the model file's one ONNX graph into what each runtime needs."""
