"""Runs the model with TensorRT 10.3 to 11, or with TensorRT-RTX. It needs no torch."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..backends import Request, Runner, Tensors
from ..runtime_imports import import_tensorrt, tensorrt_logger, tensorrt_version
from ..verification import RefusedError
from .cuda import CudaError, Gpu, GraphedCall, TensorShape
from .engines import EngineFactory, EngineLoader
from .tensorrt_builder import build_engine


def load(request: Request) -> Runner:
    loader = engine_loader(request)
    file = request.settings.engine
    return (loader.from_file(Path(file).expanduser()) if file else loader.fastest()).runner


def engine_loader(request: Request) -> EngineLoader:
    gpu = Gpu()
    build = partial(build_engine, request.model, request.size)
    return EngineLoader(
        request, EngineFactory(tensorrt_version(), gpu.identity, build, partial(EngineRunner, gpu, request))
    )


class EngineRunner:
    def __init__(self, gpu: Gpu, request: Request, plan: bytes, label: str) -> None:
        gpu.make_current()
        runtime = import_tensorrt().Runtime(tensorrt_logger())
        engine = runtime.deserialize_cuda_engine(plan)
        if engine is None:
            raise RefusedError("it is damaged, or made for another GPU or TensorRT version")
        model = request.model
        names = {engine.get_tensor_name(index) for index in range(engine.num_io_tensors)}
        if names != {*model.inputs, *model.outputs}:
            raise RefusedError("it is made from another model")
        inputs, outputs = (_shapes(engine, group) for group in (model.inputs, model.outputs))
        rows, columns = inputs["image"].shape[1:3]
        if (columns, rows) != request.size:
            raise RefusedError("it takes {}x{}, not {}x{}".format(columns, rows, *request.size))
        context = engine.create_execution_context()
        if context is None:
            raise CudaError("TensorRT could not start the engine. Free some memory on the GPU.")
        self._call = GraphedCall(gpu, inputs, outputs, partial(_enqueue, context, (engine, runtime)))
        self.description = f"{tensorrt_version()} {label} on {gpu.name}"
        if not self._call.is_graphed:
            self.description += " without a CUDA graph"

    def __call__(self, inputs: Tensors) -> Tensors:
        return self._call(inputs)


def _shapes(engine: Any, names: tuple[str, ...]) -> dict[str, TensorShape]:
    nptype = import_tensorrt().nptype
    return {
        name: TensorShape(
            tuple(engine.get_tensor_shape(name)), np.dtype(nptype(engine.get_tensor_dtype(name)))
        )
        for name in names
    }


def _enqueue(context: Any, owners: object, addresses: dict[str, int], stream: int) -> None:
    """Queue one run. `owners` only keeps the engine and the runtime alive for as long as their context."""
    bound = all(context.set_tensor_address(name, address) for name, address in addresses.items())
    if not (bound and context.execute_async_v3(stream)):
        raise CudaError("TensorRT could not run the engine. Its own message is in the log.")
