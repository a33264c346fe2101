"""The corpora as `datasets` builders, and as Parquet folders that plain `load_dataset` opens."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
from huggingface_hub import DatasetCard, DatasetCardData

from ..files import atomic_path
from ..triplets import TRIPLET_FIELDS, Example
from .corpora import SETS, Corpus, load_set, splits_of

FEATURES = datasets.Features(
    {
        "text": datasets.Value("string"),
        "triplets": datasets.List(
            {
                field: datasets.Value("int32" if field.endswith(("_start", "_end")) else "string")
                for field in TRIPLET_FIELDS
                if field != "score"
            }
        ),
    }
)


class CorpusBuilder(datasets.GeneratorBasedBuilder):
    """Builds any named set: `CorpusBuilder(config_name="res14")`."""

    BUILDER_CONFIGS = [  # noqa: RUF012
        datasets.BuilderConfig(
            name=name, version=datasets.Version("1.0.0"), description=corpus.title
        )
        for name, corpus in SETS.items()
    ]

    def _info(self) -> datasets.DatasetInfo:
        corpus = SETS[self.config.name]
        return datasets.DatasetInfo(
            f"{corpus.title} ({corpus.credit})", license=corpus.terms, features=FEATURES
        )

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        # Read here, so that a failed download is reported as it is rather than wrapped.
        return [
            datasets.SplitGenerator(split, {"examples": tuple(load_set(self.config.name, split))})
            for split in splits_of(self.config.name)
        ]

    def _generate_examples(self, examples: tuple[Example, ...]) -> Iterator[tuple[int, Example]]:
        return enumerate({name: example[name] for name in FEATURES} for example in examples)


def write_corpus(corpus: Corpus, folder: Path) -> None:
    """Write each set's Parquet files, and a card that names the sets as configs."""
    counts, configs = [], []
    with atomic_path(folder) as staged, tempfile.TemporaryDirectory() as cache:
        for name in corpus.folders:
            builder = CorpusBuilder(config_name=name, cache_dir=cache)
            builder.download_and_prepare()
            (staged / name).mkdir(parents=True)
            files = []
            for split, rows in builder.as_dataset(in_memory=True).items():
                files.append({"split": str(split), "path": f"{name}/{split}.parquet"})
                rows.to_parquet(staged / files[-1]["path"])
                counts.append((name, split, len(rows), sum(map(len, rows["triplets"]))))
            configs.append({"config_name": name, "data_files": files})
        is_mit = corpus.terms == "MIT"
        metadata = DatasetCardData(
            pretty_name=corpus.title,
            language="en",
            license="mit" if is_mit else "other",
            task_categories=["token-classification"],
            tags=["aspect-based-sentiment-analysis"],
            configs=configs,
        )
        template = str(Path(__file__).with_name("dataset_card.md"))
        DatasetCard.from_template(metadata, template, corpus=corpus, counts=counts).save(
            staged / "README.md"
        )
