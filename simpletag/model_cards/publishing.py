"""Uploading models, demos and corpora. Only files staged here are sent, never a user's folder."""

import shutil
import tempfile
from collections.abc import Callable
from importlib.metadata import requires
from pathlib import Path

from huggingface_hub import HfApi, SpaceCardData, get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from ..data_scripts.builders import write_corpus
from ..data_scripts.corpora import Corpus
from ..errors import SimpleTagError
from ..inference.loading import load_model, save_model
from .cards import FACTS_FILE, read_facts, renamed, write_card

_PACKAGE = Path(__file__).parent.parent
_SPACE_APP = """from simpletag import Extractor
from simpletag.model_cards.demo import serve

serve(Extractor("model"), "0.0.0.0", 7860)
"""


def publish_model(folder: Path, repository: str, *, public: bool = False) -> str:
    """Upload weights, tokenizer, code, card and an endpoint handler. Returns the address."""

    def stage(staged: Path) -> None:
        save_model(*load_model(folder), staged)
        if (folder / "README.md").is_file() and (folder / "modeling.py").is_file():
            # The owner may have edited the card.
            card = (folder / "README.md").read_text("utf-8")
            (staged / "README.md").write_text(renamed(card, repository), "utf-8")
            if (folder / FACTS_FILE).is_file():
                shutil.copy(folder / FACTS_FILE, staged)
        else:
            write_card(staged, repository, read_facts(folder))
        shutil.copy(Path(__file__).with_name("handler.py"), staged)
        _write_requirements(staged, only=("torch", "transformers"))

    return _upload(stage, repository, "model", public)


def publish_space(folder: Path, repository: str, *, public: bool = False) -> str:
    """Upload the demo with the model and this package inside, so that it needs no token."""

    def stage(staged: Path) -> None:
        save_model(*load_model(folder), staged / "model")
        unneeded = shutil.ignore_patterns("__pycache__", "pretrained")
        shutil.copytree(_PACKAGE, staged / _PACKAGE.name, ignore=unneeded)
        (staged / "app.py").write_text(_SPACE_APP, "utf-8")
        metadata = SpaceCardData(
            title="simpletag", sdk="gradio", app_file="app.py", python_version="3.12"
        )
        (staged / "README.md").write_text(f"---\n{metadata.to_yaml()}\n---\n", "utf-8")
        _write_requirements(staged)

    return _upload(stage, repository, "space", public)


def publish_corpus(corpus: Corpus, repository: str, *, public: bool = False) -> str:
    """Upload a corpus as Parquet files with a card."""
    return _upload(lambda staged: write_corpus(corpus, staged), repository, "dataset", public)


def _write_requirements(folder: Path, only: tuple[str, ...] = ()) -> None:
    needed = [line for line in requires("simpletag-absa") or () if "extra" not in line]
    lines = [line for line in needed if not only or line.partition(">")[0] in only]
    (folder / "requirements.txt").write_text("\n".join([*lines, ""]), "utf-8")


def _upload(stage: Callable[[Path], None], repository: str, kind: str, public: bool) -> str:
    try:
        validate_repo_id(repository)
    except HFValidationError:
        raise SimpleTagError(f"{repository!r} is not a Hub name. Write it like org/name.") from None
    if not get_token():
        raise SimpleTagError("Publishing needs a Hub token. Run `hf auth login`, or set HF_TOKEN.")
    api = HfApi()
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch, "upload")
        stage(staged)
        try:
            sdk = "gradio" if kind == "space" else None
            url = api.create_repo(
                repository, repo_type=kind, private=not public, exist_ok=True, space_sdk=sdk
            )
            # Asking for a private repository does nothing to one that already exists.
            if not public and not api.repo_info(url.repo_id, repo_type=kind).private:
                raise SimpleTagError(
                    f"{url.repo_id} exists and is public. Add --public to upload to it."
                )
            api.upload_folder(folder_path=staged, repo_id=url.repo_id, repo_type=kind)
        except SimpleTagError:
            raise
        except Exception as error:  # the client passes on its HTTP library's errors as they are
            cause = " ".join(str(error).split())
            raise SimpleTagError(
                f"The upload failed: {cause} Check the connection and the token's rights."
            ) from None
    return str(url)
