"""Stands in for TensorRT beside libcuda.c. An engine is the graph itself, run on the CPU.

FAKE_TENSORRT is JSON: "version", a fault for "fp16" or "fp32" engines, a "gate" file that a build waits for,
and a "log" file that gets a line for each build.
"""

import ctypes
import json
import os
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from fp16_on_cpu import fp16_session

_OPTIONS = json.loads(os.environ.get("FAKE_TENSORRT", "{}"))
__version__ = _OPTIONS.get("version", "11.0.0")
float32 = np.dtype("float32")
nptype = np.dtype
NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=1)
BuilderFlag = SimpleNamespace(TF32="TF32")
if __version__.startswith("10."):
    BuilderFlag.FP16, BuilderFlag.PREFER_PRECISION_CONSTRAINTS = "FP16", "PREFER"


class Logger:
    ERROR = 1

    def __init__(self, severity):
        pass


class OnnxParser:
    def __init__(self, network, logger):
        self.network = network

    def parse(self, content):
        self.network.content = content
        self.network.layers = [_Layer(node.name) for node in onnx.load_from_string(content).graph.node]
        self.network.num_layers, self.network.get_layer = (
            len(self.network.layers),
            self.network.layers.__getitem__,
        )
        return True


class _Layer:
    precision = None

    def __init__(self, name):
        self.name = name

    def get_output(self, index):
        return SimpleNamespace(dtype=float32)

    def set_output_type(self, index, kind):
        assert kind == self.precision


class Builder:
    def __init__(self, logger):
        pass

    def create_network(self, flags):
        return SimpleNamespace(is_typed=bool(flags & 2))

    def create_builder_config(self):
        flags = {"TF32"}
        return SimpleNamespace(flags=flags, set_flag=flags.add, clear_flag=flags.discard)

    def build_serialized_network(self, network, config):
        assert not (network.is_typed and config.flags)
        precision = "fp16" if "FP16" in config.flags or b".fp16" in network.content else "fp32"
        if "log" in _OPTIONS:
            exact = [layer.name for layer in network.layers if layer.precision is not None]
            entry = {"precision": precision, "typed": network.is_typed, "exact": exact, "pid": os.getpid()}
            with open(_OPTIONS["log"], "a") as log:
                log.write(json.dumps(entry) + "\n")
        while "gate" in _OPTIONS and not Path(_OPTIONS["gate"]).exists():
            time.sleep(0.05)
        fault = _OPTIONS.get(precision, "none")
        if fault == "crash":
            os.kill(os.getpid(), 9)
        return f"{fault}\n".encode() + network.content


class Runtime:
    def __init__(self, logger):
        pass

    def deserialize_cuda_engine(self, plan):
        fault, _, content = plan.partition(b"\n")
        return _Engine(fault.decode(), content) if fault in (b"none", b"wrong", b"nan") else None


class _Engine:
    """It is its own execution context."""

    def __init__(self, fault, content):
        model = onnx.load_from_string(content)
        self.fault, self.session, self.addresses = fault, fp16_session(model), {}
        self.inputs, self.outputs = (
            [entry.name for entry in side] for side in (model.graph.input, model.graph.output)
        )
        self.types = {
            entry.name: entry.type.tensor_type for entry in (*model.graph.input, *model.graph.output)
        }
        self.num_io_tensors, self.get_tensor_name = len(self.types), list(self.types).__getitem__
        self.kernel = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._compute)

    def get_tensor_shape(self, name):
        return [side.dim_value for side in self.types[name].shape.dim]

    def get_tensor_dtype(self, name):
        return onnx.helper.tensor_dtype_to_np_dtype(self.types[name].elem_type)

    def create_execution_context(self):
        return self

    def set_tensor_address(self, name, address):
        self.addresses[name] = address
        return address % 256 == 0

    def execute_async_v3(self, stream):
        return ctypes.CDLL("libcuda.so.1").cuLaunchHostFunc(ctypes.c_void_p(stream), self.kernel, None) == 0

    def _view(self, name):
        kind = np.ctypeslib.as_ctypes_type(self.get_tensor_dtype(name))
        pointer = ctypes.cast(self.addresses[name], ctypes.POINTER(kind))
        return np.ctypeslib.as_array(pointer, self.get_tensor_shape(name))

    def _compute(self, _):
        results = self.session.run(self.outputs, {name: self._view(name) for name in self.inputs})
        for name, values in zip(self.outputs, results, strict=True):
            self._view(name)[...] = values * {"none": 1, "wrong": 1.03, "nan": np.nan}[self.fault]
