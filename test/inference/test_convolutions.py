import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

from depth_estimation_ros.inference.cpu.openvino_runner import shared_core
from depth_estimation_ros.inference.graphs.convolutions import convolve_products
from depth_estimation_ros.inference.graphs.static import Int8Plan, static_graph

PLAN = Int8Plan({"image": (0, 255)}, ("MatMul", "Conv"))


def two_products(shape, counts):
    """Two layers that read one input, as in attention. The second gives twice the first."""
    nodes, tensors = [], [numpy_helper.from_array(counts, "counts")]
    for name, scale in (("first", 1), ("second", 2)):
        tensors.append(numpy_helper.from_array(np.full(len(counts), scale, np.float32), f"{name}.scales"))
        nodes += [
            helper.make_node("DequantizeLinear", ["counts", f"{name}.scales"], [f"{name}.float"], axis=0),
            helper.make_node("Transpose", [f"{name}.float"], [f"{name}.matrix"]),
            helper.make_node("MatMul", ["image", f"{name}.matrix"], [name]),
        ]
    source = helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)
    results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("first", "second")]
    graph = helper.make_graph(nodes, "layers", [source], results, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)


@settings(max_examples=10)
@given(st.lists(st.integers(1, 9), min_size=3, max_size=4), st.integers(1, 40), st.integers(0, 99))
def test_convolutions_give_the_products_sums(shape, outputs, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(-64, 64, (outputs, shape[-1])).astype(np.int8)
    image = rng.integers(0, 256, shape).astype(np.float32)
    model = two_products(shape, counts)
    static = static_graph(model, (shape[2], shape[1]), convolve_products(model.graph, PLAN))
    operators = [node.op_type for node in static.graph.node]
    assert [operators.count(name) for name in ("MatMul", "Conv", "QuantizeLinear")] == [0, 2, 1]
    core, options = shared_core(), {"INFERENCE_PRECISION_HINT": "f32"}
    sums = core.compile_model(core.read_model(static.SerializeToString()), "CPU", options)({"image": image})
    assert np.array_equal(sums[0], image @ counts.T)
    assert np.array_equal(sums[1], 2 * sums[0])


def test_products_that_stay_in_float_are_left_alone():
    model = two_products([1, 2, 4], np.ones((3, 4), np.int8))
    before = model.SerializeToString()
    convolve_products(model.graph, Int8Plan({}, PLAN.operators))
    assert model.SerializeToString() == before
