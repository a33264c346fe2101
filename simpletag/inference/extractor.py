"""The simplest way from raw text to triplets."""

import os
import shutil
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, Protocol, overload

from ..decoding import Decoder, decoder_for
from ..errors import SimpleTagError
from ..prediction import Batch, ScoredBatch, collect_results, group_texts, make_batches, one_or_many
from ..triplets import Triplet
from .model_files import content_key, model_folder, read_config, read_segmenter

BACKENDS = ("auto", "onnx", "onnx-fp32", "torch")


class Engine(Protocol):
    """Something that runs `model.probabilities` on batches."""

    batch_tokens: int
    pads: bool

    def score(self, batches: Iterable[Batch]) -> Iterator[ScoredBatch]:
        """Score batches in order."""


class Extractor:
    """Finds (aspect, opinion, sentiment) triplets in texts of any length.

    >>> [(t["aspect"], t["opinion"], t["sentiment"]) for t in Extractor()("The pizza was great.")]
    [('pizza', 'great', 'positive')]

    Args:
        model: A folder or a Hub name. The bundled model by default.
        backend: "onnx" (int8), "onnx-fp32" or "torch". By default PyTorch on a GPU, else "onnx".
        device: A PyTorch device, such as "cpu" or "cuda:1".
        threads: How many cores the ONNX backends use. All of them by default.
        style: One of the model's `config.styles`, to follow that corpus's span habits.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        backend: str = "auto",
        device: str | None = None,
        threads: int | None = None,
        style: str | None = None,
    ) -> None:
        """Load the model, compiling it first if this machine has not run it before."""
        self.backend, self.device = _choose(backend, device)
        self.folder = model_folder(model)
        self.config = read_config(self.folder)
        if style is not None and style not in (styles := self.config["styles"] or []):
            raise SimpleTagError(f"The model has no style {style!r}. Its styles: {styles}.")
        self.style, self._threads = style, threads
        self.segmenter = read_segmenter(self.folder, self.config)
        key = content_key(self.folder)
        # Equal fingerprints give equal results.
        self.fingerprint = f"{key}-{self.backend}-{self.device.partition(':')[0]}-{style}"
        self.engine = self._start_engine(key)

    def _start_engine(self, key: str) -> Engine:
        if self.backend == "torch":
            from .torch_engine import TorchEngine

            return TorchEngine(self.folder, self.device)
        from .graph_cache import compiled_graph
        from .onnx_engine import OnnxEngine

        return OnnxEngine(
            compiled_graph(self.folder, key, int8=self.backend == "onnx"), self._threads
        )

    @overload
    def __call__(self, texts: str | None) -> list[Triplet]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, texts: Iterable[object]) -> list[list[Triplet]]: ...
    def __call__(self, texts: object) -> list[Triplet] | list[list[Triplet]]:
        """A string gives its triplets in reading order; a list gives one such list per item."""
        return one_or_many(texts, self.stream)

    def stream(
        self, texts: Iterable[object], decode: Decoder | None = None
    ) -> Iterator[list[Triplet]]:
        """Yield each text's triplets, holding only a bounded number of texts in memory."""
        engine, decode = self.engine, decode or decoder_for(self.config)
        options: dict[str, Any] = {
            "max_tokens": engine.batch_tokens,
            "pad": engine.pads,
            "style": self.style,
        }
        groups = (
            (group, list(make_batches(group, self.segmenter, **options)))
            for group in group_texts(texts)
        )
        # The engine reads ahead, so that it stays busy while the next group is segmented.
        waiting: deque[tuple[list[str], int]] = deque()

        def batches() -> Iterator[Batch]:
            for group, planned in groups:
                waiting.append((group, len(planned)))
                yield from planned

        scored = engine.score(batches())
        while (first := list(islice(scored, 1))) or waiting:
            while waiting and not waiting[0][1]:  # groups with no words
                yield from ([] for _ in waiting.popleft()[0])
            if first:
                group, count = waiting.popleft()
                yield from collect_results(group, chain(first, islice(scored, count - 1)), decode)

    def __getstate__(self) -> dict[str, Any]:
        """Travel to worker processes by name. The fingerprint keys the cache of `datasets.map`."""
        options = {"backend": self.backend, "device": self.device, "threads": self._threads}
        return {"model": self.folder, "style": self.style, **options, "key": self.fingerprint}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Load the model again in the worker."""
        Extractor.__init__(self, **{name: value for name, value in state.items() if name != "key"})


def _choose(backend: str, device: str | None) -> tuple[str, str]:
    if backend not in BACKENDS:
        raise SimpleTagError(f"Unknown backend {backend!r}. Choose from {', '.join(BACKENDS)}.")
    if device is None:
        device = _default_device() if backend in ("auto", "torch") else "cpu"
    device = str(device)
    if backend == "auto":
        return "onnx" if device == "cpu" else "torch", device
    if backend != "torch" and device != "cpu":
        raise SimpleTagError(f"The {backend} backend runs on the CPU. Use torch for {device}.")
    return backend, device


def _default_device() -> str:
    # Only torch knows for sure, but importing it takes seconds: ask only where a driver is present.
    if not (shutil.which("nvidia-smi") or shutil.which("rocm-smi")):
        return "cpu"
    import torch

    if not torch.cuda.is_available():
        return "cpu"
    return f"cuda:{int(os.environ.get('LOCAL_RANK', '0')) % torch.cuda.device_count()}"
