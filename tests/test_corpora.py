import hashlib
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import datasets
import pytest

from simpletag import SimpleTagError
from simpletag.data_scripts import downloads
from simpletag.data_scripts.corpora import SPLITS, load_set, splits_of
from simpletag.data_scripts.labelled import load_split, read_labelled_file
from simpletag.data_scripts.pooling import KnownTexts, normalised, texts_of
from simpletag.trainer.plans import pooled_plan

LABEL_COUNTS = {
    "res14": [2337, 577, 994],
    "lap14": [1460, 345, 541],
    "res15": [1013, 249, 485],
    "res16": [1394, 339, 514],
    "laptop14": [2047, 256, 634],
    "rest14": [3272, 331, 1122],
    "rest15": [1079, 130, 547],
    "rest16": [1589, 167, 622],
    "electronics": [5292, 705, 1545],
    "toy": [714, 1430],
}


@pytest.mark.parametrize("name", LABEL_COUNTS)
def test_label_counts(name, corpora):
    counts = [sum(len(e["triplets"]) for e in load_set(name, split)) for split in splits_of(name)]
    assert counts == LABEL_COUNTS[name]


def test_the_official_xml_and_polish_files_read_whole(corpora):
    data = Path(os.environ["SIMPLETAG_DATA"])
    for path in [*data.glob("ABSA_preprocessing/**/*.xml*"), *data.glob("Polish*/*/*.txt")]:
        assert any(example["triplets"] for example in read_labelled_file(path)), path


@pytest.mark.parametrize("recipe", ["simpletag-best", "catt-best", "simpletag-small"])
def test_pooled_recipes_train_on_no_scored_text(recipe, corpora):
    plan = pooled_plan(recipe)
    scored = set(map(normalised, texts_of(plan.dev, "validation", "test")))
    assert not scored & {normalised(example["text"]) for example in plan.train}


def test_near_copies_are_known():
    known = KnownTexts(["The waiter brought our deserts late and never came back again."])
    assert "The waiter brought our desserts late , and never came back again" in known
    assert "The waiter was late." not in known


def test_the_data_command_writes_what_load_dataset_opens(corpora, cli, tmp_path):
    cli("data", "aste-v2", "-o", tmp_path / "aste")
    loaded = datasets.load_dataset(str(tmp_path / "aste"), "res15")
    assert tuple(loaded) == SPLITS
    expected = [{"text": e["text"], "triplets": e["triplets"]} for e in load_set("res15", "test")]
    assert loaded["test"].to_list() == load_split(f"{tmp_path}/aste:res15", None) == expected
    assert "non-commercial" in (tmp_path / "aste/README.md").read_text()


def test_downloads_are_checked_cached_and_atomic(tmp_path, monkeypatch):
    served = tmp_path / "served" / downloads._REPOSITORIES["DMASTE"]
    served.mkdir(parents=True)
    (served / "good.txt").write_text("right")
    (served / "altered.txt").write_text("wrong")
    digests = dict.fromkeys(
        ("DMASTE/good.txt", "DMASTE/altered.txt"), hashlib.sha256(b"right").hexdigest()
    )
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(downloads, "checksums", lambda: digests)
        monkeypatch.delenv("SIMPLETAG_DATA", raising=False)
        monkeypatch.setenv("SIMPLETAG_CACHE", str(tmp_path / "cache"))
        good = downloads.fetch("DMASTE/good.txt")
        for name in ("altered", "absent"):
            with pytest.raises(SimpleTagError, match="set SIMPLETAG_DATA"):
                downloads.fetch(f"DMASTE/{name}.txt")
        server.shutdown()
    assert downloads.fetch("DMASTE/good.txt").read_text() == "right"
    assert list(good.parent.iterdir()) == [good]
