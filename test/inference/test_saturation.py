"""Without VNNI, x86 adds pairs of int8 products in 16 bits, so the weights must keep each pair small."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from depth_estimation_ros.inference.cpu.openvino_runner import shared_core
from depth_estimation_ros.inference.graphs.static import Int8Plan, Weight, static_graph
from depth_estimation_ros.inference.runtime_imports import import_onnxruntime

SIDE = 16


def random_weight(shape, axis=0):
    rng = np.random.default_rng(0)
    counts = rng.normal(0, 35, shape).round().clip(-127, 127).astype(np.int8)
    return Weight(counts, rng.uniform(0.5, 2, shape[axis]).astype(np.float32), axis)


@pytest.mark.parametrize(("shape", "axis"), [((96, 384), 0), ((384, 96), 1), ((96, 32, 3, 3), 0)])
def test_pairs_fit_in_16_bits_and_round_less_than_halved_weights(shape, axis):
    weight = random_weight(shape, axis)
    limited = weight.with_limited_pairs()
    by_input = np.moveaxis(limited.counts, 1 - axis, 0).astype(int)
    assert 255 * np.abs(by_input[::2] + by_input[1::2]).max() < 2**15
    halved = Weight(np.rint(weight.counts / 2), 2 * weight.scales, axis)
    error, halved_error = ((other.as_float() - weight.as_float()).std() for other in (limited, halved))
    assert error < 0.6 * halved_error


def test_any_two_weights_fit_if_the_channels_do_not_come_in_fours():
    counts = random_weight((96, 3, 16, 16)).with_limited_pairs().counts
    assert 2 * 255 * np.abs(counts.astype(int)).max() < 2**15


def test_weights_that_already_fit_are_not_rounded():
    weight = Weight(np.array([[127, 1, 127, -127]], np.int8), np.ones(1, np.float32), 0)
    assert np.array_equal(weight.with_limited_pairs().as_float(), weight.as_float())


def one_layer(shape):
    """A model with large positive weights, and each output channel's sum of them.

    In every other output channel the expected pairs just fit, so that any other pairing overflows.
    """
    counts = np.random.default_rng(0).integers(0, 128, shape).astype(np.int8)
    counts[::2, 1::2] = 127 - counts[::2, :-1:2]
    nodes = [helper.make_node("DequantizeLinear", ["counts", "scales"], ["weight"], axis=0)]
    if len(shape) == 2:
        nodes += [
            helper.make_node("Transpose", ["weight"], ["matrix"]),
            helper.make_node("MatMul", ["image", "matrix"], ["sums"]),
        ]
    else:
        nodes += [
            helper.make_node("Transpose", ["image"], ["planes"], perm=[0, 3, 1, 2]),
            helper.make_node("Conv", ["planes", "weight"], ["maps"]),
            helper.make_node("Transpose", ["maps"], ["sums"], perm=[0, 2, 3, 1]),
        ]
    graph = helper.make_graph(
        nodes,
        "layer",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, SIDE, SIDE, shape[1]])],
        [helper.make_tensor_value_info("sums", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(counts, "counts"),
            numpy_helper.from_array(np.ones(len(counts), np.float32), "scales"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    return model, counts.reshape(len(counts), -1).sum(axis=1)


@pytest.mark.parametrize("shape", [(64, 384), (64, 128, 1, 1), (32, 32, 3, 3), (32, 3, 16, 16)])
@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_the_runtimes_do_not_saturate_on_the_largest_activations(backend, shape):
    """Only a CPU without VNNI can fail this, such as that of `qemu-x86_64 -cpu Haswell`."""
    model, expected = one_layer(shape)
    plan = Int8Plan({"image": (0, 1), "planes": (0, 1)}, ("MatMul", "Conv"), limits_pairs=True)
    graph = static_graph(model, (SIDE, SIDE), plan).SerializeToString()
    feed = {"image": np.ones((1, SIDE, SIDE, shape[1]), np.float32)}
    if backend == "openvino":
        core = shared_core()
        sums = core.compile_model(core.read_model(graph), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feed)[0]
    else:
        (sums,) = import_onnxruntime().InferenceSession(graph).run(None, feed)
    assert np.allclose(sums, expected, rtol=0.01)
