"""Extraction over a whole file, saved in shards so that it can resume and be shared out."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from ..errors import SimpleTagError
from ..files import atomic_path, work_folder
from ..inference.extractor import Extractor
from ..inference.model_files import file_digest
from ..triplets import Triplet
from .survey import Reviews

SHARD_ROWS = 500
# With no new shard for this long, the first process does the others' work itself.
_PATIENCE_SECONDS = 300


def process_rank() -> tuple[int, int]:
    """Return this process's rank and the number of processes, as the launchers set them."""
    return int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))


def progress_bar(total: int, done: int = 0) -> "tqdm[None]":
    """Show rows done and time left, once a run has lasted a second."""
    return tqdm(total=total, initial=done, unit=" rows", delay=1, smoothing=0, mininterval=1)  # type: ignore[return-value]


class Extraction:
    """The triplets of each row. Processes meet only through files, so they need a shared folder."""

    def __init__(self, reviews: Reviews, extractor: Extractor, output: Path) -> None:
        """Keep the work in a hidden folder beside `output`, under a key of all it depends on."""
        self.reviews, self.extractor = reviews, extractor
        table = reviews.table
        self._input_state = self._stat_input()
        inputs = (
            file_digest(table.path),
            table.options,
            reviews.limit,
            extractor.fingerprint,
            SHARD_ROWS,
        )
        self._output = output
        self._folder = work_folder(output) / hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
        self._shards = range(-(-reviews.count // SHARD_ROWS))
        self.resumed_rows = self._rows_done()

    def _stat_input(self) -> tuple[int, int]:
        status = self.reviews.table.path.stat()
        return status.st_size, status.st_mtime_ns

    def _path(self, shard: int) -> Path:
        return self._folder / f"{shard}.json"

    def _size(self, shard: int) -> int:
        return min(SHARD_ROWS, self.reviews.count - shard * SHARD_ROWS)

    def _missing(self) -> list[int]:
        return [shard for shard in self._shards if not self._path(shard).exists()]

    def _rows_done(self) -> int:
        return self.reviews.count - sum(map(self._size, self._missing()))

    def run(self) -> None:
        """Do this process's shards. The first process returns only when all are done."""
        rank, processes = process_rank()
        own = [shard for shard in self._missing() if shard % processes == rank]
        if rank:
            for _ in self._compute(own):
                pass
            return
        self._folder.mkdir(parents=True, exist_ok=True)  # an unwritable place fails at once
        with progress_bar(self.reviews.count, self.resumed_rows) as bar:
            for shard in self._compute(own):
                bar.update(self._size(shard) if processes == 1 else self._rows_done() - bar.n)
            last_news = time.monotonic()
            while self._missing() and time.monotonic() - last_news < _PATIENCE_SECONDS:
                if news := self._rows_done() - bar.n:
                    bar.update(news)
                    last_news = time.monotonic()
                time.sleep(0.1)
            for shard in self._compute(self._missing()):
                bar.update(self._size(shard))

    def _compute(self, shards: Sequence[int]) -> Iterator[int]:
        wanted = set(shards)
        texts = (text for at, (_, text) in enumerate(self.reviews) if at // SHARD_ROWS in wanted)
        results = self.extractor.stream(texts)
        for shard in shards:
            found = list(islice(results, self._size(shard)))
            with atomic_path(self._path(shard)) as partial:
                partial.write_text(json.dumps(found), "ascii")
            yield shard

    def __iter__(self) -> Iterator[list[Triplet]]:
        """Yield each row's triplets. A shard that a power cut damaged is done again."""
        for shard in self._shards:
            try:
                found = json.loads(self._path(shard).read_bytes())
            except (OSError, ValueError):
                list(self._compute([shard]))
                found = json.loads(self._path(shard).read_bytes())
            yield from found

    @contextmanager
    def finishing(self) -> Iterator[Path]:
        """Yield a path to write the result to. It becomes the output, and the work is removed."""
        partial = self._folder / f"{os.getpid()}{self._output.suffix}"
        try:
            yield partial
            if self._stat_input() != self._input_state:
                raise SimpleTagError(
                    f"{self.reviews.table.path} changed during the run. Run it again."
                )
            partial.replace(self._output)
        finally:
            partial.unlink(missing_ok=True)
        # This also clears work left from another input or model.
        shutil.rmtree(self._folder.parent, ignore_errors=True)
