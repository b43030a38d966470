"""What only a real GPU can show. benchmarks/gpu.sh runs these, then the timings."""

import ctypes
import threading

import numpy as np
import pytest
from support import difference

from depth_estimation_ros import DepthEstimator
from depth_estimation_ros.inference.backends import Request, cpu_backends, has_gpu, why_unusable
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.inference.verification import Reference
from depth_estimation_ros.settings import Settings

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not has_gpu(), reason="needs an NVIDIA GPU")]

# depth[i] = image[i] * gain[0], one thread for each pixel
STAND_IN_KERNEL = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry scale(.param .u64 image, .param .u64 gain, .param .u64 depth) {
  .reg .u32 %block, %width, %thread, %index, %pixel;
  .reg .u64 %from, %factor, %to, %offset;
  .reg .f32 %value, %times;
  ld.param.u64 %from, [image];
  ld.param.u64 %factor, [gain];
  ld.param.u64 %to, [depth];
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %index, %block, %width, %thread;
  cvt.u64.u32 %offset, %index;
  add.u64 %from, %from, %offset;
  ld.u8 %pixel, [%from];
  ld.f32 %times, [%factor];
  cvt.rn.f32.u32 %value, %pixel;
  mul.f32 %value, %value, %times;
  mad.wide.u32 %to, %index, 4, %to;
  st.f32 [%to], %value;
  ret;
}
"""


def test_buffers_stream_and_graph_carry_each_frame():
    from cuda.bindings import driver

    from depth_estimation_ros.inference.gpu.cuda import Gpu, GraphedCall, TensorShape, _checked

    gpu = Gpu()
    module = _checked(driver.cuModuleLoadData, np.frombuffer(STAND_IN_KERNEL + b"\0", np.uint8).ctypes.data)
    kernel = _checked(driver.cuModuleGetFunction, module, b"scale")

    def enqueue(addresses, stream):
        arguments = (tuple(addresses[name] for name in ("image", "gain", "depth")), (ctypes.c_void_p,) * 3)
        _checked(driver.cuLaunchKernel, kernel, 241, 1, 1, 321, 1, 1, 0, stream, arguments, 0)

    floats, shape = np.dtype("float32"), (241, 321)
    inputs = {"image": TensorShape(shape, np.dtype("uint8")), "gain": TensorShape((1,), floats)}
    call = GraphedCall(gpu, inputs, {"depth": TensorShape(shape, floats)}, enqueue)
    rng = np.random.default_rng(0)
    frames = [
        {"image": rng.integers(0, 256, shape, np.uint8), "gain": rng.random(1, np.float32)}
        for _ in range(200)
    ]
    answers = []
    worker = threading.Thread(target=lambda: answers.extend(map(call, frames)))
    worker.start()
    worker.join()
    assert call.is_graphed
    for frame, answer in zip(frames, answers, strict=True):
        assert np.array_equal(answer["depth"], frame["image"] * frame["gain"])


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("backend", ["torch", "tensorrt"])
def test_real_frames_agree_with_the_cpu(photo, backend, precision):
    from skimage import data

    model = ModelFile.open()
    if reason := why_unusable(backend, model):
        pytest.skip(reason)
    framing = model.metadata.framing(photo.camera, "balanced")
    images = (photo.image, data.coffee(), data.stereo_motorcycle()[1])
    cases = [model.feed(image, framing, mount) for image in images for mount in (None, photo.mount)]
    estimator = DepthEstimator(backend=backend, precision=precision)
    runner = estimator.network.runner(framing.input_size)
    parity = Reference(Request(model, framing.input_size, Settings()), cases).compare(runner)
    print(f"{runner.description}: real frames {parity}")
    assert precision in runner.description
    assert parity.depth_mean < 0.005
    on_cpu = DepthEstimator(backend=cpu_backends()[0], precision="fp32")
    depth, expected = (
        one.estimate(photo.image, photo.camera, photo.mount).depth for one in (estimator, on_cpu)
    )
    assert difference(depth, expected) < 0.005
