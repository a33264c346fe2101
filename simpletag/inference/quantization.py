"""Rewrites an ONNX graph's weight multiplications in int8.

Stock dynamic quantisation takes one activation scale from the whole batch, so a review's result
depends on its neighbours. Here each token has a scale of its own, which needs no calibration text
and so suits any language.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

# Smaller matrices cost little, and include the final classifiers, which rounding hurts most.
_MIN_WEIGHTS = 16_384
_CONTRIB = "com.microsoft"
_CONSTANTS = {
    "int8/last_axis": np.array([-1]),
    "int8/smallest_peak": np.float32(1e-8),
    "int8/step": np.float32(1 / 127),
    "int8/zero": np.uint8(128),
}


def quantize(model: onnx.ModelProto, weight_limit: int) -> onnx.ModelProto:
    """Return a copy whose large weight matrices are integers within `weight_limit`."""
    quantized = onnx.ModelProto()
    quantized.CopyFrom(model)
    graph = quantized.graph
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    added: dict[str, np.ndarray] = {name: np.asarray(value) for name, value in _CONSTANTS.items()}
    nodes: list[onnx.NodeProto] = []
    prepared: set[str] = set()
    for node in model.graph.node:
        matrix = stored.get(node.input[1]) if node.op_type == "MatMul" else None
        if matrix is None or len(matrix.dims) != 2 or np.prod(matrix.dims) < _MIN_WEIGHTS:
            nodes.append(node)
            continue
        rows, name = node.input
        weights = numpy_helper.to_array(matrix)
        scales = np.abs(weights).max(0).clip(1e-12) / weight_limit
        added[f"{name}/int8"] = np.round(weights / scales).astype(np.int8)
        added[f"{name}/scales"] = scales.astype(np.float32)
        if rows not in prepared:  # queries, keys and values share their input
            prepared.add(rows)
            nodes += _quantize_rows(rows)
        nodes += _multiply(rows, name, node.output[0])

    used = {name for node in nodes for name in node.input}
    graph.ClearField("node")
    graph.node.extend(nodes)
    graph.ClearField("initializer")
    graph.initializer.extend(tensor for name, tensor in stored.items() if name in used)
    graph.initializer.extend(
        numpy_helper.from_array(added[name], name) for name in added if name in used
    )
    quantized.opset_import.append(helper.make_opsetid(_CONTRIB, 1))
    return quantized


def _quantize_rows(rows: str) -> list[onnx.NodeProto]:
    node = helper.make_node
    return [
        node("Abs", [rows], [f"{rows}/sizes"]),
        node("ReduceMax", [f"{rows}/sizes", "int8/last_axis"], [f"{rows}/largest"]),
        node("Max", [f"{rows}/largest", "int8/smallest_peak"], [f"{rows}/peak"]),
        node("Reciprocal", [f"{rows}/peak"], [f"{rows}/inverse"]),
        node("Mul", [rows, f"{rows}/inverse"], [f"{rows}/unit"]),
        node("QuantizeLinear", [f"{rows}/unit", "int8/step", "int8/zero"], [f"{rows}/uint8"]),
    ]


def _multiply(rows: str, matrix: str, output: str) -> list[onnx.NodeProto]:
    operands = [f"{rows}/uint8", f"{matrix}/int8", "int8/step", f"{matrix}/scales", "int8/zero"]
    return [
        helper.make_node("MatMulIntegerToFloat", operands, [f"{output}/unit"], domain=_CONTRIB),
        helper.make_node("Mul", [f"{output}/unit", f"{rows}/peak"], [output]),
    ]
