"""ONNX Runtime, the usual runtime on aarch64."""

from ..backends import Request, Tensors
from ..graphs.static import static_graph
from ..runtime_imports import import_onnxruntime
from .abort_guard import require_onnxruntime_starts
from .int8 import int8_plan


class CpuRunner:
    def __init__(self, request: Request) -> None:
        model = request.model
        require_onnxruntime_starts()
        runtime = import_onnxruntime()
        # Convolutions stay in float32. They are a tenth of the work, and to run them in int8 ONNX Runtime
        # would need the ranges of their outputs too.
        plan = int8_plan(request, ("MatMul",))
        options = runtime.SessionOptions()
        options.intra_op_num_threads = request.threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        options.add_session_config_entry("session.force_spinning_stop", "1")  # sleep between frames
        graph = static_graph(model.graph(), request.size, plan).SerializeToString()
        # MatMulAddFusion would turn each MatMul into a float Gemm before the int8 kernels are chosen.
        self._session = runtime.InferenceSession(
            graph, options, ["CPUExecutionProvider"], disabled_optimizers=["MatMulAddFusion"]
        )
        self._outputs = model.outputs
        self.description = f"onnxruntime {plan.precision}"

    def __call__(self, inputs: Tensors) -> Tensors:
        return dict(zip(self._outputs, self._session.run(None, inputs), strict=True))


load = CpuRunner
