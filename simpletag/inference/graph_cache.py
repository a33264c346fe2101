"""Compiled graphs, kept by the model's content so that later runs need no torch."""

import hashlib
import logging
import subprocess
import sys
import tempfile
from pathlib import Path

import onnxruntime

from ..errors import SimpleTagError
from ..files import atomic_path, cache_folder
from .onnx_engine import safe_weight_limit

logger = logging.getLogger(__name__)

_DIGEST_SIZE = hashlib.sha256().digest_size


def compiled_graph(folder: Path, key: str, *, int8: bool) -> bytes:
    """Return the model's graph from the cache, compiling it if the entry is absent or damaged."""
    # A home folder may be shared by machines with different CPUs.
    weight_limit = safe_weight_limit() if int8 else 0
    entry = cache_folder() / "graphs" / f"{key}-{onnxruntime.__version__}-{weight_limit}"
    try:
        with entry.open("rb") as file:
            digest, graph = file.read(_DIGEST_SIZE), file.read()
        if hashlib.sha256(graph).digest() == digest:
            return graph
    except OSError:
        pass

    logger.info("Compiling the model for this machine. This happens once.")
    graph = _compile(folder, weight_limit)
    try:
        with atomic_path(entry) as partial:
            partial.write_bytes(hashlib.sha256(graph).digest() + graph)
    except OSError as error:
        logger.warning(
            "Could not keep the compiled model (%s). Set SIMPLETAG_CACHE to a writable folder "
            "for a faster start.",
            error,
        )
    return graph


def _compile(folder: Path, weight_limit: int) -> bytes:
    """Compile in a process of its own, so that torch's memory and threads leave with it."""
    package_root = str(Path(__file__).parent.parent.parent)
    script = (
        "import sys; sys.path.append(sys.argv.pop()); "
        f"from {__package__}.exporting import main; main(*sys.argv[1:])"
    )
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "model.onnx")
        arguments = [str(folder), str(weight_limit), str(output), package_root]
        # -P keeps a stray module in the working folder from being imported.
        run = subprocess.run(
            [sys.executable, "-P", "-c", script, *arguments], capture_output=True, check=False
        )
        if run.returncode:
            cause = run.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise SimpleTagError(f"Could not compile the model: {cause or 'out of memory?'}")
        return output.read_bytes()
