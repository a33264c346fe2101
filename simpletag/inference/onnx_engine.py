"""Runs batches through ONNX Runtime, as one single-thread stream per core."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from ..prediction import Batch, ScoredBatch

PORTABLE_WEIGHT_LIMIT = 63
_QUEUED_PER_STREAM = 8


def available_cores() -> int:
    """Count this process's share of the cores. `OMP_NUM_THREADS` overrides the count."""
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(int(chosen), 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max((cores or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", "1")), 1)


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    """Open a graph without threads of its own: whole batches in parallel scale better."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every batch shape
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@cache
def safe_weight_limit() -> int:
    """Return 127, or 63 on CPUs without VNNI, whose 16-bit sums of products saturate."""
    # One MatMulInteger. It is stored because importing onnx to build it would double start-up.
    graph, shape = Path(__file__).with_name("saturation.onnx").read_bytes(), (64, 64)
    largest = {"rows": np.full(shape, 255, np.uint8), "weights": np.full(shape, 127, np.int8)}
    (sums,) = open_session(graph).run(None, largest)
    return 127 if (sums == 255 * 127 * shape[0]).all() else PORTABLE_WEIGHT_LIMIT


class OnnxEngine:
    """Scores batches on the CPU."""

    batch_tokens = 384
    # Padding would change the order of sums, and int8 rounding can magnify the difference.
    pads = False

    def __init__(self, graph: bytes, threads: int | None = None) -> None:
        """Use `threads` streams, by default one per core."""
        self._session = open_session(graph)
        self._streams = threads or available_cores()

    def score(self, batches: Iterable[Batch]) -> Iterator[ScoredBatch]:
        """Score batches in order. The caller's own Python work overlaps with theirs."""
        running: deque[Future[ScoredBatch]] = deque()
        # A pool per call, because threads would not survive the fork in `datasets.map`.
        with ThreadPoolExecutor(self._streams) as pool:
            for batch in batches:
                running.append(pool.submit(self._run, batch))
                if len(running) > _QUEUED_PER_STREAM * self._streams:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def _run(self, batch: Batch) -> ScoredBatch:
        return batch, self._session.run(None, batch.inputs)
