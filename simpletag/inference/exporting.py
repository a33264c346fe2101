"""A PyTorch model to an ONNX graph that is checked against it."""

import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ..attention_grid import GridConvolution
from ..decoding import decoder_for
from ..errors import SimpleTagError
from ..pipeline import score_batch
from ..prediction import Batch, collect_results, make_batches
from ..samples import sample_reviews
from ..segmentation import Segmenter
from ..triplets import Triplet, span_of
from .loading import load_model
from .onnx_engine import open_session
from .quantization import quantize

INPUTS = {"input_ids": "tokens", "attention_mask": "tokens", "word_starts": "words"}
OUTPUTS = {
    "tags": ("word_probabilities", "pair_probabilities"),
    "span_pairs": ("pair_probabilities", "aspect_spans", "opinion_spans"),
    "catt": ("tag_probabilities",),
}
# How much of PyTorch's result, weighted by score, a graph must reproduce.
MIN_AGREEMENT = {"int8": 0.96, "per-token int8": 0.93, "fp32": 0.98}
_CHECKED_REVIEWS = 48
_WIDE_GRID = 128


class Compiled(NamedTuple):
    """A serialised graph, and how it did against PyTorch."""

    graph: bytes
    precision: str
    agreement: float


class _Probabilities(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.model.probabilities(*inputs)


class _ConvolutionAsMatMul(nn.Module):
    """The same 3x3 convolution as one weight multiplication, which int8 speeds up."""

    def __init__(self, convolution: GridConvolution) -> None:
        super().__init__()
        width = 3 * convolution.in_channels
        self.bias = convolution.bias
        self.linear = nn.Linear(width, width, bias=False)
        self.linear.weight.data = convolution.weight.data.permute(2, 0, 3, 1).reshape(width, width)

    def forward(self, grid: Tensor) -> Tensor:
        wide = nn.functional.pad(grid, (0, 0, 1, 1))
        columns = torch.cat([wide[:, :, :-2], grid, wide[:, :, 2:]], dim=-1)
        above, level, below = self.linear(columns).split(grid.shape[-1], dim=-1)
        from_above = torch.cat([torch.zeros_like(above[:, :1]), above[:, :-1]], dim=1)
        from_below = torch.cat([below[:, 1:], torch.zeros_like(below[:, :1])], dim=1)
        return from_above + level + from_below + self.bias


def compile_model(folder: Path, weight_limit: int | None) -> Compiled:
    """Export in int8 if that agrees with PyTorch, else in fp32. No `weight_limit` means fp32."""
    model, tokenizer = load_model(folder)
    config = model.config.to_dict()
    texts = sample_reviews()[:_CHECKED_REVIEWS]
    segmenter = Segmenter(tokenizer.backend_tokenizer, config)
    batches = list(make_batches(texts, segmenter, max_tokens=256, pad=False))

    def results(outputs: Iterator[Sequence[np.ndarray]]) -> list[list[Triplet]]:
        return collect_results(texts, zip(batches, outputs, strict=True), decoder_for(config))

    expected = results(score_batch(model, batch) for batch in batches)
    exact = _trace(model, batches[len(batches) // 2])

    def fastest_first() -> Iterator[tuple[str, onnx.ModelProto]]:
        if weight_limit:
            # Half of the batches set the scales, so that the check also sees new text.
            yield "int8", quantize(exact, weight_limit, [batch.inputs for batch in batches[::2]])
            yield "per-token int8", quantize(exact, weight_limit, [])
        yield "fp32", exact

    for precision, graph in fastest_first():
        serialised = graph.SerializeToString()
        session = open_session(serialised)
        score = _agreement(expected, results(session.run(None, b.inputs) for b in batches))
        if score >= MIN_AGREEMENT[precision]:
            return Compiled(serialised, precision, score)
    raise SimpleTagError(
        f"The ONNX export of {folder} disagrees with PyTorch. Run it with the torch backend."
    )


def _trace(model: Any, batch: Batch) -> onnx.ModelProto:
    for module in list(model.modules()):
        convolution = getattr(module, "convolution", None)
        if convolution is not None and convolution.in_channels >= _WIDE_GRID:
            module.convolution = _ConvolutionAsMatMul(convolution)
    outputs = OUTPUTS[getattr(model.config, "head", "catt")]
    buffer = io.BytesIO()
    # The tracer warns about every size check in the encoder. The comparison settles those.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _Probabilities(model).eval(),
            tuple(torch.from_numpy(batch.inputs[name]) for name in INPUTS),
            buffer,  # type: ignore[arg-type]
            input_names=list(INPUTS),
            output_names=list(outputs),
            dynamic_axes={
                **{name: {0: "batch", 1: length} for name, length in INPUTS.items()},
                **{name: {0: "batch"} for name in outputs},
            },
            opset_version=20,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _agreement(expected: Sequence[list[Triplet]], found: Sequence[list[Triplet]]) -> float:
    """The share of both sides' total score that lies on triplets they have in common."""
    first, second = (
        {
            (at, span_of(t, "aspect"), span_of(t, "opinion"), t["sentiment"]): t["score"]
            for at, triplets in enumerate(results)
            for t in triplets
        }
        for results in (expected, found)
    )
    total = sum(first.values()) + sum(second.values())
    return sum(first[key] + second[key] for key in first.keys() & second) / total if total else 1.0


def main(folder: str, weight_limit: str, output: str) -> None:
    """Compile for `graph_cache`, which runs this in a child process."""
    try:
        Path(output).write_bytes(compile_model(Path(folder), int(weight_limit)).graph)
    except SimpleTagError as error:
        raise SystemExit(str(error)) from None
