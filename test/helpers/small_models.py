"""Model files that load at once, for tests of what surrounds a network."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from depth_estimation_ros.inference.model_file import Metadata


def write_small_model(path, seed=0):
    """Depth is a smooth function of colour, through two layers large enough to count as a body."""
    rng = np.random.default_rng(seed)
    weights = {
        "first": rng.normal(0, 2e-4, (32, 3, 8, 8)),
        "second": rng.normal(0, 0.05, (32, 32, 3, 3)),
        "last": rng.normal(0, 0.3, (1, 32, 1, 1)),
    }
    nodes = [
        helper.make_node("Cast", ["image"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["planes", "first"], ["patches"], strides=[8, 8]),
        helper.make_node("Conv", ["patches", "second"], ["features"], pads=[1, 1, 1, 1]),
        helper.make_node("Conv", ["features", "last"], ["log_depth"]),
        helper.make_node("Exp", ["log_depth"], ["metres"]),
        helper.make_node("Squeeze", ["metres", "axis"], ["depth"]),
    ]
    graph = helper.make_graph(
        nodes,
        "small",
        [helper.make_tensor_value_info("image", TensorProto.UINT8, [1, "rows", "columns", 3])],
        [helper.make_tensor_value_info("depth", TensorProto.FLOAT, [1, None, None])],
        [numpy_helper.from_array(values.astype(np.float32), name) for name, values in weights.items()]
        + [numpy_helper.from_array(np.array([1]), "axis")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    Metadata("lens_blind", 10, 8, 8, {"fast": 3072, "balanced": 12288, "accurate": 27648}).attach(model)
    onnx.save(model, path)
    return path
