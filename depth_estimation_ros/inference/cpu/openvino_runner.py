"""OpenVINO, the fastest runtime on x86-64."""

import threading
from functools import cache
from typing import Any

import onnx

from ..backends import Request, Tensors
from ..graphs.convolutions import convolve_products
from ..graphs.splitting import head_input, split
from ..graphs.static import static_graph
from ..runtime_imports import import_openvino
from .compiled_cache import compile_once
from .int8 import int8_plan

# OpenVINO's bindings set up numpy during a process's first inference, and let go of the GIL meanwhile. A
# second thread that starts its own first inference just then deadlocks with it.
_ONE_FIRST_CALL_AT_A_TIME = threading.Lock()


class CpuRunner:
    def __init__(self, request: Request) -> None:
        self._core, self._request = shared_core(), request
        self._outputs, self._has_run = request.model.outputs, False
        model, plan = request.model.graph(), int8_plan(request, ("MatMul", "Conv"))
        if plan.limits_pairs:  # the CPU has no VNNI
            plan = convolve_products(model.graph, plan)
        graph = static_graph(model, request.size, plan)
        self.description = f"openvino {plan.precision}"
        # Between int8 layers, bfloat16 costs no further accuracy. In the head it would round depth to steps
        # of 1 %, so the graph is split and the head runs in float32.
        boundary = head_input(graph.graph) if plan.activation_ranges and _has_bfloat16(self._core) else None
        if boundary is None:
            self._stages = [self._stage(graph, "f32", {})]
        else:
            body, head = split(graph, boundary)
            first = self._stage(body, "bf16", {})
            self._stages = [first, self._stage(head, "f32", {boundary: first[0].get_output_tensor()})]
            self.description += " and bf16"

    def _stage(self, graph: onnx.ModelProto, precision: str, bound: dict[str, Any]) -> tuple[Any, list[str]]:
        """Compile a graph, and return its infer request and the names of the inputs that a call must give.

        The inputs in `bound` are an earlier stage's output tensors, which are read without a copy.
        """
        serialized = graph.SerializeToString()
        options = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": self._request.threads,
            "INFERENCE_PRECISION_HINT": precision,
            # Other programs share a robot's cores. A pinned thread would wait for its own core even
            # while another is idle.
            "ENABLE_CPU_PINNING": False,
        }

        def compile_anew() -> Any:
            model = self._core.read_model(serialized)
            if bound:
                model.reshape({name: list(tensor.shape) for name, tensor in bound.items()})
            return self._core.compile_model(model, "CPU", options)

        compiled = compile_once(self._core, self._request, serialized, options, compile_anew)
        request = compiled.create_infer_request()
        for name, tensor in bound.items():
            request.set_tensor(name, tensor)
        return request, [entry.name for entry in graph.graph.input if entry.name not in bound]

    def __call__(self, inputs: Tensors) -> Tensors:
        if self._has_run:
            return self._infer(inputs)
        with _ONE_FIRST_CALL_AT_A_TIME:
            outputs = self._infer(inputs)
        self._has_run = True
        return outputs

    def _infer(self, inputs: Tensors) -> Tensors:
        for request, names in self._stages:
            results = request.infer({name: inputs[name] for name in names}, share_outputs=True)
        return {name: values.copy() for name, values in zip(self._outputs, results.to_tuple(), strict=True)}


@cache
def shared_core() -> Any:
    """Kept for the life of the process.

    Each core installs a stack for signal handlers, and puts the previous one back when it is freed. Freed in
    the wrong order, cores leave a stack in freed memory, and the next signal, such as Ctrl-C, can crash.
    """
    return import_openvino().Core()


def _has_bfloat16(core: Any) -> bool:
    return "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")


load = CpuRunner
