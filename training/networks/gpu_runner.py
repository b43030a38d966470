"""A model file as a torch module under a CUDA graph: the node's torch back end."""

import torch
from torch import Tensor

from depth_estimation_ros.errors import InputError
from depth_estimation_ros.inference.backends import Request, Tensors
from depth_estimation_ros.inference.probes import probes

from .from_model_file import inference_network

_WARM_UP_RUNS = 3


class GpuRunner:
    def __init__(self, request: Request, precision: str) -> None:
        if not torch.cuda.is_available():
            raise InputError(f"torch {torch.__version__} cannot use the GPU. Install a build for your CUDA.")
        self._network = inference_network(request.model, precision).cuda()
        self._inputs = {
            name: torch.from_numpy(values).pin_memory() for name, values in probes(request)[0].items()
        }
        self._names = request.model.outputs
        self._stream = torch.cuda.Stream()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            for _ in range(_WARM_UP_RUNS):
                example = self._compute()
        self._stream.synchronize()
        self._outputs = torch.empty(example.shape, pin_memory=True)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
            self._outputs.copy_(self._compute(), non_blocking=True)
        self.description = f"torch {torch.__version__} {precision} on {torch.cuda.get_device_name()}"

    def __call__(self, inputs: Tensors) -> Tensors:
        for name, pinned in self._inputs.items():
            pinned.numpy()[...] = inputs[name]
        with torch.cuda.stream(self._stream):
            self._graph.replay()
        self._stream.synchronize()
        return dict(zip(self._names, self._outputs.numpy().copy(), strict=True))

    def _compute(self) -> Tensor:
        inputs = {name: pinned.to("cuda", non_blocking=True) for name, pinned in self._inputs.items()}
        return torch.stack(self._network(**inputs))
