"""Rewrites an ONNX graph's weight multiplications in int8.

Stock dynamic quantisation takes one activation scale from the whole batch, so a review's result
depends on its neighbours. Here an activation has a fixed scale, which is fastest, or, where its
range is too wide for that, a scale for each token.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .calibration import Feed, FixedScale, fixed_scales

# Smaller matrices cost little, and include the final classifiers, which rounding hurts most.
_MIN_WEIGHTS = 16_384
_CONTRIB = "com.microsoft"
_PER_TOKEN = FixedScale(1 / 127, 128, None)  # once each token is divided by its own peak


def quantize(model: onnx.ModelProto, weight_limit: int, samples: Sequence[Feed]) -> onnx.ModelProto:
    """Return a copy whose large weight matrices are integers within `weight_limit`.

    Without `samples`, no scale is fixed.
    """
    rewrite = _Rewrite(model.graph, weight_limit)
    activations = [node.input[0] for node in model.graph.node if rewrite.is_large_product(node)]
    names = list(dict.fromkeys(activations))
    scales = fixed_scales(model, names, samples) if names and samples else {}
    for node in model.graph.node:
        if rewrite.is_large_product(node):
            rewrite.multiply(node, scales.get(node.input[0]))
        else:
            rewrite.keep(node)

    quantized = onnx.ModelProto()
    quantized.CopyFrom(model)
    graph, used = quantized.graph, {name for node in rewrite.nodes for name in node.input}
    graph.ClearField("node")
    graph.node.extend(rewrite.nodes)
    graph.ClearField("initializer")
    graph.initializer.extend(tensor for name, tensor in rewrite.stored.items() if name in used)
    quantized.opset_import.append(helper.make_opsetid(_CONTRIB, 1))
    return quantized


class _Rewrite:
    """The new graph's nodes and stored tensors."""

    def __init__(self, graph: onnx.GraphProto, weight_limit: int) -> None:
        self.weight_limit = weight_limit
        self.stored = {tensor.name: tensor for tensor in graph.initializer}
        self.nodes: list[onnx.NodeProto] = []
        self._readers = Counter(name for node in graph.node for name in node.input)
        self._awaiting_bias: dict[str, onnx.NodeProto] = {}
        self._biased: dict[str, onnx.NodeProto] = {}

    def is_large_product(self, node: onnx.NodeProto) -> bool:
        matrix = self.stored.get(node.input[1]) if node.op_type == "MatMul" else None
        return matrix is not None and len(matrix.dims) == 2 and np.prod(matrix.dims) >= _MIN_WEIGHTS

    def keep(self, node: onnx.NodeProto) -> None:
        """Copy a node, unless it adds a bias that the product before it can add for free."""
        if node.op_type == "Add":
            bias, result = node.input
            product = self._awaiting_bias.get(result)
            if product and bias in self.stored and len(self.stored[bias].dims) == 1:
                product.input.extend(["", bias])
                product.output[0] = node.output[0]
                self._biased[node.output[0]] = product
                return
        self.nodes.append(node)

    def multiply(self, node: onnx.NodeProto, fixed: FixedScale | None) -> None:
        (rows, matrix), (output,) = node.input, node.output
        if f"{rows}/step" not in self.stored:  # queries, keys and values share their input
            self._quantize_rows(rows, fixed)
        weights = numpy_helper.to_array(self.stored[matrix])
        if fixed and fixed.damping is not None:
            weights = weights * fixed.damping[:, None]
        scales = np.abs(weights).max(0).clip(1e-12) / self.weight_limit
        operands = [
            f"{rows}/uint8",
            self._store(f"{output}/weights", np.round(weights / scales), np.int8),
            f"{rows}/step",
            self._store(f"{output}/scales", scales),
            f"{rows}/zero",
        ]
        product = output if fixed else f"{output}/unit"
        self._add("MatMulIntegerToFloat", operands, product, _CONTRIB)
        if not fixed:
            self._add("Mul", [product, f"{rows}/peak"], output)
        elif self._readers[output] == 1:
            self._awaiting_bias[output] = self.nodes[-1]

    def _quantize_rows(self, rows: str, fixed: FixedScale | None) -> None:
        source, factor = rows, None
        if not fixed:
            sizes = self._add("Abs", [rows], f"{rows}/sizes")
            last_axis = self._store("int8/last_axis", [-1], np.int64)
            largest = self._add("ReduceMax", [sizes, last_axis], f"{rows}/largest")
            peak = self._add("Max", [largest, self._store("int8/tiny", 1e-8)], f"{rows}/peak")
            factor = self._add("Reciprocal", [peak], f"{rows}/factor")
        elif product := self._remove_relu(rows):
            source = product.output[0]
            if fixed.damping is not None:
                self._divide_result(product, fixed.damping)
        elif fixed.damping is not None:
            factor = self._store(f"{rows}/factor", 1 / fixed.damping)
        scale = fixed or _PER_TOKEN
        operands = [
            self._add("Mul", [rows, factor], f"{rows}/scaled") if factor else source,
            self._store(f"{rows}/step", scale.step),
            self._store(f"{rows}/zero", scale.zero, np.uint8),
        ]
        self._add("QuantizeLinear", operands, f"{rows}/uint8")

    def _remove_relu(self, rows: str) -> onnx.NodeProto | None:
        """Drop a ReLU between two products and return the first: rounding to uint8 clips at 0."""
        relu = next((node for node in reversed(self.nodes) if rows in node.output), None)
        if relu is None or relu.op_type != "Relu" or relu.input[0] not in self._biased:
            return None
        if self._readers[rows] > 1 or self._readers[relu.input[0]] > 1:
            return None
        self.nodes.remove(relu)
        return self._biased[relu.input[0]]

    def _divide_result(self, product: onnx.NodeProto, divisors: np.ndarray) -> None:
        scales_at, bias_at = 3, 6
        for at in (scales_at, bias_at):
            divided = numpy_helper.to_array(self.stored[product.input[at]]) / divisors
            product.input[at] = self._store(f"{product.output[0]}/divided/{at}", divided)

    def _add(self, kind: str, inputs: Sequence[str], output: str, domain: str = "") -> str:
        self.nodes.append(helper.make_node(kind, inputs, [output], domain=domain))
        return output

    def _store(self, name: str, value: object, dtype: type = np.float32) -> str:
        self.stored[name] = numpy_helper.from_array(np.asarray(value, dtype), name)
        return name
