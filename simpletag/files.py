"""Where cached files live, and writing that never leaves half a file."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .errors import SimpleTagError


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


def work_folder(output: Path) -> Path:
    """Return the hidden folder beside an output where its unfinished work is kept."""
    return output.absolute().with_name(f".{output.absolute().name}.work")


def check_new_folder(folder: Path) -> None:
    """Refuse, before any work, to write where something already is."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise SimpleTagError(f"{folder} already exists. Choose another name, or remove it.")


def check_output(output: Path, suffixes: Sequence[str], *inputs: Path | None) -> None:
    """Refuse, before any work, an output that can't be written or that is an input."""
    if output.suffix.lower() not in suffixes:
        raise SimpleTagError(f"Can't write {output}: end its name with {', '.join(suffixes)}.")
    if output.is_dir():
        raise SimpleTagError(f"{output} is a folder. Name a file.")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise SimpleTagError(f"{output} is the input. Choose another name for the output.")
