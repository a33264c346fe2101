"""Finding a model's folder and reading its plain files, without torch or transformers."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from .. import DEFAULT_MODEL
from ..errors import SimpleTagError
from ..segmentation import Segmenter

MODEL_TYPES = ("simpletag", "catt")
_DATA_FILES = ("config.json", "tokenizer*.json", "*.safetensors", "*.safetensors.index.json")


def model_folder(model: str | os.PathLike[str] | None) -> Path:
    """Resolve a folder or a Hub name. From the Hub, only data files are downloaded."""
    if Path(model or DEFAULT_MODEL).is_dir():
        return Path(model or DEFAULT_MODEL).resolve()
    name = str(model)
    if name.count("/") != 1 or name.startswith((".", "/", "~")):
        raise SimpleTagError(f"No model folder {name}. Give a folder, or a Hub name like org/name.")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=list(_DATA_FILES)))
    except (OSError, ValueError) as error:
        raise SimpleTagError(
            f"{name} is not a folder, and the Hub did not supply it ({type(error).__name__}). "
            "Check the name and the connection; for a private model, run `hf auth login`."
        ) from None


def read_config(folder: Path) -> dict[str, Any]:
    """Read `config.json`, and check that it describes one of our models."""
    try:
        config = dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        raise SimpleTagError(f"{folder} has no readable config.json: it is not a model.") from None
    if config.get("model_type") not in MODEL_TYPES:
        raise SimpleTagError(
            f"{folder} holds a {config.get('model_type')} model, not SimpleTag or C-ATT. "
            "To train on top of it, use `simpletag train --encoder`."
        )
    return config


def read_segmenter(folder: Path, config: dict[str, Any]) -> Segmenter:
    """Build the segmenter from the folder's tokenizer."""
    try:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    except Exception:  # tokenizers raises nothing narrower
        raise SimpleTagError(
            f"{folder} has no readable tokenizer.json. Save the tokenizer beside the model."
        ) from None
    return Segmenter(tokenizer, config)


def file_digest(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_key(folder: Path) -> str:
    """Hash what decides a model's results: its data files and the code that runs them."""
    package = Path(__file__).parent.parent
    files = [path for pattern in _DATA_FILES for path in sorted(folder.glob(pattern))]
    files += [*sorted(package.glob("*.py")), *sorted(package.glob("inference/*.py"))]
    return hashlib.sha256("".join(map(file_digest, files)).encode()).hexdigest()[:32]
