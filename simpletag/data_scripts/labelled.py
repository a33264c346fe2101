"""Any source of labels to examples: a file, a corpus's set, a `datasets` folder or a Hub name."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import SimpleTagError
from ..reviews.records import detect_encoding, read_lines
from ..reviews.tables import ReadOptions, Table
from ..segmentation import checked_text
from ..triplets import Example
from . import corpora, label_studio
from .labelled_table import LabelledTable, read_labelled_table
from .labels import parse_all, parse_triplets
from .lines import SEPARATOR, parse_line
from .semeval_xml import read_semeval_xml

_SPLIT_NAMES = {"dev": "validation", "valid": "validation", "val": "validation"}
_TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".json",
    ".jsonl",
    ".ndjson",
    ".xlsx",
    ".xls",
    ".ods",
    ".parquet",
)


def load_splits(source: str, options: ReadOptions | None = None) -> dict[str, list[Example]]:
    """Read every split of a source. A file is one split, named "train".

    A folder or a Hub name may end with a config's name, as in `org/aste-v2:res14`.
    """
    path = Path(source)
    if path.is_file():
        return {"train": read_labelled_file(path, options)}
    if source in corpora.SETS:
        return {split: corpora.load_set(source, split) for split in corpora.splits_of(source)}
    name, colon, config = source.rpartition(":") if not path.is_dir() else ("", "", "")
    name = name if colon else source
    if Path(name).is_dir() or (name.count("/") == 1 and _is_hub_name(name)):
        return _load_dataset(name, config if colon else None)
    raise SimpleTagError(
        f"There is no file or folder {source}. Named sets: {', '.join(corpora.SETS)}."
    )


def _is_hub_name(name: str) -> bool:
    return not name.startswith((".", "/", "~")) and not name.lower().endswith(
        (*_TABLE_SUFFIXES, ".txt", ".xml")
    )


def load_split(
    source: str, split: str | None, options: ReadOptions | None = None, default: str = "test"
) -> list[Example]:
    """Read one split: the one asked for, else the only one, else `default`."""
    splits = load_splits(source, options)
    if split is None and len(splits) == 1:
        return next(iter(splits.values()))
    split = _SPLIT_NAMES.get(split or "", split or default)
    if split not in splits:
        raise SimpleTagError(
            f"{source} has no {split} split. Choose with --split: {', '.join(splits)}."
        )
    return splits[split]


def read_labelled_file(path: Path, options: ReadOptions | None = None) -> list[Example]:
    """Read a file in any labelled format, reporting all of its problems at once."""
    options = options or ReadOptions()
    if ".xml" in path.name.lower():
        examples = read_semeval_xml(path)
    elif lines := _separated_lines(path, options):
        examples = parse_all(path, lines, parse_line)
    else:
        table = Table(path, options)
        if label_studio.is_export(table.sample[0].values):
            examples = label_studio.from_tasks(path, [row.values for row in table])
        else:
            examples = read_labelled_table(LabelledTable(table))
    if not examples:
        raise SimpleTagError(f"{path} has no labelled text.")
    return examples


def _separated_lines(path: Path, options: ReadOptions) -> list[tuple[str, str]]:
    if options.format or path.suffix.lower() in _TABLE_SUFFIXES:
        return []
    encoding = options.encoding or detect_encoding(path)
    if not any(SEPARATOR in line for line in islice(read_lines(path, encoding), 50)):
        return []
    numbered = enumerate(read_lines(path, encoding), 1)
    return [(f"line {number}", line.strip()) for number, line in numbered if line.strip()]


def _load_dataset(name: str, config: str | None) -> dict[str, list[Example]]:
    import datasets

    try:
        if any(Path(name, marker).exists() for marker in ("dataset_dict.json", "state.json")):
            loaded = datasets.load_from_disk(name)
        else:
            loaded = datasets.load_dataset(name, config)
    except (OSError, ValueError, datasets.exceptions.DatasetsError) as error:
        raise SimpleTagError(
            f"Can't load the data set {name} (a config goes after a colon): {error}"
        ) from None

    def parse(row: Mapping[str, Any]) -> Example:
        text = checked_text(row["text"])
        return {"text": text, "triplets": parse_triplets(text, row["triplets"] or ())}

    splits = {}
    for split, rows in (loaded if isinstance(loaded, dict) else {"train": loaded}).items():
        if not {"text", "triplets"} <= {*rows.column_names}:
            raise SimpleTagError(
                f"{name} needs text and triplets columns; it has {rows.column_names}."
            )
        places = ((f"{split} row {at}", row) for at, row in enumerate(rows))
        splits[_SPLIT_NAMES.get(split, str(split))] = parse_all(name, places, parse)
    return splits
