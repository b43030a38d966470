"""Runs GPU work with pinned buffers, one stream and a CUDA graph, through the CUDA driver's API."""

import contextlib
import ctypes
import math
import weakref
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from cuda.bindings import driver

from ...errors import InputError
from ..backends import Tensors

_ALIGNMENT = 256  # TensorRT needs each tensor's address to be a multiple of this


class CudaError(InputError):
    """The driver refused a call."""


def _checked(function: Any, *arguments: Any) -> Any:
    """Call a driver function, and return its result or raise `CudaError`."""
    status, *values = function(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise CudaError(
            f"{function.__name__} gave {status.name}. Check the GPU's driver and its free memory, "
            "then restart."
        )
    return values[0] if values else None


class Gpu:
    """The first device in CUDA_VISIBLE_DEVICES, in the primary context, which TensorRT also uses."""

    def __init__(self) -> None:
        _checked(driver.cuInit, 0)
        device = _checked(driver.cuDeviceGet, 0)
        self.name: str = _checked(driver.cuDeviceGetName, 256, device).split(b"\0")[0].decode()
        self.driver_version = "{}.{}".format(*divmod(_checked(driver.cuDriverGetVersion) // 10, 100))
        attributes = driver.CUdevice_attribute
        major, minor, processors = (
            _checked(driver.cuDeviceGetAttribute, attribute, device)
            for attribute in (
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                attributes.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            )
        )
        # The name alone is not enough: every Jetson Orin reports the same one, whatever its size.
        self.identity = f"{self.name}, sm {major}.{minor}, {processors} multiprocessors"
        self._context = _checked(driver.cuDevicePrimaryCtxRetain, device)
        self.make_current()

    def make_current(self) -> None:
        """Bind the CUDA context to this thread. Engines are loaded on one thread and run on another."""
        _checked(driver.cuCtxSetCurrent, self._context)


class TensorShape(NamedTuple):
    shape: tuple[int, ...]
    dtype: "np.dtype[Any]"  # quoted because numpy 1.21, as on JetPack 6, cannot subscript dtype

    @property
    def padded_bytes(self) -> int:
        return math.ceil(math.prod(self.shape) * self.dtype.itemsize / _ALIGNMENT) * _ALIGNMENT


class _Block:
    """Tensors side by side, in pinned memory and on the device, so that one copy moves them all."""

    def __init__(self, tensors: Mapping[str, TensorShape], cleanup: contextlib.ExitStack) -> None:
        self.size = sum(tensor.padded_bytes for tensor in tensors.values())
        self.host = _checked(driver.cuMemHostAlloc, self.size, 0)
        cleanup.callback(_checked, driver.cuMemFreeHost, self.host)
        self.device = _checked(driver.cuMemAlloc, self.size)
        cleanup.callback(_checked, driver.cuMemFree, self.device)
        memory = memoryview((ctypes.c_char * self.size).from_address(int(self.host)))
        self.arrays: Tensors = {}
        self.addresses: dict[str, int] = {}
        offset = 0
        for name, tensor in tensors.items():
            self.arrays[name] = np.ndarray(tensor.shape, tensor.dtype, memory, offset)
            self.addresses[name] = int(self.device) + offset
            offset += tensor.padded_bytes


class GraphedCall:
    """Copies the inputs to the GPU, computes, and copies the outputs back, as one launch of a CUDA graph.

    `enqueue` is given the tensors' device addresses and the stream, and puts its work on that stream.
    """

    def __init__(
        self,
        gpu: Gpu,
        inputs: Mapping[str, TensorShape],
        outputs: Mapping[str, TensorShape],
        enqueue: Callable[[dict[str, int], int], None],
    ) -> None:
        gpu.make_current()
        self._gpu, self._enqueue = gpu, enqueue
        cleanup = contextlib.ExitStack()
        # Nothing is freed at exit: a frame may still be running then, and the driver frees it all anyway.
        weakref.finalize(self, _release, gpu, cleanup, enqueue).atexit = False
        self._inputs, self._outputs = _Block(inputs, cleanup), _Block(outputs, cleanup)
        self._stream = _checked(driver.cuStreamCreate, int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        cleanup.callback(_checked, driver.cuStreamDestroy, self._stream)
        for array in self._inputs.arrays.values():
            array.fill(1)
        # Run once before capturing, because a first run loads kernels and allocates, which a capture forbids.
        self._submit()
        _checked(driver.cuStreamSynchronize, self._stream)
        self._graph = self._capture(cleanup)

    @property
    def is_graphed(self) -> bool:
        return self._graph is not None

    def __call__(self, inputs: Tensors) -> Tensors:
        self._gpu.make_current()
        for name, array in self._inputs.arrays.items():
            np.copyto(array, inputs[name], casting="no")
        if self._graph is None:
            self._submit()
        else:
            _checked(driver.cuGraphLaunch, self._graph, self._stream)
        _checked(driver.cuStreamSynchronize, self._stream)
        return {name: array.copy() for name, array in self._outputs.arrays.items()}

    def _submit(self) -> None:
        inputs, outputs, stream = self._inputs, self._outputs, self._stream
        _checked(driver.cuMemcpyHtoDAsync, inputs.device, inputs.host, inputs.size, stream)
        self._enqueue(inputs.addresses | outputs.addresses, int(stream))
        _checked(driver.cuMemcpyDtoHAsync, outputs.host, outputs.device, outputs.size, stream)

    def _capture(self, cleanup: contextlib.ExitStack) -> Any:
        """Record the work as a CUDA graph. If that fails, return None: calls still work, but more slowly."""
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        _checked(driver.cuStreamBeginCapture, self._stream, mode)
        with contextlib.suppress(CudaError), contextlib.ExitStack() as recorded:
            try:
                self._submit()
            finally:
                graph = _checked(driver.cuStreamEndCapture, self._stream)
                recorded.callback(_checked, driver.cuGraphDestroy, graph)
            executable = _checked(driver.cuGraphInstantiate, graph, 0)
            cleanup.callback(_checked, driver.cuGraphExecDestroy, executable)
            return executable
        return None


def _release(gpu: Gpu, cleanup: contextlib.ExitStack, enqueue: object) -> None:
    """Free the GPU's resources. `enqueue` is passed only to keep its engine alive until the graph is gone."""
    gpu.make_current()
    cleanup.close()
