"""Where cached files live, and writing that never leaves half a file."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_folder() -> Path:
    """Return `SIMPLETAG_CACHE`, or a folder in the user's cache."""
    if chosen := os.environ.get("SIMPLETAG_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "simpletag"


@contextmanager
def atomic_path(destination: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to, which becomes `destination` on success."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=f".{destination.name}.", dir=destination.parent))
    try:
        yield staging / destination.name
        (staging / destination.name).replace(destination)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
