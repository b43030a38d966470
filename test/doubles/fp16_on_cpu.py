"""Runs an fp16 graph on a CPU, with fp16's rounding and overflow after every node.

ONNX Runtime by itself would compute the whole graph in float32.
"""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from depth_estimation_ros.inference.runtime_imports import import_onnxruntime


def fp16_session(model):
    graph = model.graph
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name)
            )
    nodes = []
    for node in graph.node:
        nodes.append(node)
        for index, name in enumerate(node.output):
            if name.endswith(".fp16"):
                node.output[index] = f"{name}.exact"
                if node.op_type == "Cast":
                    node.attribute[0].i = TensorProto.FLOAT
                nodes.append(
                    helper.make_node("Cast", [f"{name}.exact"], [f"{name}.16"], to=TensorProto.FLOAT16)
                )
                nodes.append(helper.make_node("Cast", [f"{name}.16"], [name], to=TensorProto.FLOAT))
    rounding = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    content = helper.make_model(rounding, opset_imports=model.opset_import, ir_version=model.ir_version)
    return runtime.InferenceSession(content.SerializeToString(), options)
