import json
import re

import pytest

from benchmarks import tables
from benchmarks.recorded import RESULTS
from simpletag.data_scripts.corpora import load_set
from simpletag.trainer.recording import score_recorded


@pytest.mark.parametrize(
    "path", sorted(RESULTS.glob("*/*.json")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_recorded_predictions_give_the_recorded_scores(path, corpora):
    result = json.loads(path.read_bytes())
    assert score_recorded(result["predictions"], load_set(path.stem, "test")) == result["test"]


@pytest.mark.parametrize("page", tables.pages(), ids=lambda page: page.name)
def test_the_docs_show_the_result_files_and_link_to_what_exists(page):
    text = page.read_text("utf-8")
    assert tables.refreshed(text) == text, "run python -m benchmarks.tables"
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists()


def test_the_readme_shows_real_output(cli):
    readme = (tables.ROOT / "README.md").read_text("utf-8")
    printed = cli("extract", tables.ROOT / "simpletag/made_up_reviews.csv", "--limit", 2).out
    for line in printed.splitlines():
        # int8 scores differ a little between CPUs.
        assert line.rpartition(" ")[0] in readme
