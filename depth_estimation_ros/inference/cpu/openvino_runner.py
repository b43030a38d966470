"""OpenVINO, the fastest runtime on x86-64."""

from typing import Any

import onnx

from ..backends import Request, Tensors
from ..graphs.splitting import head_input, split
from ..graphs.static import static_graph
from ..runtime_imports import import_openvino
from .int8 import int8_plan


class CpuRunner:
    def __init__(self, request: Request) -> None:
        self._core, self._threads = import_openvino().Core(), request.threads
        self._outputs = request.model.outputs
        plan = int8_plan(request, ("MatMul", "Conv"))
        graph = static_graph(request.model.graph(), request.size, plan)
        self.description = f"openvino {plan.precision}"
        # Between int8 layers bfloat16 loses nothing more. In the head it would put steps of 1 % in the depth.
        seam = head_input(graph.graph) if plan.activation_ranges and _has_bfloat16(self._core) else None
        if seam is None:
            self._stages = [self._stage(graph, "f32", {})]
        else:
            body, head = split(graph, seam)
            first = self._stage(body, "bf16", {})
            self._stages = [first, self._stage(head, "f32", {seam: first[0].get_output_tensor()})]
            self.description += " and bf16"

    def _stage(self, graph: onnx.ModelProto, precision: str, bound: dict[str, Any]) -> tuple[Any, list[str]]:
        """An infer request that reads the `bound` tensors in place, and the names of its other inputs."""
        model = self._core.read_model(graph.SerializeToString())
        if bound:
            model.reshape({name: list(tensor.shape) for name, tensor in bound.items()})
        options = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": self._threads,
            "INFERENCE_PRECISION_HINT": precision,
            # A robot shares its cores: a pinned thread waits for its own while another stands idle.
            "ENABLE_CPU_PINNING": False,
        }
        request = self._core.compile_model(model, "CPU", options).create_infer_request()
        for name, tensor in bound.items():
            request.set_tensor(name, tensor)
        return request, [entry.name for entry in graph.graph.input if entry.name not in bound]

    def __call__(self, inputs: Tensors) -> Tensors:
        for request, names in self._stages:
            results = request.infer({name: inputs[name] for name in names}, share_outputs=True)
        return {name: values.copy() for name, values in zip(self._outputs, results.to_tuple(), strict=True)}


def _has_bfloat16(core: Any) -> bool:
    return "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")


load = CpuRunner
