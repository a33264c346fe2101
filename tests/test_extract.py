import csv
import io
import json
import shutil
import sys

import openpyxl
import pytest
from pyarrow import parquet
from tiny import brief, run_two_processes, toy_examples

from simpletag import Extractor
from simpletag.cli import main
from simpletag.data_scripts.labelled import read_labelled_file
from simpletag.reviews import extraction, writers
from simpletag.samples import SAMPLE_FILE

ROWS = [
    {"id": "007", "score": "N/A", "review": "The pizza was great but the staff was rude."},
    {"id": "008", "score": "", "review": ""},
    {"id": "009", "score": "2", "review": "=1+1 The bed was awful."},
    {"id": "010", "score": "3", "review": "We came on Monday."},
]


def lines_of(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def flat_rows(path):
    if path.suffix == ".parquet":
        return parquet.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        sheets = [list(sheet.values) for sheet in openpyxl.load_workbook(path)]
        return [dict(zip(rows[0], row, strict=True)) for rows in sheets for row in rows[1:]]
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def test_json_lines_keep_each_row_and_the_run_ends_with_counts(
    cli, write_jsonl, tmp_path, extractor
):
    printed = cli("extract", write_jsonl(ROWS), "-o", tmp_path / "out.jsonl")
    assert lines_of(tmp_path / "out.jsonl") == [
        {**r, "triplets": extractor(r["review"])} for r in ROWS
    ]
    assert "'review'" in printed.err and "4 rows read: 1 blank, 0 bad, 1 without" in printed.err
    assert {path.name for path in tmp_path.iterdir()} == {"labels.jsonl", "out.jsonl"}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_flat_outputs_have_a_row_per_triplet_and_train_as_they_are(
    suffix, cli, write_jsonl, tmp_path, extractor
):
    output = tmp_path / f"out{suffix}"
    cli("extract", write_jsonl(ROWS), "-o", output)
    rows = flat_rows(output)
    assert [int(row["row"]) for row in rows] == [1, 1, 2, 3, 4]
    assert (rows[0]["id"], rows[0]["score_input"], rows[1]["aspect"]) == ("007", "N/A", "staff")
    labels = {example["text"]: brief(example["triplets"]) for example in read_labelled_file(output)}
    assert labels == {
        row["review"]: brief(extractor(row["review"])) for row in ROWS if row["review"]
    }


def test_review_text_never_becomes_a_formula(cli, write_jsonl, tmp_path):
    for name in ("out.xlsx", "out.csv"):
        cli("extract", write_jsonl(ROWS), "-o", tmp_path / name)
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["D5"]
    assert (cell.value, cell.data_type) == (ROWS[2]["review"], "s")
    assert flat_rows(tmp_path / "out.csv")[3]["review"].startswith("'=")


def test_output_too_large_for_excel(cli, write_jsonl, tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "EXCEL_ROWS", 3)
    cli("extract", write_jsonl(ROWS), "-o", tmp_path / "out.xlsx")
    assert len(openpyxl.load_workbook(tmp_path / "out.xlsx").sheetnames) == 3
    assert len(flat_rows(tmp_path / "out.xlsx")) == 5
    assert len(read_labelled_file(tmp_path / "out.xlsx")) == 3
    long = write_jsonl([{"text": "a " * 20_000}])
    assert "Excel holds" in cli("extract", long, "-o", tmp_path / "long.xlsx", status=1).err


def test_a_table_refuses_a_huge_review(cli, write_jsonl, tmp_path):
    huge = write_jsonl([{"text": "a " * 50_001}])
    assert "Write .jsonl" in cli("extract", huge, "-o", tmp_path / "out.csv", status=1).err
    assert not (tmp_path / "out.csv").exists()


def test_standard_input_and_a_preview(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAMPLE_FILE.read_bytes())))
    printed = cli("extract", "-", "--limit", 3, "--json")
    assert [list(json.loads(line))[-2:] for line in printed.out.splitlines()] == [
        ["review", "triplets"]
    ] * 3


def test_the_input_is_never_overwritten(cli, tmp_path):
    source = shutil.copy(SAMPLE_FILE, tmp_path / "a.csv")
    (tmp_path / "link.csv").symlink_to(source)
    for command in ("extract", "report"):
        assert "is the input" in cli(command, source, "-o", tmp_path / "link.csv", status=1).err
    assert source.read_bytes() == SAMPLE_FILE.read_bytes()


@pytest.fixture
def interrupted(cli, write_jsonl, tmp_path, monkeypatch):
    """Starts a run of 50 rows, and stops it in its third shard."""
    monkeypatch.setattr(extraction, "SHARD_ROWS", 10)
    source, output = (
        write_jsonl({"text": e["text"]} for e in toy_examples(50)),
        tmp_path / "out.jsonl",
    )
    stream = Extractor.stream

    def stop_early(self, texts):
        yield from list(stream(self, texts))[:25]
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Extractor, "stream", stop_early)
        cli("extract", source, "-o", output, status=130)
    assert not output.exists()
    return source, output


def test_a_stopped_run_resumes_even_with_a_damaged_shard(interrupted, cli, tmp_path):
    source, output = interrupted
    next(tmp_path.glob(".*/*/1.json")).write_text("[[")
    assert "Resuming: 20 rows" in cli("extract", source, "-o", output).err
    cli("extract", source, "-o", tmp_path / "unbroken.jsonl")
    assert output.read_bytes() == (tmp_path / "unbroken.jsonl").read_bytes()


@pytest.mark.parametrize("changed", ["input", "model"])
def test_old_work_is_not_reused_after_a_change(changed, interrupted, cli, trained):
    source, output = interrupted
    other_model = ("-m", trained("tags"), "--backend", "torch") if changed == "model" else ()
    if changed == "input":
        source.write_text(source.read_text().replace("pizza", "pasta"))
    assert "Resuming" not in cli("extract", source, "-o", output, *other_model).err
    assert len(lines_of(output)) == 50


def test_two_processes_write_the_same_file(cli, write_jsonl, tmp_path):
    source = write_jsonl({"text": example["text"]} for example in toy_examples(1600))
    cli("extract", source, "-o", tmp_path / "one.csv")
    run_two_processes("-m", "simpletag", "extract", source, "-o", tmp_path / "two.csv")
    assert (tmp_path / "one.csv").read_bytes() == (tmp_path / "two.csv").read_bytes()
    assert not list(tmp_path.glob(".*"))


def test_a_table_refuses_a_review_that_it_would_repeat_without_end(tmp_path, capsys):
    (tmp_path / "long.txt").write_text("The hinge is terrible. " * 5000)
    assert main(["extract", str(tmp_path / "long.txt"), "-o", str(tmp_path / "out.csv")]) == 1
    assert "Write .jsonl" in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()
