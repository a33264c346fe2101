"""Finds fixed int8 scales for a graph's activations, from sample batches."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnx

from .onnx_engine import open_session

Feed = Mapping[str, np.ndarray]

# Room for text that reaches further than the samples do.
_HEADROOM = 1.2
_OUTLIER_RATIO = 2.5
# How much of an outlying channel's excess moves into the weights.
_DAMPING = 0.8
# The rounding step, as a share of the activations' typical size.
_COARSEST_STEP = 0.15


class FixedScale(NamedTuple):
    """Activations are divided by `damping`, if any, and stored as `value / step + zero`."""

    step: float
    zero: int
    damping: np.ndarray | None


def fixed_scales(
    model: onnx.ModelProto, names: Sequence[str], feeds: Sequence[Feed]
) -> dict[str, FixedScale]:
    """Return a scale for each named activation that one scale fits closely enough."""
    # (names, batches, 3, channels), without holding the activations themselves.
    summaries = zip(*_summaries(model, names, feeds), strict=True)
    scales = {}
    for name, by_batch in zip(names, summaries, strict=True):
        lows, highs, squares = np.stack(by_batch, axis=1)
        low, high = lows.min(0).clip(max=0), highs.max(0).clip(min=0)
        peaks = np.maximum(-low, high)
        excess = (peaks / max(np.quantile(peaks, 0.9), 1e-8)).clip(min=1)
        damping = excess**_DAMPING if excess.max() > _OUTLIER_RATIO else None
        divisor = 1 if damping is None else damping
        start, end = _HEADROOM * (low / divisor).min(), _HEADROOM * (high / divisor).max()
        step = float(end - start) / 255
        if 0 < step <= _COARSEST_STEP * np.sqrt(np.median(squares.mean(0))):
            scales[name] = FixedScale(step, round(-start / step), damping)
    return scales


def _summaries(
    model: onnx.ModelProto, names: Sequence[str], feeds: Sequence[Feed]
) -> Iterator[list[np.ndarray]]:
    """Yield each batch's minimum, maximum and mean square, by activation and channel."""
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    probed.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    session = open_session(probed.SerializeToString())
    for feed in feeds:
        tables = (value.reshape(-1, value.shape[-1]) for value in session.run(names, feed))
        yield [np.stack([t.min(0), t.max(0), np.square(t).mean(0)]) for t in tables]
